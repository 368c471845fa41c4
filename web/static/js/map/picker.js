// Asks where something is. The operator clicks the map or picks a known place, and then confirms it.

import { $, fill, h } from "../dom.js";
import { iconButton } from "../icons.js";
import { placeSearch } from "./search.js";
import { fit, map, plainPin } from "./view.js";

const card = $("#picker");
let cancel = () => {};

/** Gives { name }, { lat, lon }, or null if the operator thought better of it. */
export function pickPlace(question, guess = "") {
  cancel();
  return new Promise((resolve) => {
    const opener = document.activeElement;
    const listening = new AbortController();
    const pin = plainPin();
    const confirm = h("button.primary", { hidden: true });
    const search = placeSearch("A known place", ({ name, lat, lon }) => {
      propose({ name }, [lat, lon]);
      fit([[lat, lon]]);
    });

    function propose(choice, point) {
      pin.setLatLng(point).addTo(map);
      search.clear();
      fill(confirm, choice.name ? `Use ${choice.name}` : "Use this point");
      Object.assign(confirm, { hidden: false, onclick: () => finish(choice) }).focus();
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
    fill(card, header, search.input, search.list, confirm).hidden = false;
    Object.assign(search.input, { value: guess }).focus();
    search.input.select();
    search.input.oninput();
  });
}
