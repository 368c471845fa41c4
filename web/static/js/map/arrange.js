// Shares out the room on the map. The worst places have the first claim: a marker with no room shrinks, and a name
// takes whichever side is free.

import { set } from "../dom.js";
import { severity } from "../words.js";
import { makeWayFor } from "./names.js";
import { around, claim } from "./room.js";
import { map, openPart } from "./view.js";

const MOST_NAMED = 30;
const STEP = 30;
let open;

const measure = () => (open = openPart());
map.on("moveend resize", measure);

/** Entries at one place, such as a crash and its jam, stand in a row under one name. The worst is at the point itself. */
export function arrange(spots) {
  const taken = [];
  const rows = inRows(spots).map((row) => {
    const [{ entry, point }] = row;
    const box = around(point, entry.level && entry.incident ? 52 : 26, 24);
    box[0] -= (row.length - 1) * STEP;
    return { entry, row, box, crowded: !claim(taken, box) };
  });
  for (const { box, crowded } of rows) if (crowded) taken.push(box.map((edge, at) => edge + (at < 2 ? 6 : -6)));
  rows.forEach(({ entry, row, box, crowded }, at) => {
    const named = at < MOST_NAMED && !crowded && (severity(entry) >= 3 || rows.length < MOST_NAMED / 2);
    const visible = named ? sides(box, entry.place).filter(([, label]) => isOpen(label)) : [];
    let side = visible.find(([, label]) => claim(taken, label));
    // The worst place is named even over a lesser marker.
    if (named && at === 0 && !side) taken.push((side = visible[0] ?? sides(box, entry.place)[2])[1]);
    const bearer = side?.[0] === "left" ? row.length - 1 : 0;
    row.forEach(({ marker, point }, slot) =>
      set(marker.getElement(), {
        "--shift": `${row[0].point.x - point.x - slot * STEP * (crowded ? 0.62 : 1)}px ${row[0].point.y - point.y}px`,
        "data-side": side && slot === bearer ? side[0] : "none",
        "data-crowded": crowded,
      }),
    );
  });
  const bends = spots.flatMap(({ entry }) => entry.line.map((point) => around(map.latLngToLayerPoint(point), 8, 8)));
  makeWayFor([...taken, ...bends]);
}

function inRows(spots) {
  const rows = [];
  const byPlace = new Map();
  for (const spot of spots) {
    const point = map.latLngToLayerPoint(spot.marker.getLatLng());
    const row = byPlace.get(spot.entry.place);
    if (row && row[0].point.distanceTo(point) < STEP) row.push({ ...spot, point });
    else rows.push(byPlace.set(spot.entry.place, [{ ...spot, point }]).get(spot.entry.place));
  }
  return rows;
}

const isOpen = ([left, , right]) => left >= (open ?? measure())[0] && right <= open[2];

function sides([left, top, right, bottom], name) {
  const width = Math.min(190, name.length * 6.8 + 18);
  const middle = (left + right) / 2;
  return [
    ["right", [right + 1, top + 2, right + width, bottom - 2]],
    ["left", [left - width, top + 2, left - 1, bottom - 2]],
    ["above", [middle - width / 2, top - 24, middle + width / 2, top - 1]],
    ["below", [middle - width / 2, bottom + 1, middle + width / 2, bottom + 24]],
  ];
}
