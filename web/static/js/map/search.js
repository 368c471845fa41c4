// A box that suggests the region's places as a name is typed.

import { get, latestOnly, telling } from "../api.js";
import { $, $$, fill, h } from "../dom.js";

const MOST = 6;

/** Calls `choose` with { name, lat, lon, hasNamesake } on a click, or for the first suggestion on Enter. */
export function placeSearch(label, choose, others = () => []) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, autocomplete: "off" });
  const list = h("ul.matches");
  const nextSignal = latestOnly();
  const clear = () => (nextSignal(), fill(list));
  const match = (place) =>
    h("li", h("button", { onclick: () => (clear(), choose(place)) }, place.name, h("span.muted", place.kind)));

  async function suggest() {
    const q = input.value.trim();
    if (!q) return void clear();
    const found = [...(await get("api/places", { q, limit: MOST }, nextSignal())), ...others(q)];
    const starts = ({ name }) => name.toLowerCase().startsWith(q.toLowerCase());
    found.sort((a, b) => starts(b) - starts(a)); // Before those that only have another name like it.
    for (const place of found) place.hasNamesake = found.some((other) => other !== place && other.name === place.name);
    fill(list, found.length ? found.slice(0, MOST + 2).map(match) : h("li.muted", `No known place is like “${q}”.`));
  }

  const step = (event) => {
    const stops = [input, ...$$("button", list)];
    const next = stops[stops.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (next) (event.preventDefault(), next.focus());
  };
  input.oninput = telling(suggest);
  list.onkeydown = step;
  input.onkeydown = telling(async (event) => {
    if (event.key !== "Enter" || event.isComposing) return step(event);
    event.preventDefault();
    await suggest(); // The list may still be for what was typed before.
    $("button", list)?.click();
  });
  return { input, list, clear };
}
