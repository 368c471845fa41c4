// Draws the ground that a watch covers, under the incidents.

import { fit, map } from "../map/view.js";

const style = (className) => ({ pane: "watch", className: `watched ${className}`, interactive: false });
const flipped = (points, depth = 0) => L.GeoJSON.coordsToLatLngs(points, depth);
const layers = L.featureGroup();

map.createPane("watch").style.zIndex = 350;

/** Shows a watch, or with none nothing. */
export function drawOutline(watch) {
  layers.clearLayers().addTo(map);
  if (!watch) return;
  for (const line of watch.road_lines) layers.addLayer(L.polyline(flipped(line), style("line")));
  for (const { lat, lon, radius_m } of watch.circles)
    layers.addLayer(L.circle([lat, lon], { radius: radius_m, ...style("ground") }));
  for (const { type, coordinates } of watch.shapes) {
    if (type === "LineString") layers.addLayer(L.polyline(flipped(coordinates), style("line")));
    else if (type === "Polygon") layers.addLayer(L.polygon(flipped(coordinates, 1), style("ground")));
    else layers.addLayer(L.circle(flipped([coordinates])[0], { radius: watch.distance_m, ...style("ground") }));
  }
}

/** Moves the map to the outline. Of a road that runs far out of town, it shows the part that is in `home`. */
export function showOutline(watch, home) {
  const all = layers.getBounds();
  if (!all.isValid()) return;
  const town = home && L.latLngBounds(flipped([home.slice(0, 2), home.slice(2)]));
  const inTown = flipped(watch.road_lines.flat()).filter((point) => town?.contains(point));
  const isRoadsAlone = !watch.circles.length && !watch.shapes.length;
  const rest = layers.getLayers().slice(inTown.length || isRoadsAlone ? watch.road_lines.length : 0);
  const points = [...inTown, ...rest.flatMap((layer) => corners(layer.getBounds()))];
  fit(points.length > 1 ? points : corners(all));
}

const corners = (bounds) => [bounds.getSouthWest(), bounds.getNorthEast()];
