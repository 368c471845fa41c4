// One place: how it is now, its history, how this hour compares with its usual, and its reports.

import { get, latestOnly, reason } from "./api.js";
import { clockHour, columns } from "./charts.js";
import { $, fill, h, sync } from "./dom.js";
import { entryRow, onTheRoad, trendOf } from "./entries.js";
import { badge, icon, iconButton, mainBadge } from "./icons.js";
import { fit, map, plainPin } from "./map/view.js";
import { postCard } from "./post.js";
import { amended, chosenPlace, go, heldAt, link, onRoute } from "./route.js";
import { changed, onChange, state } from "./state.js";
import { HOUR, hour, stamp } from "./time.js";
import { counted, distance, LEVELS, number, summary, worstFirst } from "./words.js";

const TRENDS = { worsening: ["rising", "Worse"], steady: ["steady", "Steady"], easing: ["falling", "Easing"] };
const REST = 700; // Between requests, while a replay races.

const panel = $("#place");
const [title, overview, reports, more] = [h("div"), h("div"), h("ol.rows"), h("p.block")];
const mark = h("span");
const pin = plainPin();
const nextSignal = latestOnly();
let name = null;
let held = null;
let version;
let busy = false;
let placed;
let shown;

export function startPlace() {
  const close = iconButton("close", "Close", () => go(amended({ place: null })));
  fill(panel, h("header", mark, title, close), h("div.scroll", overview, reports, more));
  let opener;
  onRoute(() => {
    if (chosenPlace() === name && heldAt() === held) return;
    held = heldAt();
    if (chosenPlace() === name) return void (version = placed = undefined);
    if (!name) opener = document.activeElement;
    name = chosenPlace();
    version = placed = shown = undefined;
    for (const part of [mark, overview, more]) fill(part);
    fill(title, h("h2", name));
    sync(reports, [], {});
    pin.remove();
    panel.hidden = !name;
    (name ? panel : opener)?.focus({ preventScroll: true });
  });
  addEventListener("snapshot", () => (version = undefined));
  onChange((scene) => {
    if (!name) return;
    const { clock } = scene;
    const news = hereIn(scene).map((each) => [each.time, summary(each)]);
    const latest = scene.posts.find(({ locations }) =>
      locations.some((at) => at.name === name || shown?.spots?.includes(at.id)),
    );
    const wanted = [name, news, latest?.id, Math.floor(clock / HOUR)].join();
    const ready = state.connection === "open" && (!held || held === clock || held > state.present.clock);
    if (name && ready && wanted !== version && !(busy && version)) {
      version = wanted;
      load(scene);
    }
  });
}

/** What is on the road here, worst first. An incident that was reported here may go by the name of another spot. */
const hereIn = (scene, { spots = [], incidents = [] } = shown ?? {}) =>
  onTheRoad(scene)
    .filter(
      ({ id, place, spot, road }) => [place, road].includes(name) || spots.includes(spot) || incidents.includes(id),
    )
    .sort(worstFirst);

async function load(scene) {
  const { clock } = scene;
  const asked = name;
  busy = true;
  try {
    const signal = nextSignal();
    const place = await get("api/place", { name, at: clock }, signal).catch((error) => unreported(error, signal));
    if (asked === name) show((shown = place), hereIn(scene), clock);
  } catch (error) {
    if (asked === name && error.name !== "AbortError") {
      fill(overview, h("p.block.muted", reason(error)));
      sync(reports, [], {});
    }
  }
  setTimeout(() => ((busy = false), changed()), REST);
}

/** A place that the region knows, and that no post has named by itself. */
async function unreported(error, signal) {
  if (error.status !== 404) throw error;
  const known = (await get("api/places", { q: name }, signal)).find((place) => place.name === name);
  return { ...known, total: 0, history: [], usual: [], reports: [] };
}

function show(place, entries, clock) {
  const along = entries.filter(({ id, place }) => id || place !== name);
  // A whole road has no one condition.
  const condition = entries.find((each) => each.place === name || each.road !== name);
  fill(mark, condition ? mainBadge(condition) : badge("none", "pin"));
  const now = condition
    ? [summary({ ...condition, people: 0 }), " · ", stamp(condition.time, "age")]
    : along.length
      ? `Reported at ${counted(new Set(along.map(({ place }) => place)).size, "place")}`
      : "No current report";
  fill(title, h("h2", name), h("p.muted", now));
  fill(
    overview,
    along.length > 0 &&
      h(
        "ol.rows",
        along.map((entry) => entryRow(entry)),
      ),
    h(
      "div.block",
      figures(place, condition),
      condition?.precision_m && h("p.muted", `Placed to within ${distance(condition.precision_m)}.`),
    ),
    h("div.block", h("h3", "The last 24 hours"), history(place.history)),
    h(
      "div.block",
      h("h3", "A usual day", place.days > 0 && `, from ${counted(place.days, "day")}`),
      usual(place, condition, clock),
    ),
    h("div.block", h("h3", "Reports")),
  );
  sync(reports, place.reports, {
    key: ({ id }) => id,
    version: JSON.stringify,
    build: (post) => h("li", postCard(post)),
  });
  fill(more, h("a", { href: link({ view: "history", place: name }) }, "Search all of its history"));
  const { lat, lon } = condition ?? place;
  const points = [condition, ...along].filter(Boolean).flatMap((each) => [[each.lat, each.lon], ...(each.line ?? [])]);
  if (!points.length && lat != null) points.push([lat, lon]);
  if (!placed) fit(points, { maxZoom: Math.max(13.5, map.getZoom()) });
  placed = true;
  if (condition || along.length || lat == null) pin.remove();
  else pin.setLatLng([lat, lon]).addTo(map);
}

function figures({ total, trend }, condition) {
  const figure = (what, ...value) => h("div", h("dt", what), h("dd", value));
  // An open jam's row is right above, and the two must agree.
  const [arrow, words] = (condition && trendOf(condition)) ?? TRENDS[trend] ?? [null, "–"];
  return h(
    "dl.figures",
    figure("People now", number(condition?.people ?? 0)),
    figure("Trend", arrow && icon(arrow), words),
    figure("All reports", number(total)),
  );
}

const told = (when, { count, level }) =>
  [`${when}: ${counted(count, "report")}`, LEVELS[level]].filter(Boolean).join(", ");

function history(hours) {
  if (!hours.some(({ count }) => count)) return h("p.muted", "Nothing was reported here.");
  const values = hours.map((each) => ({ value: each.count, level: each.level, title: told(hour(each.time), each) }));
  const labels = [0, 6, 12, 18].map((at) => hour(hours[at].time));
  return columns(
    values,
    [...labels, "now"],
    values
      .filter(({ value }) => value)
      .map(({ title }) => title)
      .join(". "),
  );
}

function usual({ usual, days }, condition, clock) {
  const thisHour = parseInt(hour(clock), 10);
  if (!usual.some(({ count }) => count)) return h("p.muted", "Nothing was reported here on earlier days.");
  const values = usual.map((each, at) => ({
    value: each.count,
    level: each.level,
    title: `${told(clockHour(at), each)} (on an average day)`,
    now: at === thisHour,
  }));
  const words = compared(condition?.level, usual[thisHour].level, clockHour(thisHour));
  return [
    h("p", words),
    columns(values, [0, 6, 12, 18, 24].map(clockHour), `Reports by hour, over ${counted(days, "day")}`),
  ];
}

function compared(level, usual, when) {
  if (!usual) return `No level was reported here around ${when} on earlier days.`;
  const basis = `Reports around ${when} tend to say “${LEVELS[usual].toLowerCase()}”.`;
  if (!level) return basis;
  const ranks = Object.keys(LEVELS);
  const verdict = ["Better than usual.", "As usual.", "Worse than usual."][
    Math.sign(ranks.indexOf(level) - ranks.indexOf(usual)) + 1
  ];
  return [h("b", verdict), ` ${basis}`];
}
