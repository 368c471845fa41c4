// The view lives in the URL's fragment, so it can be bookmarked and shared, and Back works.

import { changed } from "./state.js";

export const route = () => new URLSearchParams(location.hash.slice(1));
export const view = () => (["history", "unknown", "rules"].includes(route().get("view")) ? route().get("view") : "live");
export const chosenPlace = () => (view() === "live" ? route().get("place") : null);

/** A link to these parameters. One that is an array repeats, and one that is empty is left out. */
export function link(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `#${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

export function go(hash, { replace = false } = {}) {
  if (hash === (location.hash || "#")) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function onRoute(follow) {
  addEventListener("hashchange", follow);
  follow();
}

addEventListener("hashchange", changed);
