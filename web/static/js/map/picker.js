// Asks where something is. The operator clicks the map or picks a known place, and then confirms it.

import { telling } from "../api.js";
import { $, fill, h } from "../dom.js";
import { highlighted } from "../highlight.js";
import { iconButton } from "../icons.js";
import { placeSearch } from "./search.js";
import { fit, map, plainPin } from "./view.js";

const card = $("#picker");
let cancel = () => {};

/**
 * Gives { name }, { lat, lon }, or null if the operator thought better of it. It shows the `post` that it is about.
 * The question stays open until `use` has taken a choice. `others` are further choices, by their words.
 */
export function pickPlace(question, { guess = "", post, use = () => {}, others = {} } = {}) {
  cancel();
  return new Promise((resolve) => {
    const opener = document.activeElement;
    const listening = new AbortController();
    const pin = plainPin();
    const confirm = h("button.primary", { hidden: true });
    const search = placeSearch("A known place", ({ name, lat, lon, hasNamesake }) => {
      propose(hasNamesake ? { lat, lon } : { name }, [lat, lon]);
      fit([[lat, lon]]);
    });

    const offer = (choice) =>
      telling(async ({ detail }) => {
        if (detail > 1) return;
        await use(choice);
        if (!listening.signal.aborted) finish(choice);
      });
    const further = Object.entries(others).map(([words, choice]) => h("button", { onclick: offer(choice) }, words));

    function propose(choice, point) {
      pin.setLatLng(point).addTo(map);
      search.clear();
      fill(confirm, choice.name ? `Use ${choice.name}` : "Use this point");
      Object.assign(confirm, { hidden: false, onclick: offer(choice) }).focus();
    }

    function finish(choice) {
      cancel = () => {};
      listening.abort();
      search.clear();
      pin.remove();
      map.off("click", clicked).getContainer().classList.remove("picking");
      card.hidden = true;
      opener?.focus();
      resolve(choice);
    }

    const clicked = ({ latlng }) => propose({ lat: latlng.lat, lon: latlng.wrap().lng }, latlng);
    search.input.addEventListener("input", () => ((confirm.hidden = true), pin.remove()));

    cancel = () => finish(null);
    map.on("click", clicked).getContainer().classList.add("picking");
    const onKey = (event) => {
      if (event.key === "Escape") cancel();
      else if (event.key === "Enter" && event.target === map.getContainer()) clicked({ latlng: map.getCenter() });
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey, { capture: true, signal: listening.signal });
    addEventListener("hashchange", cancel, { signal: listening.signal });
    const heading = h("div", h("h2", question), h("p.muted", "Click the map, or pick a known place."));
    const header = h("header", heading, iconButton("close", "Cancel", cancel));
    const about = post && h("p.about", { dir: "auto" }, highlighted(post));
    fill(card, header, about, search.input, search.list, confirm, further).hidden = false;
    Object.assign(search.input, { value: guess }).focus();
    search.input.select();
    search.input.oninput();
  });
}
