// The places that the region does not know, commonest first. Placing one makes it an alias. The aliases follow.

import { get, send, telling } from "./api.js";
import { $, explain, fill, h, set, sync, write } from "./dom.js";
import { quoted } from "./highlight.js";
import { iconButton } from "./icons.js";
import { pickPlace } from "./map/picker.js";
import { onRoute, view } from "./route.js";
import { state } from "./state.js";
import { toast } from "./toast.js";
import { counted, number } from "./words.js";

const [list, empty, taught] = [h("ol.rows"), h("div.empty"), h("ol.rows")];
const more = h("p.block.muted", { hidden: true });
const MOST = 999;
let listed = 100;
const heading = h("summary", "Taught ", h("span.count"));
const aliases = h("details.taught", { hidden: true }, heading, taught);

export function startUnknown() {
  const advice = h(
    "p.block.muted",
    "Posts named these, and the region does not know them. Choose one and say where it is.",
  );
  fill($("#unknown"), h("header", h("h2", "Unknown places")), h("div.scroll", advice, aliases, list, more, empty));
  onRoute(load);
  setInterval(() => state.connection === "open" && !document.hidden && $("#picker").hidden && load(), 10_000);
}

const load = telling(async () => {
  if (view() !== "unknown") return;
  const [places, names] = await Promise.all([get("api/unknown-places", { limit: listed + 1 }), get("api/aliases")]);
  sync(taught, names.toReversed(), { key: ({ alias }) => alias, version: JSON.stringify, build: aliasRow });
  write($(".count", heading), number(names.length));
  aliases.hidden = !names.length;
  const showMore = listed < MOST && h("button.small", { onclick: () => ((listed = MOST), load()) }, "Show more");
  fill(set(more, { hidden: places.length <= listed }), `These are the ${number(listed)} commonest. `, showMore);
  sync(list, places.slice(0, listed), { key: ({ text }) => text, version: ({ count }) => count, build: row });
  explain(
    empty,
    !places.length &&
      (state.about.region
        ? ["None so far", "Every place that was named is on the map."]
        : ["No region", "Start roadpulse with --region."]),
  );
});

const meaning = ({ name, lat, lon, ignore }) =>
  ignore ? "ignored" : (name ?? `at ${lat.toFixed(4)}, ${lon.toFixed(4)}`);

const forget = telling(async (known, undoable = false) => {
  await send("DELETE", `api/aliases?${new URLSearchParams({ alias: known.alias })}`);
  toast(`“${known.alias}” is forgotten.`, undoable && telling(() => send("POST", "api/aliases", known).then(load)));
  await load();
});

const aliasRow = (known) =>
  h(
    "li",
    h("p", h("b", known.alias), " is ", meaning(known)),
    iconButton("close", `Forget ${known.alias}`, () => forget(known, true)),
  );

function row({ text, count, example }) {
  const onclick = telling(async ({ currentTarget: button }) => {
    set(button, { "aria-current": true });
    const use = (where) => send("POST", "api/aliases", { alias: text, ...where });
    const others = { "It is no place: ignore it": { ignore: true } };
    const where = await pickPlace(`Where is “${text}”?`, { guess: text, post: example, use, others });
    set(button, { "aria-current": false });
    if (!where) return;
    toast(`“${text}” is ${meaning(where)}, in the stored posts too.`, () => forget({ alias: text }));
    button.parentNode.nextSibling?.firstChild.focus();
    await load();
  });
  const top = h("p.top", h("b", text), h("span.count", counted(count, "post")));
  return h("li", h("button.row", { onclick }, h("div", top, quoted(example))));
}
