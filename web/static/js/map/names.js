// The names of the region's towns and roads: as many as fit, the best known first.

import { h } from "../dom.js";
import { colour } from "../theme.js";
import { around, claim, isFree } from "./room.js";
import { map } from "./view.js";

// By rank, the zoom from which a name is written.
const PLACES_FROM = [0, 8, 11, 13, 14.5, 15.5];
const ROADS_FROM = [11.5, 12, 12.5, 13.5, 14.5, 15.5];

const canvas = map.createPane("names").appendChild(h("canvas.leaflet-zoom-hide"));
const pen = canvas.getContext("2d");
const family = getComputedStyle(document.body).fontFamily;
let labels = [];
let covered = [];
let inks;
let painted = 0;
let repainting = null;

export function drawNames(features) {
  const named = features
    .filter(({ properties }) => properties.name)
    .sort((a, b) => a.properties.rank - b.properties.rank);
  const places = named.filter(({ geometry }) => geometry.type === "Point");
  const roads = named.filter(({ properties }) => properties.kind === "road");

  function lay() {
    const size = map.getSize();
    const corner = map.containerPointToLayerPoint([0, 0]);
    const screen = L.bounds(corner, corner.add(size));
    Object.assign(canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
    canvas.style.width = `${size.x}px`;
    L.DomUtil.setPosition(canvas, corner);
    inks = { halo: colour("land"), strong: colour("town"), weak: colour("street-name") };
    const taken = [];
    labels = [...placeLabels(places, screen, taken), ...roadLabels(roads, screen, taken)];
    paint();
  }

  map.on("moveend resize", lay);
  addEventListener("theme", lay);
  lay();
}

/** Leaves out the names that these boxes would half hide. */
export function makeWayFor(boxes) {
  if (String(boxes) === String(covered)) return;
  covered = boxes;
  if (labels.length)
    repainting ??= setTimeout(() => ((repainting = null), paint()), painted + 2000 - performance.now());
}

function paint() {
  const corner = L.DomUtil.getPosition(canvas);
  painted = performance.now();
  pen.reset();
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 3,
    strokeStyle: inks.halo,
  });
  for (const { name, font, ink, point, degrees, boxes } of labels) {
    if (!isFree(covered, ...boxes)) continue;
    Object.assign(pen, { font, fillStyle: inks[ink] });
    pen.setTransform(
      new DOMMatrix()
        .scale(devicePixelRatio)
        .translate(point.x - corner.x, point.y - corner.y)
        .rotate(degrees),
    );
    pen.strokeText(name, 0, 0);
    pen.fillText(name, 0, 0);
  }
}

const projected = ([lon, lat]) => map.latLngToLayerPoint([lat, lon]);

function* placeLabels(places, screen, taken) {
  for (const {
    properties: { name, kind, rank },
    geometry,
  } of places) {
    const point = projected(geometry.coordinates);
    if (map.getZoom() < PLACES_FROM[rank] || !screen.contains(point)) continue;
    const settled = kind === "town" || kind === "suburb";
    const font =
      (pen.font = `${settled ? (["650 15px", "550 12.5px"][rank] ?? "500 11.5px") : "italic 11px"} ${family}`);
    const { width } = pen.measureText(name);
    if (!claim(taken, around(point, width + 22, 30))) continue;
    yield {
      name,
      font,
      ink: settled && rank <= 2 ? "strong" : "weak",
      point,
      degrees: 0,
      boxes: [around(point, width, 12)],
    };
  }
}

function* roadLabels(roads, screen, taken) {
  const font = (pen.font = `10.5px ${family}`);
  for (const {
    properties: { name, rank },
    geometry,
  } of roads) {
    if (map.getZoom() < ROADS_FROM[rank]) return;
    const { width } = pen.measureText(name);
    for (const [from, to] of straights(geometry.coordinates, width, screen)) {
      const along = (share) => from.add(to.subtract(from).multiplyBy(0.5 + (share * width) / from.distanceTo(to)));
      const boxes = [-3, -2, -1, 0, 1, 2, 3].map((step) => around(along(step / 6), 14, 14));
      if (!claim(taken, ...boxes)) continue;
      yield {
        name,
        font,
        ink: "weak",
        point: along(0),
        degrees: (Math.atan((to.y - from.y) / (to.x - from.x)) * 180) / Math.PI,
        boxes,
      };
      break;
    }
  }
}

/** The pieces of a road that are on the screen, and straight for long enough to carry its name. */
function* straights(lines, width, screen) {
  for (const line of lines) {
    const points = L.LineUtil.simplify(line.map(projected), 4);
    for (let at = 1; at < points.length; at++) {
      const piece = L.LineUtil.clipSegment(points[at - 1], points[at], screen);
      if (piece && piece[0].distanceTo(piece[1]) > width) yield piece;
    }
  }
}
