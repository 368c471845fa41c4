// The history of the rules. A version opens to show what it changed, and can be edited or restored.

import { get, latestOnly, telling } from "../api.js";
import { $, fill, h, sync } from "../dom.js";
import { stamp } from "../time.js";
import { counted } from "../words.js";

const ORIGINS = { default: "Defaults", file: "From the file", applied: "Applied", fallback: "Gone back to" };
const SHOWN_LINES = 40;

export function versionsPanel({ open, restore }) {
  const [list, empty] = [h("ol"), h("div.empty")];
  const more = h("button", { hidden: true, onclick: () => load(running, listed) }, "Show more");
  const nextLoad = latestOnly();
  let [listed, running] = [[], 0];

  const load = telling(async (version, earlier = []) => {
    const page = await get("api/rules/history", earlier.length && { before: earlier.at(-1).version }, nextLoad());
    [listed, running] = [[...earlier, ...page.versions], version];
    sync(list, listed, { key: (it) => it.version, version: (it) => it.version === running, build: row });
    more.hidden = !page.next;
    fill(empty, !listed.length && [h("b", "No versions yet"), "Each change to the rules is kept here."]);
  });

  function row({ version, time, origin, stopped }) {
    const body = h("div.block");
    const ontoggle = telling(
      async () => body.firstChild || fill(body, details(await get(`api/rules/history/${version}`))),
    );
    const summary = h(
      "summary",
      h("b", `Version ${version}`),
      version === running && h("span.tag.planned", "Running"),
      stopped && h("span.tag.warning", "Stopped"),
      h("span.muted", ORIGINS[origin], time && [" · ", stamp(time)]),
    );
    return h("li", h("details.fold", { ontoggle, "data-version": version }, summary, body));
  }

  function details({ version, text, added, removed, stopped }) {
    const lines = (all, tag, sign) => [
      all.slice(0, SHOWN_LINES).map((line) => h(tag, `${sign} ${line}`)),
      all.length > SHOWN_LINES && h("span.muted", `and ${counted(all.length - SHOWN_LINES, "more line")}`),
    ];
    return [
      stopped && h("p.error", stopped),
      h(
        "p.actions",
        h("button.small", { onclick: () => open(text) }, "Open in the editor"),
        version !== running && h("button.small", { onclick: () => restore(text) }, "Restore"),
      ),
      added.length + removed.length > 0 &&
        h("div.difference.code", lines(removed, "del", "−"), lines(added, "ins", "+")),
    ];
  }

  function reveal(version) {
    const details = $(`[data-version="${version}"]`, list);
    if (details) Object.assign(details, { open: true }).scrollIntoView({ block: "center" });
  }

  return { node: h("div.versions", list, empty, more), load, reveal };
}
