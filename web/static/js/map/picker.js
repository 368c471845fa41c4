// Asks where something is. The operator clicks the map or picks a known place, and then confirms it.

import { get, latestOnly, telling } from "../api.js";
import { $, fill, h } from "../dom.js";
import { iconButton } from "../icons.js";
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
    const words = h("input", {
      type: "search",
      value: guess,
      placeholder: "A known place",
      "aria-label": "A known place",
    });
    const matches = h("ul");
    const confirm = h("button.primary", { hidden: true });
    const nextSignal = latestOnly();

    function propose(choice, point) {
      pin.setLatLng(point).addTo(map);
      fill(matches);
      fill(confirm, choice.name ? `Use ${choice.name}` : "Use this point");
      Object.assign(confirm, { hidden: false, onclick: () => finish(choice) }).focus();
    }

    function finish(choice) {
      cancel = () => {};
      listening.abort();
      nextSignal();
      pin.remove();
      map.off("click", clicked).getContainer().classList.remove("picking");
      card.hidden = true;
      opener?.focus();
      resolve(choice);
    }

    const clicked = ({ latlng }) => propose({ lat: latlng.lat, lon: latlng.wrap().lng }, latlng);
    const match = ({ name, kind, lat, lon }) =>
      h(
        "li",
        h("button", { onclick: () => (propose({ name }, [lat, lon]), fit([[lat, lon]])) }, name, h("span.muted", kind)),
      );
    words.oninput = telling(async () => {
      const signal = nextSignal();
      fill(matches, words.value.trim() && (await get("api/places", { q: words.value }, signal)).slice(0, 5).map(match));
    });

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
    fill(card, h("header", heading, iconButton("close", "Cancel", cancel)), words, matches, confirm).hidden = false;
    words.focus();
    words.select();
    words.oninput();
  });
}
