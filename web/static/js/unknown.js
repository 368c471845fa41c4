// The places that the region does not know, commonest first. Placing one makes it an alias.

import { get, send, telling } from "./api.js";
import { $, explain, fill, h, set, sync } from "./dom.js";
import { quoted } from "./highlight.js";
import { pickPlace } from "./map/picker.js";
import { onRoute, view } from "./route.js";
import { state } from "./state.js";
import { toast } from "./toast.js";
import { counted } from "./words.js";

const [list, empty] = [h("ol.rows"), h("div.empty")];

export function startUnknown() {
  const advice = h(
    "p.block.muted",
    "Posts named these, and the region does not know them. Choose one and say where it is.",
  );
  fill($("#unknown"), h("header", h("h2", "Unknown places")), h("div.scroll", advice, list, empty));
  onRoute(load);
  setInterval(() => state.connection === "open" && !document.hidden && $("#picker").hidden && load(), 10_000);
}

const load = telling(async () => {
  if (view() !== "unknown") return;
  const places = await get("api/unknown-places");
  sync(list, places, { key: ({ text }) => text, version: ({ count }) => count, build: row });
  explain(
    empty,
    !places.length &&
      (state.about.region
        ? ["None so far", "Every place that was named is on the map."]
        : ["No region", "Start roadpulse with --region."]),
  );
});

function row({ text, count, example }) {
  const onclick = telling(async ({ currentTarget: button }) => {
    set(button, { "aria-current": true });
    const where = await pickPlace(`Where is “${text}”?`, text);
    set(button, { "aria-current": false });
    if (!where) return;
    await send("POST", "api/aliases", { alias: text, ...where });
    toast(`From now on, “${text}” is ${where.name ?? "at that point"}.`);
    button.parentNode.nextSibling?.firstChild.focus();
    await load();
  });
  const top = h("p.top", h("b", text), h("span.count", counted(count, "post")));
  return h("li", h("button.row", { onclick }, h("div", top, quoted(example))));
}
