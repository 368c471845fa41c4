// The timeline: report counts to zoom in on and scrub back through, and a replay's pause and speed.

import { get, send, telling } from "./api.js";
import { columns } from "./charts.js";
import { $, $$, fill, h, set, write } from "./dom.js";
import { keepPosts } from "./evidence.js";
import { icon } from "./icons.js";
import { amended, go, heldAt, onRoute } from "./route.js";
import { apply, changed, onChange, scene, state } from "./state.js";
import { DAY, day, HOUR, hour, iso, MINUTE, moment } from "./time.js";

const BUCKETS = 96;
const STEP = 5 * MINUTE;
const SPEEDS = { auto: "Auto", 1: "1×", 10: "10×", 60: "60×", 600: "600×", 3600: "3,600×", max: "Max" };
const WIDTHS = { All: Infinity, Week: 7 * DAY, Day: DAY };

const chart = h("div");
const slider = h("input", { type: "range", step: STEP, "aria-label": "Time shown" });
const pause = h("button.primary", { id: "pause", hidden: true });
const speed = h("select", { "aria-label": "Speed", hidden: true });
const zoom = h(
  "select",
  { "aria-label": "Span of the timeline", hidden: true },
  Object.keys(WIDTHS).map((name) => h("option", name)),
);
let middle = null; // Of the zoomed span. It stays put while the time moves inside, so a drag has a steady scale.
let held = null; // The past time that is wanted, which the scene may not show yet.
let awaited = false; // That time has not come yet. The map follows the present until it has.
let fetching = false;

export function startTimeline() {
  fill($("#timeline"), pause, h("div.track", chart, slider), zoom, speed);
  fill(
    speed,
    Object.entries(SPEEDS).map(([value, name]) => h("option", { value }, name)),
  );
  const control = telling(async (change) => {
    const replay = await send("POST", "api/replay", change);
    if (state.status) state.status.replay = replay;
    changed();
  });
  pause.onclick = () => control({ paused: !state.status?.replay.paused });
  speed.onchange = () => control({ speed: +speed.value || speed.value });
  slider.oninput = () => hold(slider.valueAsNumber < state.present.clock ? slider.valueAsNumber : null);
  const recentre = () => ((middle = null), changed());
  zoom.onchange = recentre;
  slider.onchange = () => {
    if ([slider.min, slider.max].includes(slider.value)) recentre();
    go(amended({ at: held && iso(held) }), { replace: true });
  };
  $("#past button").onclick = () => (go(amended({ at: null })), slider.focus());
  onRoute(() => heldAt() === held || hold(heldAt()));
  addEventListener("snapshot", () => hold(held));
  onChange(paint);
}

const isReached = () => held && held <= state.present.clock;

/** One request at a time, and always for the latest time asked for, so dragging builds no queue. */
const hold = telling(async (time) => {
  held = time;
  if (fetching) return;
  fetching = true;
  try {
    for (let asked; isReached() && asked !== held; changed()) {
      const message = await get("api/moment", { at: (asked = held) });
      keepPosts(message.posts);
      state.past = apply(scene(), message);
    }
  } finally {
    fetching = false;
    if (!isReached()) state.past = null;
    changed();
  }
});

/** A replay's whole recording. Live, the last day, or as far back as a link points. */
function span(now) {
  const [first, last] = state.about.span ?? [Math.min(now - DAY, (heldAt() ?? now) - HOUR), now];
  return [Math.floor(first / STEP) * STEP, Math.floor(last / STEP + 1) * STEP];
}

/** The part of a span that the chosen zoom shows around a time. */
function zoomed([first, last], time) {
  const width = Math.min(WIDTHS[zoom.value], last - first);
  if (middle === null || Math.abs(time - middle) > width / 2) middle = Math.round(time / STEP) * STEP;
  const start = Math.max(first, Math.min(middle - width / 2, last - width));
  return [start, start + width];
}

function paint() {
  const now = state.present.clock;
  $("#timeline").hidden = !now;
  if (isReached() && awaited) hold(held);
  awaited = !!held && !isReached();
  $("#past").hidden = !state.past && !(awaited && now);
  if (state.past) write($("#past span"), `As it was on ${moment(state.past.clock)}`);
  else if (awaited) write($("#past span"), `Not yet at ${moment(held)}`);
  if (!now) return;
  const time = isReached() ? held : now;
  const whole = span(now);
  zoom.hidden = zoom.value === "All" && whole[1] - whole[0] < 2 * DAY;
  const [min, max] = zoomed(whole, time);
  set(slider, { min, max, "aria-valuetext": moment(time) }).value = isReached() ? held : Math.ceil(now / STEP) * STEP;
  count(min, max);
  markPassed();

  const replay = state.status?.replay;
  pause.hidden = speed.hidden = !replay || replay.finished;
  if (!replay) return;
  const label = replay.paused ? "Resume" : "Pause";
  if (pause.title !== label)
    fill(set(pause, { title: label, "aria-label": label }), icon(replay.paused ? "play" : "pause"));
  if (speed.dataset.shown === String(replay.speed)) return;
  if (![...speed.options].some(({ value }) => value === String(replay.speed)))
    speed.add(new Option(`${replay.speed}×`, replay.speed));
  speed.value = speed.dataset.shown = replay.speed;
}

function markPassed() {
  const share = (slider.value - slider.min) / (slider.max - slider.min);
  $$("i", chart).forEach((bar, at) => bar.classList.toggle("passed", at <= share * BUCKETS));
}

let counted;

async function count(since, until) {
  const version = [since, until, state.status?.progress.reports].join();
  if (version === counted) return;
  counted = version;
  const answer = await get("api/timeline", { since: iso(since), until: iso(until), buckets: BUCKETS }).catch(
    () => null,
  );
  if (!answer || version !== counted) return;
  const labels = [0, 1, 2, 3, 4].map((at) =>
    (until - since > 3 * DAY ? day : hour)(since + (at * (until - since)) / 4),
  );
  fill(
    chart,
    columns(
      answer.counts.map((value) => ({ value })),
      labels,
      "Reports over time",
    ),
  );
  markPassed();
}
