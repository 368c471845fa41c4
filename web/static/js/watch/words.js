// A watch in a few words.

import { counted, WEEKDAYS } from "../words.js";

export const DAYS = Object.fromEntries(WEEKDAYS.map((name) => [name.slice(0, 3).toLowerCase(), name.slice(0, 3)]));
export const SHAPES = { LineString: "route", Polygon: "area", Point: "point" };

export const wayLink = ({ key }) => `way?${new URLSearchParams({ watch: key })}`;

/** "Mon–Fri, 07:00–09:30", or nothing for one that always holds. */
export function when({ days, hours }, weekdays = Object.values(DAYS)) {
  const all = Object.keys(DAYS);
  const names = days.map((day) => weekdays[all.indexOf(day)]);
  const isRun = days.length > 2 && all.join().includes(days.join());
  const parts = days.length === 7 ? [] : isRun ? [`${names[0]}–${names.at(-1)}`] : names;
  return [...parts, ...hours.map((span) => span.replace("-", "–"))].join(", ");
}

/** "Galle Road, Borella, 1 route". */
export function where({ roads, places, shapes }) {
  const drawn = Object.entries(SHAPES).map(([kind, name]) => [shapes.filter(({ type }) => type === kind).length, name]);
  return [...roads, ...places, ...drawn.filter(([count]) => count).map((each) => counted(...each))].join(", ");
}
