// The Leaflet map, and moving it so that things land in the part that no panel covers.

import { $, h } from "../dom.js";
import { badge } from "../icons.js";

const TIMELINE = 70;
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;

export const map = L.map("map", {
  zoomControl: false,
  attributionControl: false,
  zoomSnap: 0.25,
  minZoom: 2,
  maxZoom: 18,
  zoomAnimation: !calm,
  center: [20, 0],
  zoom: 2,
});

function padding(wanted) {
  const [all, open] = [$("#map"), $("#stage")].map((node) => node.getBoundingClientRect());
  const margin = Math.min(wanted, (open.height - TIMELINE) / 5);
  return {
    paddingTopLeft: [open.left - all.left + margin, open.top - all.top + margin],
    paddingBottomRight: [all.right - open.right + margin, all.bottom - open.bottom + TIMELINE + margin],
  };
}

// The banner and a phone's keyboard change the map's size, and Leaflet hears only of the window's.
new ResizeObserver(() => map.invalidateSize({ pan: false })).observe($("#map"));

/** The part of the map that no panel covers, as a box in the layers' pixels. */
export function openPart() {
  const [all, open] = [$("#map"), $("#stage")].map((node) => node.getBoundingClientRect());
  const { x, y } = map.containerPointToLayerPoint([open.left - all.left, open.top - all.top]);
  return [x, y, x + open.width, y + open.height];
}

/** A marker for a point that has no condition to mark it. */
export function plainPin() {
  const icon = L.divIcon({ html: h("div.pin", badge("none", "pin")), className: "marker chosen", iconSize: [30, 30] });
  return L.marker([0, 0], { icon, keyboard: false, interactive: false });
}

export function fit(points, { margin = 40, maxZoom = 14, animate = !calm } = {}) {
  if (points.length) map.fitBounds(points, { ...padding(margin), maxZoom, animate });
}
