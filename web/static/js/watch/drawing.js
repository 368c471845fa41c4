// Lets the user draw a route or an area, a click or a tap for each corner.

import { fill, h } from "../dom.js";
import { map } from "../map/view.js";

const HINTS = {
  LineString: "Click each turn of the route on the map.",
  Polygon: "Click each corner of the area on the map.",
};

/** Gives a GeoJSON geometry, or null. `controls` shows the buttons meanwhile, and `signal` cancels it. */
export function draw(type, controls, signal) {
  return new Promise((resolve) => {
    const points = [];
    const listening = new AbortController();
    const options = { className: `watched sketch ${type === "Polygon" ? "ground" : "line"}`, interactive: false };
    const sketch = (type === "Polygon" ? L.polygon : L.polyline)([], options).addTo(map);
    const dots = L.layerGroup().addTo(map);
    const button = (look, words, onclick) => h(`button${look}`, { type: "button", onclick }, words);
    const done = button(".primary", "Finish", () => finish(geometry()));
    const undo = button("", "Undo", () => (points.pop(), redraw()));

    function redraw() {
      sketch.setLatLngs(points);
      dots.clearLayers();
      for (const point of points)
        L.circleMarker(point, { radius: 5, className: "dot", interactive: false }).addTo(dots);
      done.disabled = points.length < (type === "Polygon" ? 3 : 2);
      undo.disabled = !points.length;
    }

    function geometry() {
      const line = L.GeoJSON.latLngsToCoords(points.map((point) => point.wrap()));
      return { type, coordinates: type === "Polygon" ? [[...line, line[0]]] : line };
    }

    function finish(shape) {
      listening.abort();
      for (const layer of [sketch, dots]) layer.remove();
      map.off("click", add).doubleClickZoom.enable();
      map.getContainer().classList.remove("picking", "drawing");
      fill(controls);
      resolve(shape);
    }

    const add = ({ latlng }) => (points.push(latlng), redraw());
    const onKey = (event) => {
      if (event.key === "Escape") finish(null);
      else if (event.key === "Enter" && event.target === map.getContainer()) add({ latlng: map.getCenter() });
      else return;
      event.preventDefault();
    };
    map.on("click", add).doubleClickZoom.disable();
    map.getContainer().classList.add("picking", "drawing");
    addEventListener("keydown", onKey, { capture: true, signal: listening.signal });
    signal.addEventListener("abort", () => finish(null), { signal: listening.signal });
    fill(
      controls,
      h("p", HINTS[type]),
      h(
        "p.actions",
        done,
        undo,
        button("", "Discard", () => finish(null)),
      ),
    );
    redraw();
  });
}
