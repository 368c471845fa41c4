// The alerts. Each opens to show the posts behind it.

import { acknowledge } from "./corrections.js";
import { $, $$, explain, h, set, sync, write } from "./dom.js";
import { postById } from "./evidence.js";
import { badge } from "./icons.js";
import { postCard } from "./post.js";
import { withinReach } from "./reach.js";
import { link } from "./route.js";
import { changed, onChange } from "./state.js";
import { stamp } from "./time.js";
import { counted } from "./words.js";

const RULE_ICONS = { worsening: "rising", cleared: "clear", road: "road" };
const alertOf = new WeakMap();

export function startAlerts() {
  const reach = withinReach($("#alerts .scroll"));
  onChange(({ alerts }) => {
    sync($("#alerts .rows"), reach(alerts), { key: ({ id }) => id, build: (alert) => alertRow(alert) });
    reach(alerts).forEach((alert, at) => showAcknowledged($("#alerts .rows").children[at], alert));
    const waiting = alerts.filter(({ acknowledged }) => !acknowledged).length;
    for (const node of $$("[data-count=alerts]")) write(node, waiting > 99 ? "99+" : String(waiting || ""));
    explain(
      $("#alerts .empty"),
      !alerts.length && ["No alerts", "The rules raise one when a jam is confirmed, worsens or clears."],
    );
    for (const open of $$(".alert[open]")) showPosts(open);
  });
}

/** One that was only `tried` has no state, and may be from any day. */
export function alertRow(alert, { tried = false } = {}) {
  const where = link({ place: alert.place, at: tried ? alert.time : null });
  const actions = h(
    "p.actions",
    !tried && h("button.small.acknowledge"),
    alert.place && h("a", { href: where }, "Show on the map"),
  );
  const details = h(
    "details.alert",
    { ontoggle: changed },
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
        h("p.message", alert.message),
      ),
    ),
    h("div.behind", actions, h("div.posts")),
  );
  alertOf.set(details, alert);
  return h("li", details);
}

function showAcknowledged(row, { id, acknowledged }) {
  set($(".alert", row), { "data-acknowledged": !!acknowledged });
  write(
    set($(".acknowledge", row), { onclick: () => acknowledge(id, !acknowledged) }),
    acknowledged ? "Reopen" : "Acknowledge",
  );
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
