// One incident: how it stands, what an operator can do about it, and its story from the first report to the end.

import { get, latestOnly, reason } from "../api.js";
import { $, fill, h, sync } from "../dom.js";
import { entryOf, trendOf, what } from "../entries.js";
import { keepPosts } from "../evidence.js";
import { icon, iconButton, mainBadge } from "../icons.js";
import { fit, map, plainPin } from "../map/view.js";
import { amended, chosenIncident, go, link, onRoute } from "../route.js";
import { changed, onChange, state } from "../state.js";
import { iso, span } from "../time.js";
import { counted, DIRECTIONS, distance, INCIDENTS, number, STATUSES } from "../words.js";
import { actionBar } from "./actions.js";
import { steps } from "./story.js";

const REST = 700; // Between requests, while a replay races.

const panel = $("#incident");
const [mark, title, overview, list, foot] = [h("span"), h("div"), h("div"), h("ol.story"), h("div")];
const actions = actionBar(list);
const pin = plainPin();
const nextSignal = latestOnly();
let id = null;
let story = null;
let version;
let busy = false;
let placed = false;
let drawn;

export function startIncident() {
  const close = iconButton("close", "Close", () => go(amended({ incident: null })));
  fill(panel, h("header", mark, title, close), h("div.scroll", overview, actions.node, list, foot));
  let opener;
  onRoute(() => {
    if (chosenIncident() === id) return;
    if (!id) opener = document.activeElement;
    id = chosenIncident();
    [story, version, drawn, placed] = [null, undefined, undefined, false];
    for (const part of [mark, title, overview, foot]) fill(part);
    sync(list, [], {});
    actions.show(null);
    pin.remove();
    panel.hidden = !id;
    (id ? panel : opener)?.focus({ preventScroll: true });
  });
  addEventListener("snapshot", () => (version = undefined));
  onChange((scene) => {
    if (!id) return;
    const now = state.present.incidents.get(id);
    const wanted = [now?.updated, now?.status, now?.posts.at(-1), state.about.may_change].join();
    if (wanted !== version && !(busy && story)) load(wanted);
    if (story) show(scene);
  });
}

async function load(wanted) {
  const asked = id;
  [version, busy] = [wanted, true];
  try {
    const found = await get(`api/incidents/${encodeURIComponent(id)}`, null, nextSignal());
    keepPosts(found.reports);
    if (asked === id) story = found;
  } catch (error) {
    if (asked === id && error.name !== "AbortError") {
      [story, drawn] = [null, undefined];
      fill(title, h("h2", "Incident"));
      fill(overview, h("p.block.muted", reason(error)));
      sync(list, [], {});
      actions.show(null);
    }
  }
  changed();
  setTimeout(() => ((busy = false), changed()), REST);
}

function show(scene) {
  const then = scene.incidents.get(id); // On the map, which may be held at an earlier time.
  const entry = entryOf(then ?? story);
  const cause = scene.incidents.get(entry.cause);
  const age = (entry.ended ? (entry.status === "cleared" ? entry.ended : entry.time) : scene.clock) - entry.started;
  const parts = [then, story, cause, span(age), String(trendOf(entry)), state.past?.clock];
  if (drawn?.every((part, at) => part === parts[at])) return;
  drawn = parts;

  fill(mark, mainBadge(entry));
  const said = [what(entry), DIRECTIONS[entry.direction], STATUSES[entry.status]].filter(Boolean);
  fill(title, h("h2", entry.place), h("p.muted", said.join(" · ")));
  fill(overview, h("div.block", figures(entry, age), relations(entry, cause, !!then)));
  actions.show(state.past || !state.about.may_change ? null : story);
  sync(list, steps(story, then && state.past?.clock), {
    key: ({ key }) => key,
    version: ({ version }) => version,
    build: ({ build }) => build(),
  });
  const omitted = story.posts.length - story.reports.length;
  fill(foot, omitted > 0 && h("p.block.muted", `${counted(omitted, "more post")} came in between.`));

  if (!placed) fit([[entry.lat, entry.lon], ...entry.line], { maxZoom: Math.max(13.5, map.getZoom()) });
  placed = true;
  if (then && then.status !== "planned") pin.remove();
  else pin.setLatLng([entry.lat, entry.lon]).addTo(map);
}

function figures(entry, age) {
  const figure = (name, ...value) => h("div", h("dt", name), h("dd", value));
  const trend = trendOf(entry);
  const isTimed = entry.happened && !["withdrawn", "merged"].includes(entry.status);
  return h(
    "dl.figures",
    isTimed && figure({ cleared: "Lasted", expired: "Reported for" }[entry.status] ?? "So far", span(Math.max(0, age))),
    figure("People", number(entry.people)),
    trend && figure("Trend", icon(trend[0]), trend[1]),
  );
}

function relations(entry, cause, isShown) {
  const { place, precision_m, merged_into, time, status } = entry;
  const to = (target, words) => h("a", { href: link(target) }, words);
  const why = cause ? `${(INCIDENTS[cause.type] ?? "").toLowerCase()} at ${cause.place}` : "another incident";
  return [
    entry.cause && h("p", "Likely cause: ", to({ incident: entry.cause }, why)),
    merged_into && h("p", "Its posts are now part of ", to({ incident: merged_into }, "another incident"), "."),
    h(
      "p.muted",
      `Placed to within ${distance(precision_m)}. `,
      to({ place }, "About this place"),
      !isShown &&
        ["cleared", "expired"].includes(status) && [" · ", to({ incident: id, at: iso(time - 1) }, "The map then")],
    ),
  ];
}
