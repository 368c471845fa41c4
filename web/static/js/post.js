// One post as a card: who wrote what, and what was made of it.

import { postActions } from "./corrections.js";
import { fill, h } from "./dom.js";
import { highlighted } from "./highlight.js";
import { icon, iconButton, incidentBadge, levelBadge } from "./icons.js";
import { link } from "./route.js";
import { state } from "./state.js";
import { stamp } from "./time.js";
import { byline, INCIDENTS, LEVELS } from "./words.js";

export const kindOf = (post) => (post.planned ? "planned" : post.report ? "report" : "other");

export function postCard(post, { dated = false } = {}) {
  const kind = kindOf(post);
  const actions = h("p.actions", { hidden: true });
  const toggle = iconButton("more", "Correct this", () => {
    fill(actions, postActions(post)).hidden = !actions.hidden;
    toggle.ariaExpanded = String(!actions.hidden);
  });
  return h(
    `article.post.${kind}`,
    h(
      "header",
      h("bdi.author", { title: post.author }, byline(post)),
      state.about.invented && h("span.tag", "Invented"),
      kind === "planned" && h("span.tag.planned", "Planned"),
      post.dismissed && h("span.tag.warning", post.muted ? "Muted" : "Dismissed"),
      post.moved && h("span.tag", "Moved"),
      stamp(post.created_at, dated ? null : "short"),
      original(post),
      (post.report || post.author) && toggle,
    ),
    post.text && h("p.text", { dir: "auto" }, highlighted(post)),
    h("footer", kind === "other" ? h("span", "Not a report") : findings(post, dated)),
    actions,
  );
}

const original = ({ url }) =>
  /^https?:\/\//i.test(url ?? "") &&
  h("a.original", { href: url, target: "_blank", rel: "noreferrer", title: "Open the original" }, icon("external"));

function findings({ level, incident, locations, unknown_places, planned, created_at }, dated) {
  const unplaced = !locations.length && !planned;
  const mixed = locations.some((spot) => spot.level && spot.level !== level);
  const where = ({ name, level }) =>
    h(
      "a",
      { href: link({ place: name, at: dated ? created_at : null }) },
      mixed && level ? levelBadge(level) : icon("pin"),
      name,
    );
  return [
    level && !mixed && h("span", levelBadge(level), LEVELS[level]),
    incident && h("span", incidentBadge(incident), INCIDENTS[incident]),
    locations.map(where),
    unplaced &&
      (unknown_places.length ? h("a", { href: link({ view: "unknown" }) }, "Unknown place") : h("span", "No place")),
  ];
}
