// Line icons on a grid of 24, and the badges that show a level or an incident by shape as well as by colour.

import { h, set } from "./dom.js";
import { INCIDENTS, LEVELS } from "./words.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const BARS = ["M5.5 18.5v-3", "M12 18.5v-8", "M18.5 18.5v-13"];

const PATHS = {
  clear: "M5 12.5l5 5 9-10.5",
  standstill: "M4.5 12h15",
  accident: "M12 2.5l2.3 5.7 5.7-2.7-2.6 5.7 4.6 3.3-5.9.9.4 6.1-4.5-4.2-4.8 3.8.7-6-5.9-1.6 5-2.9-2.3-5.6 5.3 2.9z",
  breakdown: "M20.5 7.5a5.5 5.5 0 0 1-7.3 6L7 19.8A2 2 0 0 1 4.2 17l6.3-6.2a5.5 5.5 0 0 1 6-7.3L13.5 7l.7 2.8 2.8.7z",
  roadworks: "M3 20.5h18M6 20.5l4.7-17h2.6l4.7 17M9 10h6M7.6 15h8.8",
  flood:
    "M3 6.5q2.25-3 4.5 0t4.5 0 4.5 0 4.5 0M3 12q2.25-3 4.5 0t4.5 0 4.5 0 4.5 0M3 17.5q2.25-3 4.5 0t4.5 0 4.5 0 4.5 0",
  hazard: "M12 3l10 17H2zM12 10v3.5M12 16.7v.1",
  event: "M5.5 21.5V3.5h14l-3.5 5 3.5 5h-14",
  signal: "M9 2h6a2 2 0 0 1 2 2v16a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2M12 6.7v.6M12 11.7v.6M12 16.7v.6",
  closure: `${ring(12, 12, 9)}M5.7 5.7l12.6 12.6`,
  bell: "M4.5 17.5c1.5-1.5 2-3.5 2-8a5.5 5.5 0 0 1 11 0c0 4.5.5 6.5 2 8zM10.5 21h3",
  rising: "M3 17l6-6 4 4 8-8M15 7h6v6",
  falling: "M3 7l6 6 4-4 8 8M15 17h6v-6",
  steady: "M4 12h16M15 7l5 5-5 5",
  road: "M8 3L4 21M16 3l4 18M12 4v2.5M12 11v2.5M12 18v2.5",
  map: "M3 6.5L9 4l6 2.5L21 4v13.5L15 20l-6-2.5L3 20zM9 4v13.5M15 6.5V20",
  search: `${ring(10.5, 10.5, 7)}M16 16l5 5`,
  pin: `M12 21.5c-5-4.5-7.5-8-7.5-11.5a7.5 7.5 0 0 1 15 0c0 3.5-2.5 7-7.5 11.5${ring(12, 10, 2.5)}`,
  code: "M8 6.5L2.5 12 8 17.5M16 6.5l5.5 5.5-5.5 5.5",
  theme: "M20.5 14A8.7 8.7 0 1 1 10 3.5 7 7 0 0 0 20.5 14",
  keyboard:
    "M4 5.5h16a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2v-9a2 2 0 0 1 2-2M7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  frame: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6L6 18",
  external: "M10 5H5v14h14v-5M14 4h6v6M20 4l-9 9",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  printer: "M7 9V3.5h10V9M7 17H3.5V9h17v8H17M7 13.5h10v7H7z",
  pen: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  more: ring(5, 12, 0.7) + ring(12, 12, 0.7) + ring(19, 12, 0.7),
  eye: `M2 12q4-7 10-7t10 7q-4 7-10 7T2 12z${ring(12, 12, 2.7)}`,
  speech: "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-5 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM7.5 8.5h9M7.5 12.5h5",
  phone: "M8 2.5h8a2 2 0 0 1 2 2v15a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2v-15a2 2 0 0 1 2-2zM11 18h2",
  play: "M8 5l11 7-11 7z",
  pause: "M8.5 5.5v13M15.5 5.5v13",
};

export function svg(tag, attributes, ...children) {
  const node = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  node.append(...children);
  return node;
}

export function icon(name) {
  const bars = ["light", "moderate", "heavy"].indexOf(name) + 1;
  const paths = bars
    ? BARS.map((d, at) => svg("path", { d, "stroke-width": 4, class: at >= bars && "faint" }))
    : [
        svg("path", {
          d: Object.hasOwn(PATHS, name) ? PATHS[name] : PATHS.hazard,
          "stroke-width": name === "standstill" && 5,
        }),
      ];
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, ...paths);
}

export const badge = (colour, name, title) => h("span.badge", { "data-level": colour, title }, icon(name));
export const levelBadge = (level) => badge(level, level, LEVELS[level]);
export const incidentBadge = (incident) => badge("incident", incident, INCIDENTS[incident]);
export const mainBadge = ({ level, incident }) => (level ? levelBadge(level) : incidentBadge(incident));

export const iconButton = (name, label, onclick) =>
  h("button.plain", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
