// The alerts. Each opens to show the posts behind it.

import { $, $$, explain, h, sync, write } from "./dom.js";
import { postById } from "./evidence.js";
import { badge } from "./icons.js";
import { postCard } from "./post.js";
import { link } from "./route.js";
import { changed, onChange } from "./state.js";
import { stamp } from "./time.js";
import { counted } from "./words.js";

const RULE_ICONS = { worsening: "rising", cleared: "clear", road: "road" };
const alertOf = new WeakMap();

export function startAlerts() {
  onChange(({ alerts }) => {
    sync($("#alerts .rows"), alerts, { key: ({ id }) => id, build: (alert) => alertRow(alert) });
    for (const node of $$("[data-count=alerts]")) write(node, alerts.length > 99 ? "99+" : String(alerts.length || ""));
    explain($("#alerts .empty"), !alerts.length && ["No alerts", "The rules raise one when a jam is confirmed, worsens or clears."]);
    for (const open of $$(".alert[open]")) showPosts(open);
  });
}

export function alertRow(alert, { dated = false } = {}) {
  const details = h(
    "details.alert",
    { ontoggle: changed },
    h(
      "summary.row",
      alertBadge(alert),
      h(
        "div",
        h("p.top", h("b", alert.rule, alert.posts.length > 0 && ` · ${counted(alert.posts.length, "post")}`), stamp(alert.time, dated ? null : "short")),
        h("p.message", alert.message),
      ),
    ),
    h("div.behind", h("p.actions", alert.place && h("a", { href: link({ place: alert.place }) }, "Show on the map")), h("div.posts")),
  );
  alertOf.set(details, alert);
  return h("li", details);
}

function alertBadge({ rule, level, incident }) {
  if (incident && (!level || rule === "incident" || rule === "cause")) return badge("incident", incident);
  return badge(rule === "cleared" ? "clear" : (level ?? "incident"), Object.hasOwn(RULE_ICONS, rule) ? RULE_ICONS[rule] : (level ?? "bell"));
}

function showPosts(details) {
  const posts = alertOf.get(details).posts.slice(-20).map(postById).filter(Boolean).reverse();
  sync($(".posts", details), posts, { key: (post) => post, build: (post) => postCard(post) });
}
