// How the run is doing: the pill in the bar, and the view behind it.

import { get } from "./api.js";
import { $, fill, h, set, write } from "./dom.js";
import { signOut } from "./session.js";
import { reconnect } from "./socket.js";
import { changed, changedSoon, onChange, state } from "./state.js";
import { duration, MINUTE } from "./time.js";
import { number } from "./words.js";

const EVERY = 2000;
const samples = []; // The last minute's counts, for the rates.

export function startStatus() {
  const facts = h("div");
  const leave = h("button.small", { onclick: signOut }, "Sign out");
  fill($("#status"), h("header", h("h2", "Status"), h("a", { href: "api/docs" }, "API"), leave), facts);
  $("#status").ontoggle = changed;
  onChange(() => {
    const [words, mood] = headline();
    write(set($("#status-button"), { "data-state": mood }), words);
    leave.hidden = !(state.about.has_token && state.about.may_change);
    if (state.status && $("#status").matches(":popover-open")) fill(facts, details(state.status));
  });
  poll();
}

async function poll() {
  const announced = state.connection === "open" && state.status?.number;
  const heard = state.present.number;
  try {
    state.status = await get("api/status", null, AbortSignal.timeout(10_000));
    samples.push({ time: performance.now(), ...state.status.progress });
    if (samples.length > MINUTE / EVERY) samples.shift();
  } catch {
    state.status = null;
    samples.length = 0;
    if (state.present.number === heard) reconnect();
  }
  changedSoon();
  const before = state.present.number;
  setTimeout(() => {
    if (announced > before && state.present.number === before) reconnect(); // Messages were sent, and none has come.
    poll();
  }, EVERY);
}

function headline() {
  const { connection, status, about } = state;
  if (connection !== "open") return connection === "lost" ? ["Offline", "bad"] : ["Connecting", "idle"];
  if (status?.troubles.length) return ["Trouble", "bad"];
  if (status?.replay?.finished) return ["Replay ended", "idle"];
  if (status?.replay?.catching_up) return ["Catching up", "idle"];
  if (status?.replay?.paused) return ["Paused", "idle"];
  return [about.live ? "Live" : "Replay", "good"];
}

function rate(name) {
  const [first, last] = [samples[0], samples.at(-1)];
  return samples.length < 2
    ? "…"
    : number(Math.max(0, Math.round(((last[name] - first[name]) * MINUTE) / (last.time - first.time))));
}

const lag = (seconds) => (seconds < 120 ? `${Math.round(seconds)} s` : duration(seconds * 1000));
const table = (rows) =>
  h(
    "dl.facts",
    rows
      .filter(Boolean)
      .map(([name, value]) => [h("dt", name), h("dd", typeof value === "number" ? number(value) : value)]),
  );

function details({ troubles, progress, lag_seconds, waiting, refused, sources, seconds, clients }) {
  return [
    troubles.map((problem) => h("p.error", problem)),
    table([
      ["Source", state.about.source || "Receivers"],
      ["Time zone", state.about.timezone],
      ["Posts a minute", rate("posts")],
      ["Reports a minute", rate("reports")],
      lag_seconds != null && ["Lag", lag(lag_seconds)],
      waiting && ["Waiting for a missing message", waiting],
      ["Viewers", clients],
    ]),
    Object.entries(sources).map(([name, source]) => [
      h("h3", name),
      table([
        ["Connected", source.connected ? "Yes" : "No"],
        source.lag_seconds != null && ["Lag", lag(source.lag_seconds)],
        ["Posts", source.posts],
        source.daily_reads && ["Paid reads today", `${number(source.reads_today)} of ${number(source.daily_reads)}`],
      ]),
    ]),
    h("h3", "So far"),
    table([
      ["Posts", progress.posts],
      ["Reports", progress.reports],
      ["Alerts", progress.alerts],
      ["Repeats and retweets", progress.repeats],
      ["Too late for the rules", progress.late],
      ["Failed or lost", progress.failed + progress.missed],
      refused.count && ["Requests refused", refused.count],
      refused.count && ["Last refusal", refused.reason],
    ]),
    h("h3", "Most time spent"),
    table(
      Object.entries(seconds)
        .sort((a, b) => b[1] - a[1])
        .slice(0, 3)
        .map(([name, spent]) => [name, `${spent.toFixed(2)} s`]),
    ),
  ];
}
