// The region's own land, water and roads.

import { get } from "../api.js";
import { colour } from "../theme.js";
import { drawNames } from "./names.js";
import { map } from "./view.js";

// By rank, from a motorway to a lane: its width at zoom 13, and the zoom from which it is drawn.
const WIDTHS = [3.6, 3.2, 2.6, 1.9, 1.2, 0.9];
const FROM_ZOOM = [0, 0, 9, 10.5, 12, 13];

export async function drawBasemap() {
  const { features } = await get("page/basemap");
  map.createPane("base").style.zIndex = 100;
  const renderer = L.canvas({ pane: "base", padding: 0.4 });
  const layers = [];

  function add(test, make, style) {
    const lines = features.filter(({ properties }) => test(properties)).flatMap(({ geometry }) => geometry.coordinates);
    if (!lines.length) return false;
    const layer = make(L.GeoJSON.coordsToLatLngs(lines, 1), { renderer, interactive: false, fillOpacity: 1 });
    return layers.push([layer.addTo(map), style]);
  }

  const coastal = add(
    ({ kind }) => kind === "land",
    L.polygon,
    (paint) => ({ stroke: false, fillColor: paint.land }),
  );
  map.getContainer().classList.toggle("coastal", !!coastal);
  add(
    ({ kind }) => kind === "water",
    L.polygon,
    (paint) => ({ stroke: false, fillColor: paint.water }),
  );
  add(
    ({ kind }) => kind === "river",
    L.polyline,
    (paint, scale) => ({ color: paint.water, weight: 4 * scale }),
  );
  for (const kerb of [true, false]) {
    for (const rank of [5, 4, 3, 2, 1, 0]) {
      add(
        (each) => each.kind === "road" && each.rank === rank,
        L.polyline,
        (paint, scale) => ({
          stroke: map.getZoom() >= FROM_ZOOM[rank],
          color: kerb ? paint.kerb : rank <= 2 ? paint.highway : paint.street,
          weight: WIDTHS[rank] * scale + (kerb ? 1.5 : 0),
        }),
      );
    }
  }

  function restyle() {
    const paint = Object.fromEntries(
      ["land", "water", "street", "highway", "kerb"].map((name) => [name, colour(name)]),
    );
    const scale = Math.max(0.35, 1.4 ** (map.getZoom() - 13));
    for (const [layer, style] of layers) layer.setStyle(style(paint, scale));
  }

  map.on("zoomend", restyle);
  addEventListener("theme", restyle);
  restyle();
  drawNames(features);
}
