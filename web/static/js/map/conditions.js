// Each place's condition on the map: a marker, with its stretch of road or the area that it may be in.

import { $, fill, h, set } from "../dom.js";
import { postById } from "../evidence.js";
import { incidentBadge, levelBadge, svg } from "../icons.js";
import { amended, chosenPlace, go } from "../route.js";
import { changed, onChange } from "../state.js";
import { LEVELS, severity, summary, VAGUE, worstFirst } from "../words.js";
import { arrange } from "./arrange.js";
import { map } from "./view.js";

const WIDEST_AREA = 4000; // A wider one would tint the whole city.
const MOST_RIPPLES = 4;
const drawn = new Map();

export const shapeOf = ({ place, posts }) =>
  (postById(posts.at(-1))?.locations.find(({ name }) => name === place)?.shape ?? []).map(([lon, lat]) => [lat, lon]);

// Leaflet places a marker with a 3D transform, which costs the browser a layer for each.
const FlatMarker = L.Marker.extend({
  _setPos(point) {
    L.Marker.prototype._setPos.call(this, point);
    this.getElement().style.transform = `translate(${point.x}px, ${point.y}px)`;
  },
});

export function startConditions() {
  document.body.append(
    svg("svg", { id: "glows", "aria-hidden": true }, ...[...Object.keys(LEVELS), "incident"].map(glow)),
  );
  map.on("moveend", changed);
  let last;
  onChange((scene) => {
    const { conditions, clock } = scene;
    for (const [place, { layers }] of drawn) {
      if (conditions.has(place)) continue;
      layers.remove();
      drawn.delete(place);
    }
    const chosen = chosenPlace();
    const news = [];
    for (const condition of conditions.values()) {
      const spot = placed(condition);
      const fresh = freshness(condition, clock);
      if (spot.time !== condition.time) news.push(spot);
      if (spot.summary !== summary(condition)) dress(spot, condition);
      if (spot.fresh !== fresh) spot.layers.eachLayer((layer) => set(layer.getElement(), { "--fresh": fresh }));
      Object.assign(spot, { time: condition.time, summary: summary(condition), fresh });
      spot.marker.getElement().classList.toggle("chosen", condition.place === chosen);
    }
    if (scene === last && news.length <= MOST_RIPPLES) news.forEach(ripple);
    last = scene;
    arrange(
      [...conditions.values()].sort(worstFirst).map((condition) => ({ condition, ...drawn.get(condition.place) })),
    );
  });
}

/** A fill that thins out towards the limit of a location's precision. */
function glow(level) {
  const stops = [
    [0, 0.42],
    [0.55, 0.2],
    [1, 0.03],
  ].map(([offset, opacity]) => svg("stop", { offset, "stop-opacity": opacity }));
  return svg("radialGradient", { id: `glow-${level}`, "data-level": level }, ...stops);
}

/** From 1 when it is reported down to 0.4 as it lapses. */
function freshness({ time, level, level_until, incident, incident_until }, clock) {
  const end = Math.max(level ? level_until : 0, incident ? incident_until : 0);
  return Math.round(20 - 12 * Math.max(0, (clock - time) / (end - time)) ** 1.5) / 20;
}

/** The place's layers, which are made again only if it has moved or changed its shape. */
function placed(condition) {
  const { place, road, lat, lon, precision_m } = condition;
  const old = drawn.get(place);
  const shape = postById(condition.posts.at(-1)) ? shapeOf(condition) : (old?.shape ?? []);
  const version = [lat, lon, precision_m, shape.length].join();
  if (old?.version === version) return old;
  old?.layers.remove();

  const vague = precision_m > VAGUE && (!shape.length || place === road);
  const style = (name) => ({ className: vague ? `${name} vague` : name });
  const pin = h("div.pin");
  const marker = new FlatMarker([lat, lon], {
    icon: L.divIcon({ html: pin, iconSize: [30, 30], ...style("marker") }),
    autoPanOnFocus: false,
  });
  const layers = L.featureGroup([marker]);
  if (shape.length && !vague) layers.addLayer(L.polyline(shape, style("casing")));
  if (shape.length) layers.addLayer(L.polyline(shape, style("stretch")));
  else if (precision_m)
    layers.addLayer(
      L.circle([lat, lon], { radius: Math.min(precision_m, WIDEST_AREA), interactive: false, ...style("area") }),
    );
  layers.addTo(map).on("click keypress", ({ originalEvent: { key = "Enter" }, latlng = marker.getLatLng() }) => {
    if (map.getContainer().matches(".picking")) map.fire("click", { latlng });
    else if (key === "Enter") go(amended({ view: null, place }));
  });
  return drawn.set(place, { version, shape, vague, layers, marker, pin }).get(place);
}

function dress({ layers, marker, pin, vague }, condition) {
  const { place, level, incident } = condition;
  const kind = level && incident ? "both" : level ? "level" : "incident";
  fill(
    set(pin, { "data-kind": kind }),
    level && levelBadge(level),
    incident && incidentBadge(incident),
    h("b.name", place),
  );
  layers.eachLayer((layer) => {
    if (layer instanceof L.Circle) layer.setStyle({ fillColor: `url(#glow-${level ?? "incident"})` });
    set(layer.getElement(), { "data-level": level ?? "incident" });
  });
  set(marker.setZIndexOffset(severity(condition) * 1000).getElement(), {
    "aria-label": `${place}: ${summary(condition)}${vague ? ", vague" : ""}`,
  });
}

function ripple({ marker }) {
  $(".ripple", marker.getElement())?.remove();
  marker.getElement().prepend(h("i.ripple", { onanimationend: ({ target }) => target.remove() }));
}
