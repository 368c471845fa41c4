// What the map and the list show: an entry for each open incident, and for each condition that is no incident.

import { h } from "./dom.js";
import { postById } from "./evidence.js";
import { quoted } from "./highlight.js";
import { icon, mainBadge } from "./icons.js";
import { link } from "./route.js";
import { span, stamp } from "./time.js";
import { counted, DIRECTIONS, INCIDENTS, LEVELS, STATUSES } from "./words.js";

const TRENDS = { 1: ["rising", "Worse"], 0: ["steady", "Steady"], "-1": ["falling", "Easing"] };
const RANKS = Object.keys(LEVELS);
const JAMMED = RANKS.indexOf("moderate");
const made = new WeakMap();

/** An incident in the shape of a condition: a jam has a `level`, any other an `incident`, and times are numbers. */
export function entryOf(incident) {
  if (!made.has(incident)) {
    const { id, type, level, peak, shape, started, updated, ended, expires } = incident;
    made.set(incident, {
      ...incident,
      key: id,
      target: { incident: id },
      level: type === "jam" ? ((ended ? peak : level) ?? "moderate") : null,
      incident: type === "jam" ? null : type,
      line: (shape ?? []).map(([lon, lat]) => [lat, lon]),
      started: Date.parse(started),
      time: Date.parse(updated),
      ended: ended && Date.parse(ended),
      until: Date.parse(expires),
    });
  }
  return made.get(incident);
}

/** A free road is such a condition, and so is whatever a user's own rules put on the map. */
function plainEntry(condition) {
  const { place, posts, level, level_until, incident, incident_until } = condition;
  const shape = postById(posts.at(-1))?.locations.find(({ name }) => name === place)?.shape ?? [];
  return {
    ...condition,
    key: `place ${place}`,
    target: { place },
    line: shape.map(([lon, lat]) => [lat, lon]),
    until: Math.max(level ? level_until : 0, incident ? incident_until : 0),
  };
}

/** All that is on the road in a scene, which leaves out what is only planned. */
export function onTheRoad({ incidents, conditions }) {
  const active = [...incidents.values()].filter(({ status }) => status !== "planned");
  const taken = new Set(active.map(({ place }) => place));
  return [...active.map(entryOf), ...[...conditions.values()].filter(({ place }) => !taken.has(place)).map(plainEntry)];
}

export const planned = ({ incidents }) =>
  [...incidents.values()].filter(({ status }) => status === "planned").map(entryOf);

/** Which way its last few reports point, as an icon and a word. Null if there is nothing to compare. */
export function trendOf({ id, level, ended, spot, posts }) {
  const recent = id && !ended ? posts.slice(-4).map(postById) : [];
  if (recent.length < 2 || !recent.every(Boolean)) return null;
  const rankIn = (post) => RANKS.indexOf((post.locations.find((each) => each.id === spot) ?? post).level);
  const last = recent.pop();
  // Someone has called it over, and that one word was not enough to end it.
  if (last.status === "over" || rankIn(last) === 0 || (level && rankIn(last) === 1)) return ["falling", "Disputed"];
  const [rank, stated] = [RANKS.indexOf(level), recent.map(rankIn).filter((each) => each >= JAMMED)];
  return level && stated.length ? TRENDS[Math.sign(rank - (stated.findLast((each) => each !== rank) ?? rank))] : null;
}

export const what = ({ level, incident, status }) =>
  status === "planned" && level
    ? "Delays"
    : [LEVELS[level], INCIDENTS[incident] ?? incident].filter(Boolean).join(" · ");

/** How it ended and how long it lasted. Silence does not tell when it really ended, so that counts to its last report. */
function outcome({ status, started, time, ended, happened }, dated) {
  if (happened === false && ["cleared", "expired"].includes(status)) return "Only announced";
  if (status === "cleared") return `Cleared after ${span(ended - started)}`;
  if (status === "expired") return time > started ? `Reported for ${span(time - started)}` : "Reported once";
  return ["confirmed", "unconfirmed"].includes(status) && dated
    ? [STATUSES[status], ", ", stamp(started, "since")]
    : STATUSES[status];
}

/** What a row shows, so that it is built again only when that changes. */
export const versionOf = (entry) =>
  [entry.place, entry.time, what(entry), entry.people, entry.status, trendOf(entry), lastPost(entry)?.id].join();

const lastPost = ({ posts, ended }) => postById(posts.at(ended ? 0 : -1));

export function entryRow(entry, { dated = false } = {}) {
  const { place, status, direction, people, started, time, target } = entry;
  const [post, trend] = [lastPost(entry), trendOf(entry)];
  const facts = [what(entry), DIRECTIONS[direction], people > 0 && counted(people, "person", "people")];
  const when = dated ? stamp(started) : started && status !== "planned" ? stamp(started, "since") : stamp(time, "age");
  const isTagged = status && (dated || status !== "confirmed");
  return h(
    "li",
    h(
      "a.row",
      { href: link(target), "data-status": status },
      mainBadge(entry),
      h(
        "div",
        h("p.top", h("b", { title: place }, place), when),
        h(
          "p.summary",
          h("span", facts.filter(Boolean).join(" · ")),
          trend && h("span.trend", icon(trend[0]), trend[1]),
          isTagged && h(status === "planned" ? "span.tag.planned" : "span.tag", outcome(entry, dated)),
        ),
        post?.text && quoted(post),
      ),
    ),
  );
}
