// What an operator can put right. The desk then sends every page a new snapshot.

import { send, telling } from "./api.js";
import { h } from "./dom.js";
import { pickPlace } from "./map/picker.js";
import { go, linkKeepingTime, view } from "./route.js";
import { toast } from "./toast.js";
import { byline, handle } from "./words.js";

const dismiss = telling(async (id, dismissed) => {
  await send("POST", "api/reports/dismiss", { id, dismissed });
  toast(dismissed ? "The report is dismissed." : "The report counts again.", dismissed && (() => dismiss(id, false)));
});

export const mute = telling(async (author, muted, name = handle(author)) => {
  await send("POST", "api/muted", { author, muted });
  toast(`${name} is ${muted ? "muted" : "heard again"}.`, muted && (() => mute(author, false, name)));
});

const move = telling(async ({ id, places }) => {
  if (view() === "history") go(linkKeepingTime({}));
  const where = await pickPlace("Where is this report about?", places[0]?.text);
  if (!where) return;
  await send("POST", "api/reports/move", { id, ...where });
  toast("The report is moved.");
});

export const acknowledge = telling((id, acknowledged) => send("POST", "api/alerts/acknowledge", { id, acknowledged }));

export function postActions(post) {
  const button = (words, onclick) => h("button.small", { onclick }, words);
  if (post.muted) return button("Unmute author", () => mute(post.author, false, byline(post)));
  return [
    post.report && button(post.dismissed ? "Restore" : "Dismiss", () => dismiss(post.id, !post.dismissed)),
    post.report && button("Move", () => move(post)),
    post.author && button("Mute author", () => mute(post.author, true, byline(post))),
  ];
}
