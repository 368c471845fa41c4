// Each place's condition on the map: a marker, with its stretch of road or the area that it may be in.

import { h, set } from "../dom.js";
import { postById } from "../evidence.js";
import { incidentBadge, levelBadge } from "../icons.js";
import { chosenPlace, go, link } from "../route.js";
import { changed, onChange } from "../state.js";
import { MINUTE } from "../time.js";
import { severity, summary, VAGUE, worstFirst } from "../words.js";
import { makeWayFor } from "./names.js";
import { around, claim } from "./room.js";
import { map } from "./view.js";

const WIDEST_AREA = 4000; // A wider one would tint the whole city.
const MOST_NAMED = 30;
const drawn = new Map();

export const shapeOf = ({ place, posts }) =>
  (postById(posts.at(-1))?.locations.find(({ name }) => name === place)?.shape ?? []).map(([lon, lat]) => [lat, lon]);

export function startConditions() {
  map.on("zoomend", changed);
  let last;
  onChange((scene) => {
    const { conditions, clock } = scene;
    for (const [place, { layers }] of drawn) {
      if (conditions.has(place)) continue;
      layers.remove();
      drawn.delete(place);
    }
    const chosen = chosenPlace();
    const isNews = scene === last;
    last = scene;
    for (const condition of conditions.values()) {
      const { layers, marker } = update(condition, isNews && clock - condition.time < 5 * MINUTE);
      const fresh = freshness(condition, clock);
      layers.eachLayer((layer) => set(layer.getElement(), { "--fresh": fresh }));
      marker.getElement().classList.toggle("chosen", condition.place === chosen);
    }
    arrange([...conditions.values()].sort(worstFirst));
  });
}

/** From 1 when it is reported down to 0.4 as it lapses. */
function freshness({ time, level, level_until, incident, incident_until }, clock) {
  const end = Math.max(level ? level_until : 0, incident ? incident_until : 0);
  return (1 - 0.6 * Math.max(0, (clock - time) / (end - time)) ** 1.5).toFixed(2);
}

function update(condition, isNews) {
  const shape = shapeOf(condition);
  const version = [condition.time, condition.lat, condition.lon, summary(condition), shape.length].join();
  const old = drawn.get(condition.place);
  if (old?.version === version) return old;
  const focused = old?.marker.getElement() === document.activeElement;
  old?.layers.remove();
  const fresh = { version, ...draw(condition, shape) };
  drawn.set(condition.place, fresh);
  fresh.marker.getElement().classList.toggle("new", isNews);
  if (focused) fresh.marker.getElement().focus({ preventScroll: true });
  return fresh;
}

function draw(condition, shape) {
  const { place, road, lat, lon, level, incident, precision_m } = condition;
  const vague = precision_m > VAGUE && (!shape.length || place === road);
  const pin = h("div.pin", level && levelBadge(level), incident && incidentBadge(incident), h("b.name", place));
  const marker = L.marker([lat, lon], {
    icon: L.divIcon({ html: pin, className: vague ? "marker vague" : "marker", iconSize: [30, 30] }),
    zIndexOffset: severity(condition) * 1000,
    autoPanOnFocus: false,
  });
  const layers = L.featureGroup([marker]);
  if (shape.length) {
    if (!vague) layers.addLayer(L.polyline(shape, { className: "casing" }));
    layers.addLayer(L.polyline(shape, { className: vague ? "stretch vague" : "stretch" }));
  } else if (precision_m) {
    layers.addLayer(L.circle([lat, lon], { radius: Math.min(precision_m, WIDEST_AREA), className: vague ? "area vague" : "area", interactive: false }));
  }
  layers.addTo(map).eachLayer((layer) => set(layer.getElement(), { "data-level": level ?? "incident" }));
  set(marker.getElement(), { "aria-label": `${place}: ${summary(condition)}${vague ? ", vague" : ""}` });
  layers.on("click keypress", ({ originalEvent: { key = "Enter" }, latlng = marker.getLatLng() }) => {
    if (map.getContainer().matches(".picking")) map.fire("click", { latlng });
    else if (key === "Enter") go(link({ place }));
  });
  return { layers, marker };
}

/** The worst places have the first claim on room. A marker with none shrinks, and a name takes the side that is free. */
function arrange(conditions) {
  const taken = [];
  const pins = conditions.map((condition) => {
    const point = map.latLngToLayerPoint([condition.lat, condition.lon]);
    const box = around(point, condition.level && condition.incident ? 52 : 26, 24);
    return { condition, box, crowded: !claim(taken, box) };
  });
  for (const { box, crowded } of pins) if (crowded) taken.push(box.map((edge, at) => edge + (at < 2 ? 6 : -6)));
  pins.forEach(({ condition, box: [left, top, right, bottom], crowded }, at) => {
    const width = Math.min(190, condition.place.length * 6.8 + 18);
    const middle = (left + right) / 2;
    const sides = {
      right: [right + 1, top + 2, right + width, bottom - 2],
      left: [left - width, top + 2, left - 1, bottom - 2],
      below: [middle - width / 2, bottom + 1, middle + width / 2, bottom + 24],
    };
    const named = at < MOST_NAMED && !crowded && (severity(condition) >= 3 || conditions.length < MOST_NAMED / 2);
    const side = named && Object.keys(sides).find((name) => claim(taken, sides[name]));
    set(drawn.get(condition.place).marker.getElement(), { "data-side": side || "none", "data-crowded": crowded });
  });
  makeWayFor(taken);
}
