// The places where things are worst, each with the last words said about it.

import { $, $$, explain, h, set, sync, write } from "./dom.js";
import { postById } from "./evidence.js";
import { quoted } from "./highlight.js";
import { mainBadge } from "./icons.js";
import { withinReach } from "./reach.js";
import { chosenPlace, link } from "./route.js";
import { onChange, state } from "./state.js";
import { stamp } from "./time.js";
import { counted, severity, summary, worstFirst } from "./words.js";

export function startWorst() {
  const reach = withinReach($("#worst .scroll"));
  onChange(({ conditions }) => {
    const bad = [...conditions.values()].filter((condition) => severity(condition) >= 3).sort(worstFirst);
    sync($("#worst .rows"), reach(bad), {
      key: ({ place }) => place,
      version: (condition) => [condition.time, summary(condition), lastPost(condition)?.id].join(),
      build: conditionRow,
    });
    const chosen = link({ place: chosenPlace() });
    for (const node of $$("#worst .row")) set(node, { "aria-current": node.getAttribute("href") === chosen });
    for (const node of $$("[data-count=worst]")) write(node, String(bad.length || ""));
    explain($("#worst .empty"), !bad.length && whyEmpty(conditions.size));
  });
}

const lastPost = (condition) => postById(condition.posts.at(-1));

export function conditionRow(condition) {
  const post = lastPost(condition);
  return h(
    "li",
    h(
      "a.row",
      { href: link({ place: condition.place }) },
      mainBadge(condition),
      h(
        "div",
        h("p.top", h("b", { title: condition.place }, condition.place), stamp(condition.time, "age")),
        h("p.summary", summary(condition)),
        post?.text && quoted(post),
      ),
    ),
  );
}

function whyEmpty(flowing) {
  if (!state.about.region && !flowing) return ["No region", "Start roadpulse with --region to put reports on the map."];
  return [
    "No jams reported",
    flowing
      ? `Traffic is flowing at ${counted(flowing, "place")}.`
      : "Jams and incidents are listed here, the worst first.",
  ];
}
