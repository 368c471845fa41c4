// The alerts. Each opens to show the posts behind it.

import { get, latestOnly } from "./api.js";
import { acknowledge } from "./corrections.js";
import { $, $$, explain, h, set, sync, write } from "./dom.js";
import { postById } from "./evidence.js";
import { badge } from "./icons.js";
import { postCard } from "./post.js";
import { withinReach } from "./reach.js";
import { link } from "./route.js";
import { changed, KEPT, onChange, shown, state } from "./state.js";
import { stamp } from "./time.js";
import { counted, number } from "./words.js";

const RULE_ICONS = { worsening: "rising", cleared: "clear", road: "road" };
const nextSignal = latestOnly();
const alertOf = new WeakMap();

export function startAlerts() {
  const reach = withinReach($("#alerts .scroll"));
  const [list, newer] = [$("#alerts .rows"), $("#alerts .newer")];
  let listed = [];
  let listedAt = null;
  newer.onclick = () => {
    for (const open of $$(".alert[open]", list)) open.open = false;
    $("#alerts .scroll").scrollTop = 0;
  };
  onChange(({ alerts }) => {
    // While one is open, new ones wait, or they would push it out of view.
    const current = new Map(alerts.map((alert) => [alert.id, alert]));
    const isHeld = $(".alert[open]", list) && listedAt === state.past?.clock;
    listed = isHeld ? listed.map((alert) => current.get(alert.id) ?? alert) : alerts;
    listedAt = state.past?.clock;
    const unlisted = alerts.filter(({ id }) => !listed.some((alert) => alert.id === id)).length;
    write(set(newer, { hidden: !unlisted }), unlisted > 99 ? "Many new alerts" : counted(unlisted, "new alert"));
    const opened = [...list.children].map((row) => $(".alert", row).open);
    sync(list, reach(listed), {
      key: ({ id }) => id,
      version: ({ message, withdrawn }) => [message, withdrawn].join(),
      build: (alert) => alertRow(alert),
    });
    if (isHeld) opened.forEach((open, at) => open && ($(".alert", list.children[at]).open = true));
    reach(listed).forEach((alert, at) => showState(list.children[at], alert));
    countWaiting(alerts);
    explain(
      $("#alerts .empty"),
      !alerts.length && ["No alerts", "The rules raise one when a jam is confirmed, worsens or clears."],
    );
    for (const open of $$(".alert[open]")) showPosts(open);
  });
}

const REST = 2000; // Between counts, while a replay races.
let countedFor;
let askedAt = -REST;

/** The page holds only the latest alerts, so when it may not have them all, the server counts. */
async function countWaiting(alerts) {
  let waiting = alerts.filter(({ acknowledged, withdrawn }) => !acknowledged && !withdrawn).length;
  const version = [alerts[0]?.id, alerts.length, waiting, state.past?.clock].join();
  if (version === countedFor) return;
  countedFor = version;
  if (alerts.length >= KEPT) {
    const until = state.past ? { until: state.past.clock + 1 } : {};
    const signal = nextSignal();
    await new Promise((resolve) => setTimeout(resolve, Math.max(0, askedAt + REST - performance.now())));
    if (signal.aborted) return;
    askedAt = performance.now();
    const asked = get("api/alerts", { acknowledged: false, withdrawn: false, limit: 0, ...until });
    waiting = (await asked.catch(() => null))?.total;
  }
  if (waiting == null) return;
  for (const node of $$("[data-count=alerts]")) write(node, waiting ? number(waiting) : "");
}

/** One that was only `tried` has no state, and may be from any day. */
export function alertRow(alert, { tried = false } = {}) {
  const actions = h(
    "p.actions",
    !tried && h("button.small.acknowledge"),
    alert.place && h("a.where", { href: link({ place: alert.place, at: alert.time }) }, "Show on the map"),
  );
  const details = h(
    "details.alert",
    { ontoggle: changed, "data-withdrawn": !!alert.withdrawn },
    h(
      "summary.row",
      alertBadge(alert),
      h(
        "div",
        h(
          "p.top",
          h("b", alert.rule, alert.posts.length > 0 && ` · ${counted(alert.posts.length, "post")}`),
          stamp(alert.time, tried ? null : "short"),
        ),
        h(
          "p.message",
          alert.withdrawn ? [h("s", alert.message), " ", h("span.tag.warning", "Withdrawn")] : alert.message,
        ),
      ),
    ),
    h("div.behind", actions, h("div.posts")),
  );
  alertOf.set(details, alert);
  return h("li", details);
}

function showState(row, alert) {
  const { id, acknowledged, place, posts, time, incident_id: incident, withdrawn } = alert;
  // The second click of a double click would land on "Reopen".
  const onclick = ({ detail }) =>
    detail > 1 || acknowledge(id, !acknowledged).then((now) => (Object.assign(alert, now), changed()));
  set($(".alert", row), { "data-acknowledged": !!acknowledged });
  write(set($(".acknowledge", row), { onclick }), acknowledged ? "Reopen" : "Acknowledge");
  if (!place || !$(".alert", row).open) return;
  const { incidents, conditions } = shown();
  const isCurrent = incident
    ? incidents.has(incident)
    : [...conditions.values()].some((each) => each.posts.includes(posts.at(-1)));
  set($(".where", row), {
    href: link({ ...(incident ? { incident } : { place }), at: isCurrent || withdrawn ? null : time }),
  });
}

function alertBadge({ rule, level, incident }) {
  if (incident && (!level || rule === "incident" || rule === "cause")) return badge("incident", incident);
  return badge(
    rule === "cleared" ? "clear" : (level ?? "incident"),
    Object.hasOwn(RULE_ICONS, rule) ? RULE_ICONS[rule] : (level ?? "bell"),
  );
}

function showPosts(details) {
  const posts = alertOf.get(details).posts.slice(-20).map(postById).filter(Boolean).reverse();
  sync($(".posts", details), posts, { key: (post) => post, build: (post) => postCard(post) });
}
