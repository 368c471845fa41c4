// Searching the stored reports. The URL's parameters are the API's.

import { get, latestOnly, reason, telling } from "./api.js";
import { busiest, heatMap } from "./charts.js";
import { $, $$, explain, fill, h } from "./dom.js";
import { chips, facetLists, isChosen } from "./facets.js";
import { icon } from "./icons.js";
import { postCard } from "./post.js";
import { amended, go, onRoute, route, view } from "./route.js";
import { counted } from "./words.js";

const PAGE = 30;
const KINDS = {
  "": ["Reports", "report"],
  planned: ["Planned", "planned event"],
  dismissed: ["Dismissed", "dismissed report"],
  other: ["Other posts", "other post"],
};

const sheet = $("#history");
const [total, chosen, heat, facets] = [h("h2", { "aria-live": "polite" }), h("p.actions"), h("div"), h("div")];
const [list, empty, more] = [h("ol.rows"), h("div.empty"), h("button", { hidden: true }, "Show more")];
const form = h(
  "form",
  { role: "search" },
  h(
    "label.words",
    icon("search"),
    h("input", { type: "search", name: "q", placeholder: "Search the reports", "aria-label": "Words" }),
  ),
  h(
    "select",
    { name: "kind", "aria-label": "Which posts" },
    Object.entries(KINDS).map(([value, [name]]) => h("option", { value }, name)),
  ),
  h("label", h("span", "From"), h("input", { type: "date", name: "since", max: "9999-12-31" })),
  h("label", h("span", "To"), h("input", { type: "date", name: "until", max: "9999-12-31" })),
);
const nextSignal = latestOnly();

export function startHistory() {
  const wide = matchMedia("(min-width: 760px)");
  const folding = h("details.facets.card", { open: wide.matches }, h("summary", "Filters"), facets);
  wide.onchange = () => (folding.open = wide.matches);
  fill(
    sheet,
    form,
    folding,
    h("div.overview.card", h("div.actions", total, chosen), heat),
    h("div.results.card", list, empty, more),
  );

  let timer;
  const submit = () => view() === "history" && go(amended(Object.fromEntries(new FormData(form))), { replace: true });
  form.oninput = () => (clearTimeout(timer), (timer = setTimeout(submit, 200)));
  form.onsubmit = (event) => (event.preventDefault(), submit());
  onRoute(() => {
    for (const input of form.elements) input.value = route().get(input.name) ?? "";
    search();
  });
  addEventListener("snapshot", () => list.firstChild && search());
}

const filters = () => [...route()].filter(([name]) => name !== "view");

async function search() {
  const signal = nextSignal();
  if (view() !== "history") return;
  sheet.ariaBusy = "true";
  try {
    const found = await get("api/reports", [...filters(), ["facets", true], ["limit", PAGE]], signal);
    fill(list);
    append(found, signal);
    summarize(found);
    explain(
      empty,
      !found.total &&
        (filters().length
          ? ["Nothing matches", "Try fewer words, or remove a filter."]
          : ["No reports yet", "Each report is kept, and can be found here."]),
    );
  } catch (error) {
    if (signal.aborted) return;
    for (const part of [list, total, heat, facets]) fill(part);
    fill(chosen, chips());
    more.hidden = true;
    explain(empty, ["The search failed", reason(error)]);
  }
  sheet.ariaBusy = "false";
}

function append({ reports, next }, signal) {
  list.append(...reports.map((post) => h("li", postCard(post, { dated: true }))));
  more.hidden = !next;
  more.onclick = telling(async () => {
    const last = list.lastChild;
    const page = await get("api/reports", [...filters(), ["cursor", next], ["limit", PAGE]], signal);
    if (last === list.lastChild) append(page, signal); // A second click asks for the same page.
  });
}

function summarize(found) {
  const { key } = document.activeElement.dataset;
  const isCell = (weekday, hour) => isChosen("weekday", weekday) && isChosen("hour", hour);
  const linkTo = (weekday, hour) => amended(isCell(weekday, hour) ? { weekday: null, hour: null } : { weekday, hour });
  fill(total, counted(found.total, (KINDS[route().get("kind")] ?? KINDS[""])[1]));
  fill(chosen, chips());
  fill(heat, heatMap(found.heat, { isChosen: isCell, linkTo }), h("p.muted", busiest(found.heat)));
  fill(
    facets,
    facetLists(found.facets, () => summarize(found)),
  );
  if (key)
    $$("[data-key]", sheet)
      .find((node) => node.dataset.key === key)
      ?.focus({ preventScroll: true });
}
