// The stored watches, and which one the page is filtered by. That is `watch` in the URL's fragment.

import { get } from "../api.js";
import { go, route } from "../route.js";
import { changed } from "../state.js";

export let watches = null; // Until they have come.

export const chosenId = () => route().get("watch");
export const chosenWatch = () => watches?.find(({ id }) => id === chosenId());
export const choose = (id, options) => go(location.hash, { ...options, watch: id || null });

export async function loadWatches() {
  const found = (await get("api/watches")).watches;
  // One that has not changed stays the same object, so that what is known of it holds.
  watches = found.map((watch) => watches?.find((old) => JSON.stringify(old) === JSON.stringify(watch)) ?? watch);
  changed();
}
