// What the page knows. Whoever changes it calls `changed`, and every part is drawn once in the next frame.

import { retime } from "./time.js";

const KEPT = 100;

export const state = {
  about: null,
  status: null,
  connection: "opening", // Then "open" or "lost".
  present: scene(),
  past: null, // A scene, while the timeline is held at an earlier time.
};

export const shown = () => state.past ?? state.present;

/** Posts and alerts are kept newest first. */
export function scene() {
  return { clock: 0, number: 0, conditions: new Map(), alerts: [], posts: [] };
}

/** Applies a message of the websocket to a scene. */
export function apply(to, { clock, number, conditions, faded = [], alerts, posts }) {
  Object.assign(to, { clock, number });
  for (const condition of conditions) to.conditions.set(condition.place, condition);
  for (const place of faded) to.conditions.delete(place);
  to.alerts = [...alerts.toReversed(), ...to.alerts].slice(0, KEPT);
  to.posts = [...posts.toReversed(), ...to.posts].slice(0, KEPT);
  return to;
}

const painters = [];
let due = false;
let pressed = false;

export const onChange = (paint) => painters.push(paint);

export function changed() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    if (pressed) return;
    for (const paint of painters) paint(shown());
    retime(shown().clock);
  });
}

// A row that moved between the press and the release would lose the click.
addEventListener("pointerdown", ({ target, button }) => (pressed = !button && !!target.closest(".rows, .marker")), true);
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    pressed = false;
    changed();
  });
}
