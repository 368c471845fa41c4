// The incoming posts.

import { $, $$, explain, h, set, sync } from "./dom.js";
import { kindOf, postCard } from "./post.js";
import { withinReach } from "./reach.js";
import { changed, onChange, state } from "./state.js";

export function startFeed() {
  const reach = withinReach($("#feed .scroll"));
  let kind = "all";
  const buttons = $$("#feed [data-kind]");
  for (const button of buttons) button.onclick = () => ((kind = button.dataset.kind), changed());

  onChange((scene) => {
    const posts = scene.posts.filter((post) => kind === "all" || kindOf(post) === kind);
    for (const button of buttons) set(button, { "aria-pressed": button.dataset.kind === kind });
    sync($("#feed .rows"), reach(posts), { key: (post) => post, build: (post) => h("li", postCard(post)) });
    explain($("#feed .empty"), !posts.length && whyEmpty(scene, kind));
  });
}

function whyEmpty(scene, kind) {
  if (scene.posts.length) {
    const what = kind === "planned" ? "Nothing planned" : "No reports";
    return [what, `None is among the last ${scene.posts.length} posts.`];
  }
  if (!state.about.live) return ["No posts yet", "They appear here as the replay reaches them."];
  const advice = Object.keys(state.status?.sources ?? {}).length
    ? "None has matched yet. The accounts and keywords to follow are in roadpulse.toml."
    : "Feed this desk with “roadpulse publish” and “roadpulse work”, or see one at work with “roadpulse demo”.";
  return ["Waiting for the first post", advice];
}
