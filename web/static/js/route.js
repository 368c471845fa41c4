// The view lives in the URL's fragment, so it can be bookmarked and shared, and Back works.

import { changed } from "./state.js";

export const route = () => new URLSearchParams(location.hash.slice(1));
export const view = () =>
  ["history", "unknown", "rules"].includes(route().get("view")) ? route().get("view") : "live";
export const chosenIncident = () => (view() === "live" ? route().get("incident") : null);
export const chosenPlace = () => (view() === "live" && !chosenIncident() ? route().get("place") : null);

/** The past time that the map is held at, in milliseconds, or null. */
export const heldAt = () => Date.parse(route().get("at")) || null;

/** A link to these parameters. One that is an array repeats, and one that is empty is left out. */
export function link(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return `#${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

/** A link to the present view, with these parameters changed. */
export function amended(changes) {
  const now = route();
  return link({ ...Object.fromEntries([...now.keys()].map((name) => [name, now.getAll(name)])), ...changes });
}

/** As `link`, at the time that the timeline is held at. */
export const linkKeepingTime = (parameters) => link({ ...parameters, at: route().get("at") });

/** Goes to a link. The chosen watch stays as it is, whatever the link says. */
export function go(to, { replace = false, watch = route().get("watch") } = {}) {
  const wanted = new URLSearchParams(to.slice(1));
  watch ? wanted.set("watch", watch) : wanted.delete("watch");
  const hash = `#${wanted}`;
  if (hash === (location.hash || "#")) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function onRoute(follow) {
  addEventListener("hashchange", follow);
  follow();
}

addEventListener("hashchange", changed);

// A link that names no time keeps the one that the timeline is held at, and every link keeps the watch.
addEventListener("click", (event) => {
  const hash = event.target.closest("a[href^='#']")?.hash;
  const wanted = new URLSearchParams(hash?.slice(1));
  const lacksTime = heldAt() && !wanted.has("at");
  if (hash === undefined || event.ctrlKey || event.metaKey) return;
  if (!lacksTime && wanted.get("watch") === route().get("watch")) return;
  event.preventDefault();
  if (lacksTime) wanted.set("at", route().get("at"));
  go(`#${wanted}`);
});
