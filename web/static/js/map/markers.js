// Each entry on the map: a marker, with its stretch of road or the area that it may be in.

import { $, fill, h, set } from "../dom.js";
import { onTheRoad } from "../entries.js";
import { incidentBadge, levelBadge, svg } from "../icons.js";
import { chosenIncident, chosenPlace, go, linkKeepingTime } from "../route.js";
import { changed, onChange } from "../state.js";
import { LEVELS, severity, summary, VAGUE, worstFirst } from "../words.js";
import { arrange } from "./arrange.js";
import { map } from "./view.js";

const WIDEST_AREA = 4000; // A wider one would tint the whole city.
const MOST_RIPPLES = 4;
const drawn = new Map();

// Leaflet places a marker with a 3D transform, which costs the browser a layer for each.
const FlatMarker = L.Marker.extend({
  _setPos(point) {
    L.Marker.prototype._setPos.call(this, point);
    this.getElement().style.transform = `translate(${point.x}px, ${point.y}px)`;
  },
});

export function startMarkers() {
  document.body.append(
    svg("svg", { id: "glows", "aria-hidden": true }, ...[...Object.keys(LEVELS), "incident"].map(glow)),
  );
  map.on("moveend", changed);
  let last;
  onChange((scene) => {
    const entries = onTheRoad(scene).sort(worstFirst);
    const keys = new Set(entries.map(({ key }) => key));
    for (const [key, { layers }] of drawn) {
      if (keys.has(key)) continue;
      layers.remove();
      drawn.delete(key);
    }
    const [incident, place] = [chosenIncident(), chosenPlace()];
    const news = [];
    for (const entry of entries) {
      const spot = placed(entry);
      const [fresh, words] = [freshness(entry, scene.clock), `${entry.place}: ${summary(entry)}`];
      if (spot.time !== entry.time) news.push(spot);
      if (spot.words !== words) dress(spot, entry, words);
      if (spot.fresh !== fresh) spot.layers.eachLayer((layer) => set(layer.getElement(), { "--fresh": fresh }));
      Object.assign(spot, { time: entry.time, words, fresh });
      spot.marker.getElement().classList.toggle("chosen", entry.key === incident || entry.place === place);
    }
    if (scene === last && news.length <= MOST_RIPPLES) news.forEach(ripple);
    last = scene;
    arrange(entries.map((entry) => ({ entry, marker: drawn.get(entry.key).marker })));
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
function freshness({ time, until }, clock) {
  return Math.round(20 - 12 * Math.min(1, Math.max(0, (clock - time) / (until - time || 1))) ** 1.5) / 20;
}

/** An entry's layers, which are made again only if it has moved or changed its shape. */
function placed({ key, target, place, road, lat, lon, precision_m, line: shape }) {
  const old = drawn.get(key);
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
  layers.addTo(map).on("click keypress", ({ originalEvent, latlng = marker.getLatLng() }) => {
    if (map.getContainer().matches(".picking")) map.fire("click", { latlng });
    else if ((originalEvent.key ?? "Enter") === "Enter") go(linkKeepingTime(target));
  });
  return drawn.set(key, { version, vague, layers, marker, pin }).get(key);
}

function dress({ layers, marker, pin, vague }, entry, words) {
  const { place, level, incident } = entry;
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
  set(marker.setZIndexOffset(severity(entry) * 1000).getElement(), {
    "aria-label": vague ? `${words}, vague` : words,
  });
}

function ripple({ marker }) {
  $(".ripple", marker.getElement())?.remove();
  marker.getElement().prepend(h("i.ripple", { onanimationend: ({ target }) => target.remove() }));
}
