// The history's filters: links that add a value to the URL, or take it out.

import { clockHour } from "./charts.js";
import { h } from "./dom.js";
import { icon, incidentBadge, levelBadge } from "./icons.js";
import { amended, route } from "./route.js";
import { handle, INCIDENTS, LEVELS, number, STATUSES, WEEKDAYS } from "./words.js";

const FEW = 6;

const FACETS = {
  type: {
    title: "Type",
    words: (value) => (value === "jam" ? "Jam" : INCIDENTS[value]),
    badge: (value) => (value === "jam" ? levelBadge("heavy") : incidentBadge(value)),
  },
  status: { title: "Status", words: (value) => STATUSES[value] },
  level: {
    title: "Level",
    words: (value) => LEVELS[value],
    badge: levelBadge,
    order: (value) => -Object.keys(LEVELS).indexOf(value),
  },
  incident: { title: "Incident", words: (value) => INCIDENTS[value], badge: incidentBadge },
  road: { title: "Road", words: String },
  place: { title: "Place", words: String },
  author: { title: "Author", words: handle },
  weekday: { title: "Weekday", words: (value) => WEEKDAYS[value], order: Number },
  hour: { title: "Hour", words: clockHour },
};

const unfolded = new Set();
export const isChosen = (name, value) => route().getAll(name).includes(String(value));

function toggled(name, value) {
  const others = route()
    .getAll(name)
    .filter((each) => each !== String(value));
  return amended({ [name]: isChosen(name, value) ? others : [...others, value] });
}

export function facetLists(counts, redraw) {
  return Object.entries(FACETS).map(([name, { title, words, badge, order }]) => {
    if (!counts[name]) return null;
    const all = order ? counts[name].toSorted((a, b) => order(a.value) - order(b.value)) : counts[name];
    const shown = all.filter(({ value }, at) => order || at < FEW || unfolded.has(name) || isChosen(name, value));
    const links = shown.map(({ value, count }) =>
      h(
        "a.facet",
        { href: toggled(name, value), "aria-current": isChosen(name, value), "data-key": `${name} ${value}` },
        badge?.(value),
        h("bdi", words(value) ?? value),
        h("small", number(count)),
      ),
    );
    const fold = () => (unfolded.delete(name) || unfolded.add(name), redraw());
    const button =
      (shown.length < all.length || unfolded.has(name)) &&
      h("button.small", { onclick: fold, "data-key": name }, unfolded.has(name) ? "Fewer" : "More");
    return all.length > 0 && h("div.block", { role: "group", "aria-label": title }, h("h3", title), links, button);
  });
}

export const chips = () =>
  Object.entries(FACETS).flatMap(([name, { words }]) =>
    route()
      .getAll(name)
      .map((value) =>
        h("a.chip", { href: toggled(name, value), title: "Remove this filter" }, words(value) ?? value, icon("close")),
      ),
  );
