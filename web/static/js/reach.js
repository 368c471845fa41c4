// Long lists are built only as far as they have been scrolled, since a fast replay replaces every row in each frame.

import { changed } from "./state.js";

const LOWEST_ROW = 60;
const SPARE = 3;

/** Gives a function that cuts a list of items down to those within reach in this scrolling element. */
export function withinReach(scroller) {
  let rows = SPARE;
  const measure = () => {
    const before = rows;
    rows = Math.ceil((scroller.scrollTop + scroller.clientHeight) / LOWEST_ROW) + SPARE;
    if (rows > before) changed();
  };
  scroller.onscroll = measure;
  new ResizeObserver(measure).observe(scroller);
  return (items) => items.slice(0, rows);
}
