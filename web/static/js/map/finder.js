// "Find a place", on the map.

import { $, fill } from "../dom.js";
import { icon } from "../icons.js";
import { go, linkKeepingTime } from "../route.js";
import { shown } from "../state.js";
import { placeSearch } from "./search.js";

export function startFinder() {
  const open = ({ name }) => ((input.value = ""), go(linkKeepingTime({ place: name })));
  const { input, list, clear } = placeSearch("Find a place", open, junctions);
  const finder = fill($("#finder"), icon("search"), input, list);
  finder.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    clear();
    input.value = "";
    $("#map").focus();
  });
  addEventListener("pointerdown", ({ target }) => finder.contains(target) || clear());
}

/** The region does not list its junctions and stretches, but those that are on the map can be found too. */
const junctions = (words) =>
  [...shown().conditions.keys()]
    .filter((name) => / (at|to) /.test(name) && name.toLowerCase().includes(words.toLowerCase()))
    .map((name) => ({ name, kind: "reported now" }));
