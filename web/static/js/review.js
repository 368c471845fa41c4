// Asks which day, week or month to report on, and opens or saves the printable report.

import { get, latestOnly, reason, telling } from "./api.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { route } from "./route.js";
import { shown } from "./state.js";
import { isoDay } from "./time.js";
import { loadWatches, watches } from "./watch/watches.js";

const PERIODS = { day: "A day", week: "A week", month: "A month" };

export const reviewButton = () =>
  h("button.small", { type: "button", onclick: telling(chooseReview) }, icon("printer"), "Printable report");

async function chooseReview() {
  await loadWatches();
  const [nextSignal, error] = [latestOnly(), h("p.error", { role: "alert" })];
  const [open, save] = [h("button.primary", "Open"), h("button", { type: "button" }, "Download")];
  const option = (value, name, chosen) => h("option", { value, selected: value === chosen && "" }, name);
  const periods = Object.entries(PERIODS).map(([value, name]) => option(value, name, "week"));
  const areas = [{ id: "", name: "Everywhere" }, ...watches].map(({ id, name }) =>
    option(id, name, route().get("watch")),
  );
  const day = route().get("since") ?? isoDay(shown().clock);
  const form = h(
    "form",
    h("h2", "A printable report"),
    h("label", "Period", h("select", { name: "period" }, periods)),
    h("label", "That includes", h("input", { type: "date", name: "date", value: day, max: "9999-12-31" })),
    watches.length > 0 && h("label", "Where", h("select", { name: "watch" }, areas)),
    error,
    open,
    save,
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
  );
  const dialog = h("dialog.card", { "aria-label": "A printable report", onclose: () => dialog.remove() }, form);
  const address = () => `api/review?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;

  function follow(attributes) {
    h("a", { href: address(), ...attributes }).click();
    dialog.close();
  }

  /** A refusal is shown here, since a new tab or a saved file would have it as JSON. */
  async function check() {
    const signal = nextSignal();
    try {
      await get(address(), null, signal);
      open.disabled = save.disabled = false;
      fill(error);
    } catch (failure) {
      if (!signal.aborted) fill(error, reason(failure));
    }
  }

  let timer;
  function changed() {
    nextSignal();
    open.disabled = save.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(check, 200);
  }

  form.oninput = changed;
  form.onsubmit = (event) => (event.preventDefault(), follow({ target: "_blank" }));
  save.onclick = () => follow({ download: "" });
  document.body.appendChild(dialog).showModal();
  changed();
}
