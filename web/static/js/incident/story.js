// An incident's story: its posts, its alerts, what operators did, and its end, in the order of their times.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { postCard } from "../post.js";
import { link } from "../route.js";
import { stamp } from "../time.js";
import { undo } from "./actions.js";

const DONE = { enter: "Entered by hand", confirm: "Confirmed", close: "Closed", reopen: "Reopened" };
const ENDS = {
  cleared: "It cleared.",
  expired: "Nothing more was heard, so it expired.",
  withdrawn: "It was withdrawn, since no report bears it out.",
  merged: "It was merged into another incident.",
};

/** Rows for `sync`. Those after `clock`, the time that the map is held at, are dimmed. */
export function steps({ id, reports, alerts, actions, status, ended }, clock) {
  const step = (key, time, thing, ...content) => {
    const later = !!clock && Date.parse(time) > clock;
    const build = () =>
      h(
        "li",
        { "data-later": later },
        content.map((make) => make()),
      );
    return { key, time: Date.parse(time), version: JSON.stringify([thing, later]), build };
  };
  const note = (kind, picture, time, ...words) =>
    h(`p.step.${kind}`, icon(picture), h("span", words), stamp(time, "short"));
  const alertNote = ({ time, message, withdrawn }) =>
    note("alerted", "bell", time, withdrawn ? [h("s", message), " ", h("span.tag.warning", "Withdrawn")] : message);

  return [
    ...reports.map((post) =>
      step(
        `post ${post.id}`,
        post.created_at,
        post,
        () => tickBox(post),
        () => postCard(post),
      ),
    ),
    ...actions.map((done) =>
      step(`action ${done.id}`, done.time, done, () => note("acted", "pen", done.time, ...actionWords(done, id))),
    ),
    ...alerts.map((alert) => step(`alert ${alert.id}`, alert.time, alert, () => alertNote(alert))),
    ...(ended ? [step("end", ended, [status, ended], () => note("ended", "clear", ended, ENDS[status]))] : []),
  ].sort((a, b) => a.time - b.time);
}

/** It shows only while an operator chooses the posts to split off. */
const tickBox = ({ id, dismissed }) =>
  !dismissed && h("input.tick", { type: "checkbox", value: id, "aria-label": "Split this post off" });

function actionWords({ id, kind, note, incident, other, undone }, here) {
  const another = h("a", { href: link({ incident: incident === here ? other : incident }) }, "another incident");
  const words = {
    note: [h("bdi", note)],
    merge: incident === here ? ["Merged into ", another] : ["Joined by ", another],
    split: incident === here ? ["Posts were split off into ", another] : ["Split off from ", another],
  }[kind] ?? [DONE[kind]];
  if (undone) return [h("s", words)];
  return [words, " ", h("button.small", { onclick: () => undo(id) }, kind === "note" ? "Remove" : "Undo")];
}
