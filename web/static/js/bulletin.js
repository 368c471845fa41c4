// The bulletin of the city or of the chosen watch, in large type. It stands still while it is being read out.

import { get, telling } from "./api.js";
import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { chosenId } from "./watch/watches.js";

const dialog = h("dialog.card", { id: "bulletin", "aria-label": "Bulletin" });

export const openBulletin = telling(async () => {
  const { sentences, text } = await get("api/bulletin", chosenId() && { watch: chosenId() });
  const script = h(
    "div.script",
    sentences.map((sentence) => h("p", { dir: "auto" }, sentence)),
  );

  async function copy({ target }) {
    getSelection().selectAllChildren(script);
    // A page that is served without TLS has no clipboard, and leaves the text selected.
    const isCopied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = isCopied ? "Copied" : "Selected: now copy it";
  }

  fill(
    dialog,
    h(
      "header",
      h("h2", "Bulletin"),
      iconButton("close", "Close", () => dialog.close()),
    ),
    script,
    h(
      "p.actions",
      h("button.primary", { onclick: copy, autofocus: true }, "Copy"),
      h("button", { onclick: openBulletin }, "Refresh"),
    ),
  );
  if (!dialog.open) document.body.appendChild(dialog).showModal();
});
