// Answers "is my way clear?" for one watch, and keeps the answer fresh. With none named, it lists the watches.

import { get, Refusal, UNREACHABLE } from "../js/api.js";
import { $, fill, h } from "../js/dom.js";
import { badge } from "../js/icons.js";
import { say, useTexts } from "../js/language.js";
import { HOUR, hour, isoDay, useZone } from "../js/time.js";
import { wayLink, when } from "../js/watch/words.js";

const REFRESH = 15_000;

const id = new URLSearchParams(location.search).get("watch");
const onMap = (parameters) => `./#${new URLSearchParams(parameters)}`;
const badgeOf = ({ type, level }) =>
  type === "jam" ? badge(level ?? "moderate", level ?? "moderate") : badge("incident", type);
const clock = (time, now) =>
  Math.abs(now - new Date(time)) < 12 * HOUR ? hour(time) : `${hour(time)}, ${isoDay(time)}`;
const describe = (watch) =>
  [[...watch.roads, ...watch.places].join(", "), when(watch, say("short_weekdays").split(" "))]
    .filter(Boolean)
    .join(" · ");

let about, shown, timer;

async function start() {
  const [found, texts] = await Promise.all([get("page/about"), get("page/way-words")]);
  useTexts(texts);
  useZone((about = found).timezone);
  $("#invented").hidden = !about.invented;
  document.title = say("title");
}

async function refresh() {
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH);
  try {
    if (!about) await start();
    const signal = AbortSignal.timeout(REFRESH / 2);
    const answer = await get(id ? `api/watches/${encodeURIComponent(id)}/now` : "api/watches", null, signal);
    if (shown !== (shown = JSON.stringify(answer))) (id ? showWay : showWatches)(answer);
  } catch (error) {
    // An old "clear" must not stay up.
    shown = null;
    showVerdict(badge("none", "hazard"), "not_known", error instanceof Refusal ? error.message : say("unreachable"));
    fill($("#lists"));
  }
}

function showVerdict(mark, verdict, ...lines) {
  const [first, ...rest] = lines.filter(Boolean);
  fill(
    $("#verdict"),
    mark,
    h("h2", say(verdict)),
    h("p", first),
    rest.map((line) => h("p.muted", line)),
  ).hidden = false;
  document.title = `${$("h1").textContent}: ${say(verdict)}`;
}

function showWay(way) {
  const { watch, time, in_hours, behind, current, labels } = way;
  const [worst] = current;
  const asOf = say("as_of", { time: clock(time, Date.now()) });
  const notes = [behind && say("behind"), asOf, !in_hours && say("outside_hours")];
  fill($("h1"), watch.name);
  if (worst) {
    const { what, place } = labels[worst.id];
    const isSure = current.some(({ status }) => status === "confirmed");
    const rest = current.length > 1 ? say("others", { count: current.length - 1 }) : "";
    showVerdict(badgeOf(worst), isSure ? "not_clear" : "maybe", `${what}: ${place}${rest}.`, ...notes);
  } else if (behind) showVerdict(badge("none", "hazard"), "not_known", say("quiet"), ...notes);
  else showVerdict(badge("clear", "clear"), "clear", say("quiet"), ...notes);

  const rows = (name) => way[name].map((incident) => row(incident, way));
  const list = (name) => way[name].length > 0 && h("section", h("h3", say(name)), h("ul.card", rows(name)));
  fill($("#lists"), ["current", "planned", "cleared"].map(list));
  fill($("#about"), describe(watch));
  $("#to-map").href = onMap({ watch: watch.key });
}

function row(incident, { watch, time, labels }) {
  const { id, status, people, started, ended } = incident;
  const { what, place, direction } = labels[id];
  const facts = {
    planned: [],
    cleared: [ended && say("cleared_at", { time: hour(ended) })],
  }[status] ?? [
    say("since", { time: clock(started, time) }),
    status === "unconfirmed" ? say("unconfirmed") : people > 1 && say("people", { count: people }),
  ];
  return h(
    "li",
    h(
      "a",
      { href: onMap({ incident: id, watch: watch.key }), "data-status": status },
      ended ? badge("clear", "clear") : badgeOf(incident),
      h("div", h("b", place), h("span.muted", [what, direction, ...facts].filter(Boolean).join(" · "))),
    ),
  );
}

function showWatches({ watches }) {
  const link = (watch) =>
    h("li", h("a", { href: wayLink(watch) }, h("div", h("b", watch.name), h("span.muted", describe(watch)))));
  $("#verdict").hidden = true;
  fill($("#lists"), watches.length > 0 && h("ul.card", watches.map(link)));
  fill($("#about"), !watches.length && say("no_watches"));
}

document.onvisibilitychange = () => document.hidden || refresh();
useTexts({ code: "en", title: $("h1").textContent, map: "Map", not_known: "Not known", unreachable: UNREACHABLE });
refresh();
