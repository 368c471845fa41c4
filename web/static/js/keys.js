// Shortcuts. Everything that they do can also be reached with Tab and Enter.

import { openBulletin } from "./bulletin.js";
import { $, $$, fill, h } from "./dom.js";
import { showList } from "./frame.js";
import { chosenIncident, chosenPlace, go, linkKeepingTime } from "./route.js";

const STOPS = ".row, .post";

const KEYS = {
  w: ["Worst now", () => enter("worst")],
  a: ["Alerts", () => enter("alerts")],
  p: ["Posts", () => enter("feed")],
  m: ["Map", () => (showMap(), $("#map").focus())],
  f: ["Find a place", () => (showMap(), $("#finder input").focus())],
  b: ["Bulletin", openBulletin],
  "/": ["Search the history", () => (go(linkKeepingTime({ view: "history" })), $("#history input")?.focus())],
  u: ["Unknown places", () => (go(linkKeepingTime({ view: "unknown" })), $("#unknown").focus())],
  r: ["Rules", () => (go(linkKeepingTime({ view: "rules" })), $("#rules").focus())],
  k: ["Pause or resume a replay", () => $("#pause:not([hidden])")?.click()],
  "?": ["These keys", () => $("#help").togglePopover()],
};

export function startKeys() {
  const rows = [...Object.entries(KEYS), ["↑ ↓", ["Move in a list"]], ["Esc", ["Close or cancel"]]];
  fill(
    $("#help"),
    h("h2", "Keys"),
    h(
      "dl.facts",
      rows.map(([key, [what]]) => [h("dt", what), h("dd", h("kbd", key))]),
    ),
  );
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || $("dialog[open]")) return;
    if (key === "Escape" && (chosenPlace() || chosenIncident()) && !$(":popover-open")) showMap();
    if (target.matches("input:not([type=range]), textarea, select")) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const list = target.closest(".rows");
    if (step && list) move(list, target, step);
    else if (Object.hasOwn(KEYS, key)) KEYS[key][1]();
    else return;
    event.preventDefault();
  });
}

const showMap = () => go(linkKeepingTime({}));

function enter(name) {
  showMap();
  showList(name);
  focus($(`#${name} :is(${STOPS})`));
}

function move(list, from, step) {
  const stops = $$(STOPS, list).filter((node) => node.checkVisibility());
  focus(stops[stops.indexOf(from.closest(STOPS)) + step]);
}

function focus(node) {
  if (node?.matches(".post")) node.tabIndex = -1;
  node?.focus();
}
