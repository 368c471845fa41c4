// What the page knows. Whoever changes it calls `changed`, and every part is drawn once in the next frame.

import { retime } from "./time.js";

export const KEPT = 100; // Alerts and posts.
const REST = 25; // Times as long as the last drawing took, to which the browser's layout adds twice as much.

export const state = {
  about: null,
  status: null,
  connection: "opening", // Then "open" or "lost".
  present: scene(),
  past: null, // A scene, while the timeline is held at an earlier time.
  narrow: (scene) => scene, // To what is on the chosen watch's way.
};

export const shown = () => state.narrow(state.past ?? state.present);

/** The open incidents by id, conditions by place, and the last alerts and posts, newest first. */
export function scene() {
  return { clock: 0, number: 0, incidents: new Map(), conditions: new Map(), alerts: [], posts: [] };
}

/** Applies a message of the websocket to a scene. */
export function apply(to, { clock, number, incidents, conditions, faded = [], alerts, posts }) {
  Object.assign(to, { clock, number });
  for (const incident of incidents)
    incident.ended ? to.incidents.delete(incident.id) : to.incidents.set(incident.id, incident);
  for (const condition of conditions) to.conditions.set(condition.place, condition);
  for (const place of faded) to.conditions.delete(place);
  to.alerts = [...alerts.toReversed(), ...to.alerts].slice(0, KEPT);
  to.posts = [...posts.toReversed(), ...to.posts].slice(0, KEPT);
  return to;
}

const painters = [];
let due = false;
let pressed = false;
let restUntil = 0;
let resting = null;

export const onChange = (paint) => painters.push(paint);

export function changed() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    if (pressed) return;
    const started = performance.now();
    for (const paint of painters) paint(shown());
    retime(shown().clock);
    restUntil = performance.now() + Math.min(1000, REST * (performance.now() - started));
  });
}

/** As `changed`, for news. A lone post is drawn at once, and a flood leaves most frames to the user. */
export function changedSoon() {
  resting ??= setTimeout(() => ((resting = null), changed()), restUntil - performance.now());
}

// A row that moved between the press and the release would lose the click.
addEventListener(
  "pointerdown",
  ({ target, button }) => (pressed = !button && !!target.closest(".rows, .marker")),
  true,
);
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    pressed = false;
    changed();
  });
}
