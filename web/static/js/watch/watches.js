// The stored watches, and which one the page is filtered by. That is `watch` in the URL's fragment.

import { get } from "../api.js";
import { go, route } from "../route.js";
import { changed, state } from "../state.js";

export let watches = null; // Until they have come.

export const chosenId = () => route().get("watch");
export const chosenWatch = () => watches?.find(({ id }) => id === chosenId());
export const choose = (id, options) => go(location.hash, { ...options, watch: id || null });

export async function loadWatches() {
  const isVisitor = state.about.public && !state.about.may_change;
  const found = isVisitor ? await linkedWatches() : (await get("api/watches")).watches;
  // One that has not changed stays the same object, so that what is known of it holds.
  watches = found.map((watch) => watches?.find((old) => JSON.stringify(old) === JSON.stringify(watch)) ?? watch);
  const linked = !isVisitor && watches.find(({ key }) => key === chosenId());
  if (linked) choose(linked.id, { replace: true });
  changed();
}

/** A visitor has only the watches whose links they have followed, and must ask for each by its key. */
async function linkedWatches() {
  const keys = new Set([...(watches ?? []).map(({ key }) => key), chosenId()].filter(Boolean));
  const gone = (error) => (error.status === 404 ? null : Promise.reject(error));
  const found = await Promise.all([...keys].map((key) => get(`api/watches/${encodeURIComponent(key)}`).catch(gone)));
  return found.filter(Boolean).map((watch) => ({ ...watch, id: watch.key }));
}
