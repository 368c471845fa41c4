// Leaves out of the map and the lists what is not on the chosen watch's way. The server says which that is.

import { send } from "../api.js";
import { changed, state } from "../state.js";
import { chosenWatch, loadWatches } from "./watches.js";

const MOST_ASKED = { incidents: 1000, spots: 200 };
const MOST_KNOWN = 20_000;
const RETRY = 2000;

let known = {};
let last = {};

export function startFilter() {
  state.narrow = (scene) => {
    const watch = chosenWatch();
    if (!watch) return scene;
    if (known.watch !== watch || known.answers.size > MOST_KNOWN) known = { watch, answers: new Map(), round: 0 };
    const from = [scene, scene.alerts, known, known.round];
    if (!from.every((part, at) => part === last.from?.[at])) last = { from, scene: narrowed(scene, known) };
    return last.scene;
  };
}

const placesOf = (incidents) =>
  new Set([...incidents].filter(([, { status }]) => status !== "planned").map(([, { place }]) => place));

function narrowed(scene, known) {
  const open = { incidents: new Map(), spots: new Map() };

  /** What is new waits for its answer. But with no answers to be had it is shown, or the way would look clear. */
  function isInside(kind, key, question, version = "") {
    const answer = known.answers.get(key);
    if (answer?.version !== version) open[kind].set(key, { question, version });
    return answer?.inside ?? !known.isAnswering;
  }

  function hasIncident(id) {
    const { place, status, posts } = scene.incidents.get(id) ?? {};
    return isInside("incidents", id, id, [place, status, posts].join());
  }

  function hasSpot({ place, name = place ?? "", road = null, lat, lon, precision_m, shape = [] }) {
    const spot = { name, road, lat, lon, precision_m: Math.round(precision_m ?? 0), level: null, shape };
    return lat != null && lon != null && isInside("spots", [name, lat, lon, spot.precision_m].join(), spot);
  }

  // The map draws an incident in place of its condition, so the two must go or stay together.
  const incidents = [...scene.incidents].filter(([id]) => hasIncident(id));
  const [taken, kept] = [placesOf(scene.incidents), placesOf(incidents)];
  const hasCondition = ([place, condition]) => (taken.has(place) ? kept.has(place) : hasSpot(condition));
  const found = {
    ...scene,
    incidents: new Map(incidents),
    conditions: new Map([...scene.conditions].filter(hasCondition)),
    alerts: scene.alerts.filter((alert) => (alert.incident_id ? hasIncident(alert.incident_id) : hasSpot(alert))),
    posts: scene.posts.filter(({ locations }) => locations.map(hasSpot).includes(true)),
  };
  if (!known.isAsking && (open.incidents.size || open.spots.size)) ask(known, open);
  return found;
}

async function ask(known, open) {
  const asked = Object.entries(open).map(([kind, each]) => [kind, [...each].slice(0, MOST_ASKED[kind])]);
  const questions = Object.fromEntries(asked.map(([kind, each]) => [kind, each.map(([, { question }]) => question)]));
  known.isAsking = true;
  try {
    const answers = await send("POST", "page/covered", { watch: known.watch.id, ...questions });
    for (const [kind, each] of asked)
      each.forEach(([key, { version }], at) => known.answers.set(key, { version, inside: answers[kind][at] }));
    known.isAnswering = true;
  } catch (error) {
    known.isAnswering = false;
    if (error.status === 404) loadWatches().catch(() => {});
    setTimeout(() => ((known.isAsking = false), known.round++, changed()), RETRY);
  }
  known.isAsking = !known.isAnswering;
  known.round++;
  changed();
}
