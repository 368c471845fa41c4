// The bar at the top, and which view and which list are showing.

import { $, $$, set, write } from "./dom.js";
import { icon } from "./icons.js";
import { chosenIncident, chosenPlace, onRoute, view } from "./route.js";
import { onChange, state } from "./state.js";
import { date, hour } from "./time.js";

export function startFrame() {
  const { region, invented, timezone } = state.about;
  write($("#region"), region?.name ?? "");
  $("#report-link").hidden = !state.about.takes_posts;
  $("#invented").hidden = !invented;
  $("#clock").title = `The desk's clock, in ${timezone}`;
  for (const node of $$("[data-icon]")) node.prepend(icon(node.dataset.icon));
  for (const button of $$("#tabs button")) button.onclick = () => showList(button.dataset.tab);
  showList("worst");
  $("#grip").onclick = ({ target }) => set(target, { "aria-pressed": target.ariaPressed === "false" });

  onRoute(() => {
    set($("#grip"), { "aria-pressed": false });
    set(document.body, { "data-view": view(), "data-place": chosenIncident() ?? chosenPlace() });
    for (const node of $$(".bar nav a")) set(node, { "aria-current": node.dataset.view === view() ? "page" : null });
  });
  onChange(({ clock }) => {
    const time = clock || (state.about.live && Date.now());
    write($("#clock b"), time ? hour(time) : "");
    write($("#clock span"), time ? date(time) : "");
  });
}

/** On a narrow screen, the three lists take turns. */
export function showList(name) {
  document.body.dataset.tab = name;
  for (const button of $$("#tabs button")) set(button, { "aria-pressed": button.dataset.tab === name });
}
