// The names of the region's towns and roads: as many as fit, the best known first.

import { h } from "../dom.js";
import { colour } from "../theme.js";
import { around, claim } from "./room.js";
import { map } from "./view.js";

// By rank, the zoom from which a name is written.
const PLACES_FROM = [0, 8, 11, 13, 14.5, 15.5];
const ROADS_FROM = [11.5, 12, 13, 13.5, 14.5, 15.5];

export function drawNames(features) {
  const pane = map.createPane("names");
  pane.style.zIndex = 150;
  const canvas = pane.appendChild(h("canvas.leaflet-zoom-hide"));
  const pen = canvas.getContext("2d");
  const family = getComputedStyle(document.body).fontFamily;
  const byRank = features.filter(({ properties }) => properties.name).sort((a, b) => a.properties.rank - b.properties.rank);
  const places = byRank.filter(({ geometry }) => geometry.type === "Point");
  const roads = byRank.filter(({ properties }) => properties.kind === "road");

  function draw() {
    const size = map.getSize();
    const zoom = map.getZoom();
    const screen = L.bounds([0, 0], size);
    const taken = [];
    Object.assign(canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
    canvas.style.width = `${size.x}px`;
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3, strokeStyle: colour("land") });
    const [town, street] = [colour("town"), colour("street-name")];

    for (const { properties: { name, kind, rank }, geometry } of places) {
      const point = onScreen(geometry.coordinates);
      if (zoom < PLACES_FROM[rank] || !screen.contains(point)) continue;
      const settled = kind === "town" || kind === "suburb";
      pen.font = `${settled ? ["650 15px", "550 12.5px"][rank] ?? "500 11.5px" : "italic 11px"} ${family}`;
      pen.fillStyle = settled && rank <= 2 ? town : street;
      if (claim(taken, around(point, pen.measureText(name).width + 22, 30))) letter(name, point, 0);
    }
    pen.font = `10.5px ${family}`;
    pen.fillStyle = street;
    for (const { properties: { name, rank }, geometry } of roads) {
      if (zoom < ROADS_FROM[rank]) break;
      const width = pen.measureText(name).width;
      for (const [from, to] of straights(geometry.coordinates, width, screen)) {
        const along = (share) => from.add(to.subtract(from).multiplyBy(0.5 + (share * width) / from.distanceTo(to)));
        if (!claim(taken, ...[-0.5, -0.33, -0.17, 0, 0.17, 0.33, 0.5].map((share) => around(along(share), 16, 16)))) continue;
        letter(name, along(0), Math.atan((to.y - from.y) / (to.x - from.x)));
        break;
      }
    }
  }

  function letter(name, { x, y }, angle) {
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).translate(x, y).rotate((angle * 180) / Math.PI));
    pen.strokeText(name, 0, 0);
    pen.fillText(name, 0, 0);
  }

  map.on("moveend resize", draw);
  addEventListener("theme", draw);
  draw();
}

const onScreen = ([lon, lat]) => map.latLngToContainerPoint([lat, lon]);

/** The pieces of a road that are on the screen, and straight for long enough to carry its name. */
function* straights(lines, width, screen) {
  for (const line of lines) {
    const points = L.LineUtil.simplify(line.map(onScreen), 4);
    for (let at = 1; at < points.length; at++) {
      const piece = L.LineUtil.clipSegment(points[at - 1], points[at], screen);
      if (piece && piece[0].distanceTo(piece[1]) > width) yield piece;
    }
  }
}
