// What an operator can put right. The desk then sends every page a new snapshot.

import { send, telling } from "./api.js";
import { h } from "./dom.js";
import { pickPlace } from "./map/picker.js";
import { go, linkKeepingTime, view } from "./route.js";
import { toast } from "./toast.js";
import { byline } from "./words.js";

const dismiss = telling(async (id, dismissed) => {
  await send("POST", "api/reports/dismiss", { id, dismissed });
  toast(dismissed ? "The report is dismissed." : "The report counts again.", dismissed && (() => dismiss(id, false)));
});

/** Takes a post, or only its `author`. */
export const mute = telling(async (post, muted) => {
  await send("POST", "api/muted", { author: post.author, source: post.source, muted });
  toast(`${byline(post)} is ${muted ? "muted" : "heard again"}.`, muted && (() => mute(post, false)));
});

const move = telling(async (post) => {
  if (view() === "history") go(linkKeepingTime({}));
  const { id, places, moved, locations } = post;
  const use = (where) => send("POST", "api/reports/move", { id, ...where });
  if (!(await pickPlace("Where is this report about?", { guess: places[0]?.text, post, use }))) return;
  const [{ name, lat, lon } = {}] = locations;
  toast("The report is moved.", moved ? telling(() => use({ name, lat, lon })) : () => putBack(id));
});

const putBack = telling(async (id) => {
  await send("POST", "api/reports/move", { id, moved: false });
  toast("The report is back at its own places.");
});

export const acknowledge = telling((id, acknowledged) => send("POST", "api/alerts/acknowledge", { id, acknowledged }));

export function postActions(post) {
  const button = (words, onclick) => h("button.small", { onclick }, words);
  if (post.muted) return button("Unmute author", () => mute(post, false));
  return [
    post.report && button(post.dismissed ? "Restore" : "Dismiss", () => dismiss(post.id, !post.dismissed)),
    post.report && button("Move", () => move(post)),
    post.moved && button("Put back", () => putBack(post.id)),
    post.author && button("Mute author", () => mute(post, true)),
  ];
}
