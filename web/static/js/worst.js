// The open incidents, the worst first, each with the last words said about it. Planned ones follow.

import { $, $$, explain, set, sync, write } from "./dom.js";
import { entryRow, onTheRoad, planned, versionOf } from "./entries.js";
import { enterIncident } from "./incident/actions.js";
import { withinReach } from "./reach.js";
import { chosenIncident, chosenPlace, link } from "./route.js";
import { onChange, state } from "./state.js";
import { counted, severity, worstFirst } from "./words.js";

export function startWorst() {
  const reach = withinReach($("#worst .scroll"));
  $("#enter").onclick = enterIncident;
  onChange((scene) => {
    const all = onTheRoad(scene);
    const bad = all.filter((entry) => severity(entry) >= 3).sort(worstFirst);
    const listed = [...bad, ...planned(scene).sort((a, b) => b.time - a.time)];
    sync($("#worst .rows"), reach(listed), { key: ({ key }) => key, version: versionOf, build: entryRow });
    const chosen = link({ place: chosenPlace(), incident: chosenIncident() });
    for (const node of $$("#worst .row")) set(node, { "aria-current": node.getAttribute("href") === chosen });
    for (const node of $$("[data-count=worst]")) write(node, String(bad.length || ""));
    explain($("#worst .empty"), !listed.length && whyEmpty(all.length));
    $("#enter").hidden = !state.about.may_change || !!state.past;
  });
}

function whyEmpty(flowing) {
  if (!state.about.region && !flowing) return ["No region", "Start roadpulse with --region to put reports on the map."];
  return [
    "No jams reported",
    flowing
      ? `Traffic is flowing at ${counted(flowing, "place")}.`
      : "Jams and incidents are listed here, the worst first.",
  ];
}
