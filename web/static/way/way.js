// Answers "is my way clear?" for one watch, and keeps the answer fresh. With none named, it lists the watches.

import { get, reason } from "../js/api.js";
import { $, fill, h } from "../js/dom.js";
import { badge } from "../js/icons.js";
import { HOUR, hour, moment, span, useZone } from "../js/time.js";
import { wayLink, when, where } from "../js/watch/words.js";
import { counted, DIRECTIONS, INCIDENTS, LEVELS } from "../js/words.js";

const REFRESH = 15_000;

const id = new URLSearchParams(location.search).get("watch");
const onMap = (parameters) => `./#${new URLSearchParams(parameters)}`;
const what = ({ type, level }) => (type === "jam" ? (LEVELS[level] ?? "Delays") : INCIDENTS[type]);
const badgeOf = ({ type, level }) =>
  type === "jam" ? badge(level ?? "moderate", level ?? "moderate") : badge("incident", type);
let about, shown, timer;

async function refresh() {
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || refresh(), REFRESH);
  try {
    about ??= await get("page/about");
    useZone(about.timezone);
    $("#invented").hidden = !about.invented;
    const signal = AbortSignal.timeout(REFRESH / 2);
    const answer = await get(id ? `api/watches/${encodeURIComponent(id)}/now` : "api/watches", null, signal);
    if (shown !== (shown = JSON.stringify(answer))) (id ? showWay : showWatches)(answer);
  } catch (error) {
    // An old "clear" must not stay up.
    shown = null;
    showVerdict(badge("none", "hazard"), "Not known", reason(error));
    fill($("#lists"));
  }
}

function showVerdict(mark, title, ...lines) {
  const [first, ...rest] = lines.filter(Boolean);
  fill(
    $("#verdict"),
    mark,
    h("h2", title),
    h("p", first),
    rest.map((line) => h("p.muted", line)),
  ).hidden = false;
}

function showWay({ watch, time, in_hours, behind, current, cleared, planned }) {
  const [worst] = current;
  const asOf = `As of ${Math.abs(Date.now() - time) < 12 * HOUR ? hour(time) : moment(time)}`;
  const notes = [asOf, !in_hours && "This is outside the watch’s hours."];
  const doubt = behind && "The desk is behind or has a problem, so there may be more.";
  if (worst) {
    const isSure = current.some(({ status }) => status === "confirmed");
    const rest = current.length > 1 ? `, and ${counted(current.length - 1, "other")}` : "";
    const line = `${what(worst)}: ${worst.place}${rest}.`;
    showVerdict(badgeOf(worst), isSure ? "Not clear" : "Maybe not clear", line, doubt, ...notes);
  } else if (behind)
    showVerdict(badge("none", "hazard"), "Not known", "Nothing is reported on your way.", doubt, ...notes);
  else showVerdict(badge("clear", "clear"), "Looks clear", "Nothing is reported on your way.", ...notes);

  const list = (title, incidents) =>
    incidents.length > 0 &&
    h(
      "section",
      h("h3", title),
      h(
        "ul.card",
        incidents.map((each) => row(each, watch, time)),
      ),
    );
  fill($("#lists"), list("On your way", current), list("Planned", planned), list("Just cleared", cleared));
  fill($("h1"), watch.name);
  fill($("#about"), [where(watch), when(watch)].filter(Boolean).join(" · "));
  $("#to-map").href = onMap({ watch: watch.key });
  document.title = `${watch.name}: ${$("#verdict h2").textContent.toLowerCase()}`;
}

function row(incident, watch, time) {
  const { id, place, status, direction, people, started, ended, peak } = incident;
  const age = time - Date.parse(started);
  const facts = {
    planned: [],
    cleared: [ended && `cleared at ${hour(ended)}`],
  }[status] ?? [
    age < 60_000 ? "new" : `for ${span(age)}`,
    status === "unconfirmed" ? "not confirmed" : people > 1 && `${people} people`,
  ];
  const words = [what(ended ? { ...incident, level: peak } : incident), DIRECTIONS[direction], ...facts];
  return h(
    "li",
    h(
      "a",
      { href: onMap({ incident: id, watch: watch.key }), "data-status": status },
      ended ? badge("clear", "clear") : badgeOf(incident),
      h("div", h("b", place), h("span.muted", words.filter(Boolean).join(" · "))),
    ),
  );
}

function showWatches({ watches }) {
  const link = (watch) =>
    h("li", h("a", { href: wayLink(watch) }, h("div", h("b", watch.name), h("span.muted", where(watch)))));
  $("#verdict").hidden = true;
  fill($("#lists"), watches.length > 0 && h("ul.card", watches.map(link)));
  fill($("#about"), !watches.length && "There is no watch yet. Make one on the map.");
}

document.onvisibilitychange = () => document.hidden || refresh();
refresh();
