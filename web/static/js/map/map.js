// The map's layers and controls. The region's own map lies under the tiles, and shows wherever they fail.

import { $, fill, h } from "../dom.js";
import { incidentBadge, levelBadge } from "../icons.js";
import { onChange, shown, state } from "../state.js";
import { LEVELS } from "../words.js";
import { drawBasemap } from "./basemap.js";
import { startFinder } from "./finder.js";
import { startMarkers } from "./markers.js";
import { fit, map } from "./view.js";

export function startMap() {
  const { region, tiles, attribution } = state.about;
  const credits = new Set([region?.credit]);
  const credit = () => fill($("#credit"), linked([...credits].filter(Boolean).join(" · ")));
  credit();
  legend();

  const [west, south, east, north] = region?.bounds ?? [];
  const home = region
    ? [
        [south, west],
        [north, east],
      ]
    : [];
  const places = () => [...shown().conditions.values()].map(({ lat, lon }) => [lat, lon]);
  let placed = !!region;
  fit(home, { margin: -20, animate: false });
  onChange(({ conditions }) => {
    if (!placed && conditions.size) fit(places(), { maxZoom: 12 });
    placed ||= conditions.size > 0;
  });

  $("#zoom-in").onclick = () => map.zoomIn();
  $("#zoom-out").onclick = () => map.zoomOut();
  $("#zoom-all").onclick = () => fit(places().length ? places() : home);

  if (tiles) {
    L.tileLayer(tiles)
      .once("tileload", () => region?.credit.includes(attribution) || (credits.add(attribution), credit()))
      .addTo(map);
  }
  if (region) drawBasemap();
  startMarkers();
  startFinder();
}

/** OpenStreetMap's licence asks for a link to its copyright page. */
const linked = (credit) =>
  credit
    .split(/(OpenStreetMap)/)
    .map((words, at) =>
      at % 2 ? h("a", { href: "https://www.openstreetmap.org/copyright", target: "_blank" }, words) : words,
    );

function legend() {
  fill(
    $("#legend"),
    Object.entries(LEVELS).map(([level, name]) => h("li", levelBadge(level), name)),
    h("li", incidentBadge("hazard"), "Incident"),
    h("li", { title: "The post names only an area or a whole road" }, h("span.rough"), "Vague"),
  );
}
