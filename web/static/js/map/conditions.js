// Each place's condition on the map: a marker, with its stretch of road or the area that it may be in.

import { h, set } from "../dom.js";
import { postById } from "../evidence.js";
import { incidentBadge, levelBadge } from "../icons.js";
import { chosenPlace, go, link } from "../route.js";
import { changed, onChange } from "../state.js";
import { severity, summary, VAGUE, worstFirst } from "../words.js";
import { around, claim } from "./room.js";
import { map } from "./view.js";

const WIDEST_AREA = 4000; // A wider one would tint the whole city.
const MOST_NAMED = 30;
const drawn = new Map();

export const shapeOf = ({ place, posts }) =>
  (postById(posts.at(-1))?.locations.find(({ name }) => name === place)?.shape ?? []).map(([lon, lat]) => [lat, lon]);

export function startConditions() {
  map.on("zoomend", changed);
  onChange(({ conditions, clock }) => {
    for (const [place, { layers }] of drawn) {
      if (conditions.has(place)) continue;
      layers.remove();
      drawn.delete(place);
    }
    const chosen = chosenPlace();
    for (const condition of conditions.values()) {
      const { layers, marker } = update(condition);
      const fresh = freshness(condition, clock);
      layers.eachLayer((layer) => set(layer.getElement(), { "--fresh": fresh }));
      marker.getElement().classList.toggle("chosen", condition.place === chosen);
    }
    arrangeNames([...conditions.values()].sort(worstFirst));
  });
}

/** From 1 when it is reported down to 0.4 as it lapses. */
function freshness({ time, level, level_until, incident, incident_until }, clock) {
  const end = Math.max(level ? level_until : 0, incident ? incident_until : 0);
  return (1 - 0.6 * Math.max(0, (clock - time) / (end - time)) ** 1.5).toFixed(2);
}

function update(condition) {
  const shape = shapeOf(condition);
  const version = [condition.time, condition.lat, condition.lon, summary(condition), shape.length].join();
  const old = drawn.get(condition.place);
  if (old?.version === version) return old;
  const focused = old?.marker.getElement() === document.activeElement;
  old?.layers.remove();
  const fresh = { version, ...draw(condition, shape) };
  drawn.set(condition.place, fresh);
  if (focused) fresh.marker.getElement().focus({ preventScroll: true });
  return fresh;
}

function draw(condition, shape) {
  const { place, road, lat, lon, level, incident, precision_m } = condition;
  const vague = precision_m > VAGUE && (!shape.length || place === road);
  const pin = h("div.pin", level && levelBadge(level), incident && incidentBadge(incident), h("b.name", place));
  const marker = L.marker([lat, lon], {
    icon: L.divIcon({ html: pin, className: `marker new${vague ? " vague" : ""}`, iconSize: [30, 30] }),
    zIndexOffset: severity(condition) * 1000,
    autoPanOnFocus: false,
  });
  const layers = L.featureGroup([marker]);
  if (shape.length) {
    if (!vague) layers.addLayer(L.polyline(shape, { className: "casing" }));
    layers.addLayer(L.polyline(shape, { className: vague ? "stretch vague" : "stretch" }));
  } else if (vague) {
    layers.addLayer(L.circle([lat, lon], { radius: Math.min(precision_m, WIDEST_AREA), className: "area", interactive: false }));
  }
  layers.addTo(map).eachLayer((layer) => set(layer.getElement(), { "data-level": level ?? "incident" }));
  set(marker.getElement(), { "aria-label": `${place}: ${summary(condition)}${vague ? ", vague" : ""}` });
  layers.on("click keypress", ({ originalEvent: { key = "Enter" }, latlng = marker.getLatLng() }) => {
    if (map.getContainer().matches(".picking")) map.fire("click", { latlng });
    else if (key === "Enter") go(link({ place }));
  });
  return { layers, marker };
}

/** The worst places get their names first, on whichever side has room. */
function arrangeNames(conditions) {
  const pins = conditions.map(({ lat, lon, level, incident }) => around(map.latLngToLayerPoint([lat, lon]), level && incident ? 56 : 29, 26));
  const taken = [...pins];
  conditions.forEach((condition, at) => {
    const [left, top, right, bottom] = pins[at];
    const width = Math.min(190, condition.place.length * 6.8 + 16);
    const sides = { right: [right + 1, top + 3, right + width, bottom - 3], left: [left - width, top + 3, left - 1, bottom - 3] };
    const side = at < MOST_NAMED && severity(condition) >= 3 && Object.keys(sides).find((name) => claim(taken, sides[name]));
    set(drawn.get(condition.place).marker.getElement(), { "data-side": side || "none" });
  });
}
