// Makes or changes a watch: from roads and places, by drawing, or from a file.

import { latestOnly, reason, send, telling, upload } from "../api.js";
import { $, $$, fill, h, set } from "../dom.js";
import { icon, iconButton } from "../icons.js";
import { placeSearch } from "../map/search.js";
import { go, linkKeepingTime, view } from "../route.js";
import { changed, state } from "../state.js";
import { toast } from "../toast.js";
import { counted, distance } from "../words.js";
import { draw } from "./drawing.js";
import { drawOutline, showOutline } from "./outline.js";
import { choose, chosenId, loadWatches } from "./watches.js";
import { DAYS, SHAPES } from "./words.js";

const FIELDS = ["name", "roads", "places", "shapes", "distance_m", "hours", "days"];
const BLANK = { name: "", roads: [], places: [], shapes: [], distance_m: 300, hours: [], days: [] };
const DISTANCES = [100, 300, 500, 1000];
const MOST_BYTES = 10_000_000;

const panel = h("section.panel", { id: "watch-editor", "aria-label": "Watch", hidden: true });
const nextSignal = latestOnly();
const inputOf = (watch) => structuredClone(Object.fromEntries(FIELDS.map((name) => [name, watch[name]])));
const pathOf = ({ id }) => `api/watches/${encodeURIComponent(id)}`;
const button = (look, onclick, ...words) => h(`button${look}`, { type: "button", onclick }, words);
let editing = null;

export const isEditing = () => !panel.hidden;

function close() {
  editing?.abort();
  nextSignal();
  panel.hidden = true;
  changed();
}

addEventListener("hashchange", () => isEditing() && view() !== "live" && close());

/** Opens the editor on a stored watch, or on a new one. */
export function editWatch(watch = null) {
  close();
  go(linkKeepingTime({}));
  const { signal } = (editing = new AbortController());
  const draft = inputOf(watch ?? BLANK);
  const [parts, drawing, error] = [h("p.actions.parts"), h("div.drawing"), h("p.error", { role: "alert" })];
  const failing = (work) => (event) =>
    work(event).catch((fault) => fault.name === "AbortError" || fill(error, reason(fault)));

  const preview = failing(async (isShown) => {
    fill(error);
    fill(parts, chips(draft, preview));
    const isEmpty = !(draft.roads.length + draft.places.length + draft.shapes.length);
    const wanted = nextSignal();
    const outline = !isEmpty && (await send("POST", "page/outline", { ...draft, name: "Draft" }, wanted));
    drawOutline(outline);
    if (outline && isShown) showOutline(outline, state.about.region?.bounds);
  });

  const search = placeSearch("Add a road or a place", ({ name, kind }) => {
    const names = kind === "road" ? draft.roads : draft.places;
    if (!names.includes(name)) names.push(name);
    search.input.value = "";
    search.input.focus();
    preview(true);
  });

  const sketch = (type) => async () => {
    const shape = await draw(type, drawing, signal);
    if (shape) (draft.shapes.push(shape), preview(false));
  };

  const file = h("input", { type: "file", hidden: true, accept: ".gpx,.geojson,.json" });
  file.onchange = failing(async () => {
    const [chosen] = file.files;
    file.value = "";
    if (chosen.size > MOST_BYTES) return void fill(error, `A file may take ${MOST_BYTES / 1e6} MB at most.`);
    draft.shapes.push(...(await upload("page/shapes", chosen, signal)));
    name.value ||= chosen.name.replace(/\.\w+$/, "");
    await preview(true);
  });

  const name = h("input", { value: draft.name, required: true, maxlength: 80, placeholder: "School run" });
  const reach = h(
    "select",
    { onchange: () => ((draft.distance_m = +reach.value), preview(false)) },
    [...new Set([...DISTANCES, draft.distance_m])]
      .sort((a, b) => a - b)
      .map((value) => h("option", { value, selected: value === draft.distance_m }, distance(value))),
  );
  const [days, hours] = [dayButtons(draft.days), h("div.hours", draft.hours.map(hoursRow))];

  const save = failing(async (event) => {
    event.preventDefault();
    const given = {
      ...draft,
      name: name.value,
      days: $$("[aria-pressed=true]", days).map(({ value }) => value),
      hours: [...hours.children].map((row) =>
        $$("input", row)
          .map(({ value }) => value)
          .join("-"),
      ),
    };
    const saved = await (watch ? send("PUT", pathOf(watch), given) : send("POST", "api/watches", given));
    await loadWatches();
    close();
    choose(saved.id);
  });

  const form = h(
    "form",
    { onsubmit: save },
    h(
      "div.scroll",
      h("label.block", h("h3", "Name"), name),
      h(
        "div.block",
        h("h3", "Where"),
        parts,
        state.about.region && [search.input, search.list],
        h(
          "p.actions",
          button(".small", sketch("LineString"), "Draw a route"),
          button(".small", sketch("Polygon"), "Draw an area"),
          button(".small", () => file.click(), "GPX or GeoJSON"),
          file,
        ),
        h("label.actions", "Beside a route, look as far as", reach),
      ),
      h(
        "div.block",
        h("h3", "When"),
        days,
        hours,
        h(
          "p",
          button(".small", () => hours.append(hoursRow("07:00-09:30")), icon("plus"), "Add hours"),
        ),
        h("p.muted", `With none chosen, it always holds. Times are those of ${state.about.timezone}.`),
      ),
    ),
    h("footer", error, h("button.primary", "Save"), watch && button("", () => remove(watch), "Delete")),
  );
  const title = h("h2", watch ? "Change the watch" : "A new watch");
  $("#panels").append(fill(panel, h("header", title, iconButton("close", "Cancel", close)), drawing, form));
  panel.hidden = false;
  if (!watch) name.focus();
  preview(true);
}

/** A chip for each road and place, and for each kind of shape. A click takes it out. */
function chips(draft, onRemoved) {
  const chip = (words, field, isMeant) =>
    set(
      button(
        ".chip",
        () => ((draft[field] = draft[field].filter((each) => !isMeant(each))), onRemoved(false)),
        words,
        icon("close"),
      ),
      { title: "Take this out" },
    );
  const named = (field) => draft[field].map((name) => chip(name, field, (each) => each === name));
  const drawn = Object.entries(SHAPES).map(([type, word]) => {
    const { length } = draft.shapes.filter((shape) => shape.type === type);
    return length > 0 && chip(counted(length, word), "shapes", (shape) => shape.type === type);
  });
  return [named("roads"), named("places"), drawn];
}

function dayButtons(chosen) {
  const toggle = ({ target }) => set(target, { "aria-pressed": target.ariaPressed === "false" });
  const days = Object.entries(DAYS).map(([value, name]) =>
    set(button("", toggle, name), { value, "aria-pressed": chosen.includes(value) }),
  );
  return h("p.days", { role: "group", "aria-label": "Days" }, days);
}

function hoursRow(span) {
  const [from, to] = span.replace("24:00", "00:00").split("-");
  const time = (label, value) => h("input", { type: "time", required: true, "aria-label": label, value });
  const row = h(
    "p",
    time("From", from),
    "to",
    time("To", to),
    iconButton("close", "Take these hours out", () => row.remove()),
  );
  return row;
}

const remove = telling(async (watch) => {
  await send("DELETE", pathOf(watch));
  if (chosenId() === watch.id) choose(null);
  await loadWatches();
  close();
  const restore = async () => {
    // Its id comes from the name that it is first given, and notifications go by that.
    await send("POST", "api/watches", { ...inputOf(watch), name: watch.id, key: watch.key });
    await send("PUT", pathOf(watch), inputOf(watch));
    await loadWatches();
  };
  toast(`Deleted the watch ${watch.name}.`, telling(restore));
});
