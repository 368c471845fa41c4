// Shares out the room on the map. The worst places have the first claim: a marker with no room shrinks, and a name
// takes whichever side is free.

import { set } from "../dom.js";
import { severity } from "../words.js";
import { makeWayFor } from "./names.js";
import { around, claim } from "./room.js";
import { map, openPart } from "./view.js";

const MOST_NAMED = 30;
let open;

const measure = () => (open = openPart());
map.on("moveend resize", measure);

export function arrange(spots) {
  const taken = [];
  const pins = spots.map(({ condition, marker }) => {
    const box = around(map.latLngToLayerPoint(marker.getLatLng()), condition.level && condition.incident ? 52 : 26, 24);
    return { condition, marker, box, crowded: !claim(taken, box) };
  });
  for (const { box, crowded } of pins) if (crowded) taken.push(box.map((edge, at) => edge + (at < 2 ? 6 : -6)));
  pins.forEach(({ condition, marker, box, crowded }, at) => {
    const named = at < MOST_NAMED && !crowded && (severity(condition) >= 3 || pins.length < MOST_NAMED / 2);
    const visible = named ? sides(box, condition.place).filter(([, label]) => isOpen(label)) : [];
    let side = visible.find(([, label]) => claim(taken, label));
    // The worst place is named even over a lesser marker.
    if (named && at === 0 && !side) taken.push((side = visible[0] ?? sides(box, condition.place)[2])[1]);
    set(marker.getElement(), { "data-side": side ? side[0] : "none", "data-crowded": crowded });
  });
  const bends = spots.flatMap(({ shape }) => shape.map((point) => around(map.latLngToLayerPoint(point), 8, 8)));
  makeWayFor([...taken, ...bends]);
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
