// The posts behind conditions and alerts, by id. Most have come by the websocket, and the rest are fetched.

import { get } from "./api.js";
import { changedSoon, shown } from "./state.js";

const KEPT = 2000;
const AT_ONCE = 50;

const posts = new Map(); // null for one that is on its way, or that the store does not have.
const wanted = [];

/** The post if it is here. If not, it is fetched, and the page is drawn again. */
export function postById(id) {
  if (id != null && !posts.has(id)) {
    posts.set(id, null);
    if (wanted.push(id) === 1) queueMicrotask(fetchWanted);
  }
  return posts.get(id);
}

export function keepPosts(lines) {
  for (const line of lines) posts.set(line.id, line);
  for (const id of posts.keys()) {
    if (posts.size <= KEPT + 4 * shown().conditions.size) break;
    posts.delete(id);
  }
}

export const forgetPosts = () => posts.clear();

function fetchWanted() {
  while (wanted.length) {
    const ids = wanted.splice(0, AT_ONCE);
    get(
      "page/posts",
      ids.map((id) => ["id", id]),
    ).then(
      (lines) => (keepPosts(lines), changedSoon()),
      () => ids.forEach((id) => posts.delete(id)),
    );
  }
}
