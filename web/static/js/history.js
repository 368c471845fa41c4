// Searching the stored reports and incidents. But for `of`, which says which, the URL's parameters are the API's.

import { get, latestOnly, reason, telling } from "./api.js";
import { busiest, heatMap } from "./charts.js";
import { $, $$, explain, fill, h, set, sync } from "./dom.js";
import { entryOf, entryRow, versionOf } from "./entries.js";
import { chips, facetLists, isChosen } from "./facets.js";
import { icon } from "./icons.js";
import { postCard } from "./post.js";
import { reviewButton } from "./review.js";
import { amended, go, link, onRoute, route, view } from "./route.js";
import { onChange } from "./state.js";
import { counted } from "./words.js";

const PAGE = 30;
const MOST_KEPT = 3000; // Rows that are fetched again when a search is returned to.
const MOST_SEARCHES = 20;
const FORMATS = { csv: "CSV", geojson: "GeoJSON" };
const KINDS = {
  "": ["Reports", "report"],
  planned: ["Planned", "planned event"],
  dismissed: ["Dismissed", "dismissed report"],
  other: ["Other posts", "other post"],
};
const ROWS = {
  reports: { version: JSON.stringify, build: (post) => h("li", postCard(post, { dated: true })) },
  incidents: {
    version: (incident) => versionOf(entryOf(incident)),
    build: (incident) => entryRow(entryOf(incident), { dated: true }),
  },
};

const sheet = $("#history");
const [total, chosen, heat, facets] = [h("h2", { "aria-live": "polite" }), h("p.actions"), h("div"), h("div")];
const [list, empty, more] = [h("ol.rows"), h("div.empty"), h("button", { hidden: true }, "Show more")];
const subjects = h("p.segments", { role: "group", "aria-label": "What to search" });
const form = h(
  "form",
  { role: "search" },
  subjects,
  h(
    "label.words",
    icon("search"),
    h("input", { type: "search", name: "q", placeholder: "Search for words", "aria-label": "Words" }),
  ),
  h(
    "select",
    { name: "kind", "aria-label": "Which posts" },
    Object.entries(KINDS).map(([value, [name]]) => h("option", { value }, name)),
  ),
  h("label", h("span", "From"), h("input", { type: "date", name: "since", max: "9999-12-31" })),
  h("label", h("span", "To"), h("input", { type: "date", name: "until", max: "9999-12-31" })),
);
const downloads = h("p.actions.downloads", { role: "group", "aria-label": "Download" });
const nextSignal = latestOnly();
const searches = new Map(); // The latest ones, by query, so that Back finds each as it was left.
let listed = null;

export function startHistory() {
  const wide = matchMedia("(min-width: 760px)");
  const folding = h("details.facets.card", { open: wide.matches }, h("summary", "Filters"), facets);
  wide.onchange = () => (folding.open = wide.matches);
  fill(
    sheet,
    form,
    folding,
    h("div.overview.card", h("div.actions", total, chosen, downloads, reviewButton()), heat),
    h("div.results.card", list, empty, more),
  );

  let timer;
  // A date that is half typed has no value yet.
  const isTyped = () => ![...form.elements].some((input) => input.validity.badInput);
  const submit = () =>
    view() === "history" && isTyped() && go(amended(Object.fromEntries(new FormData(form))), { replace: true });
  form.oninput = () => (clearTimeout(timer), (timer = setTimeout(submit, 200)));
  form.onsubmit = (event) => (event.preventDefault(), submit());
  const notePosition = () => listed?.query === query() && view() === "history" && (listed.anchor = position());
  sheet.onscroll = notePosition;
  sheet.addEventListener("click", notePosition, { capture: true }); // A scroll is only told at the next frame.
  onRoute(() => {
    if (view() !== "history") return void nextSignal();
    for (const input of form.elements) {
      if (input.name && input.value !== (route().get(input.name) ?? "")) input.value = route().get(input.name) ?? "";
    }
    const shared = Object.fromEntries(
      ["view", "q", "since", "until", "place"].map((name) => [name, route().getAll(name)]),
    );
    const tab = (words, of) =>
      h("a", { href: link({ ...shared, of }), "aria-current": subject() === (of ?? "reports") }, words);
    fill(subjects, tab("Reports", null), tab("Incidents", "incidents"));
    form.elements.kind.hidden = subject() === "incidents";
    set($(".bar nav [data-view=history]"), { href: amended({ at: null }) });
    if (listed?.query === query()) returnTo(listed.anchor);
    search();
  });
  addEventListener("snapshot", () => view() === "history" && search());
  onChange(() => view() === "history" && listed?.subject === "incidents" && showRows()); // Their words come later.
}

const subject = () => (route().get("of") === "incidents" ? "incidents" : "reports");
const filters = () => [...route()].filter(([name]) => !["view", "at", "of"].includes(name));
const query = () => `${subject()}?${new URLSearchParams(filters())}`;
const keyOf = ({ source, id, created_at }) => [source, id, created_at].join();

/** Shows as many rows as this search showed before, and leaves the reader at the same one. */
async function search() {
  const signal = nextSignal();
  const before = searches.get(query());
  sheet.ariaBusy = "true";
  try {
    const found = await fetchRows(Math.max(PAGE, before?.rows.length ?? 0), [["facets", true]], signal);
    const { [subject()]: rows, total } = found;
    // Rows that have come since would push as many off the end.
    while (before && found.next && rows.length < Math.min(MOST_KEPT, before.rows.length + total - before.total)) {
      const page = await fetchRows(
        before.rows.length + total - before.total - rows.length,
        [["cursor", found.next]],
        signal,
      );
      rows.push(...page[subject()]);
      found.next = page.next;
    }
    listed = { ...before, query: query(), subject: subject(), signal, rows, total, next: found.next };
    searches.delete(listed.query);
    searches.set(listed.query, listed);
    if (searches.size > MOST_SEARCHES) searches.delete(searches.keys().next().value);
    showRows();
    summarize(found);
    returnTo(listed.anchor);
    explain(
      empty,
      !total &&
        (filters().length
          ? ["Nothing matches", "Try fewer words, or remove a filter."]
          : [`No ${subject()} yet`, "Each one is kept, and can be found here."]),
    );
  } catch (error) {
    if (signal.aborted) return;
    listed = null;
    sync(list, [], {});
    for (const part of [total, heat, facets, downloads]) fill(part);
    fill(chosen, chips());
    more.hidden = true;
    explain(empty, ["The search failed", reason(error)]);
  }
  sheet.ariaBusy = "false";
}

const fetchRows = (count, parameters, signal) =>
  get(`api/${subject()}`, [...filters(), ...parameters, ["limit", Math.min(count, 1000)]], signal);

function showRows() {
  const shown = listed;
  const row = ROWS[shown.subject];
  sync(list, shown.rows, {
    key: keyOf,
    version: row.version,
    build: (item) => set(row.build(item), { "data-row": keyOf(item) }),
  });
  more.hidden = !shown.next;
  more.onclick = telling(async () => {
    const cursor = shown.next;
    const page = await fetchRows(PAGE, [["cursor", cursor]], shown.signal);
    if (cursor !== shown.next) return; // A second click asked for the same page.
    Object.assign(shown, { rows: [...shown.rows, ...page[shown.subject]], next: page.next });
    showRows();
  });
}

/** Where the reader is: the rows in view with their distances from the top, and the scroll in case they all go. */
function position() {
  const offsets = [...list.children].map((row) => [row.dataset.row, row.getBoundingClientRect().top]);
  return { rows: offsets.filter(([, top]) => top >= 0 && top < innerHeight), scroll: sheet.scrollTop };
}

function returnTo(anchor) {
  if (!anchor) return;
  sheet.scrollTop = anchor.scroll;
  if (!anchor.scroll) return;
  for (const [key, top] of anchor.rows) {
    const row = [...list.children].find(({ dataset }) => dataset.row === key);
    if (row) return void (sheet.scrollTop += row.getBoundingClientRect().top - top);
  }
}

const download = ([format, name]) =>
  h(
    "a",
    { href: `api/${subject()}/export?${new URLSearchParams([...filters(), ["format", format]])}`, download: "" },
    icon("download"),
    name,
  );

function summarize(found) {
  const { key } = document.activeElement.dataset;
  const isCell = (weekday, hour) => isChosen("weekday", weekday) && isChosen("hour", hour);
  const linkTo = (weekday, hour) => amended(isCell(weekday, hour) ? { weekday: null, hour: null } : { weekday, hour });
  fill(total, counted(found.total, found.incidents ? "incident" : (KINDS[route().get("kind")] ?? KINDS[""])[1]));
  fill(chosen, chips());
  fill(downloads, found.total > 0 && Object.entries(FORMATS).map(download));
  fill(
    heat,
    found.heat && [
      heatMap(found.heat, { isChosen: isCell, linkTo }),
      h("p.muted", busiest(found.heat, route().getAll("weekday"))),
    ],
  );
  fill(
    facets,
    facetLists(found.facets, () => summarize(found)),
  );
  if (key)
    $$("[data-key]", sheet)
      .find((node) => node.dataset.key === key)
      ?.focus({ preventScroll: true });
}
