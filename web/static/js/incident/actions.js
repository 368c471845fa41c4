// What an operator can do to an incident. Each can be undone, from its toast or from the incident's story.

import { reason, send, telling } from "../api.js";
import { $, $$, fill, h, set } from "../dom.js";
import { entryOf, what } from "../entries.js";
import { mainBadge } from "../icons.js";
import { pickPlace } from "../map/picker.js";
import { map } from "../map/view.js";
import { go, link } from "../route.js";
import { state } from "../state.js";
import { toast } from "../toast.js";
import { DIRECTIONS, distance, INCIDENTS, LEVELS } from "../words.js";

const MOST_NEIGHBOURS = 6;

export const undo = telling(async (id) => {
  const { kind, incident } = await send("POST", `api/actions/${id}/undo`);
  toast("That is undone.");
  if (kind === "merge" || kind === "split") go(link({ incident }), { replace: true });
});

async function act(path, words, body) {
  const action = await send("POST", `api/incidents${path}`, body);
  toast(words, () => undo(action.id));
  return action;
}

/** The buttons under an incident. `story` is its list of posts, which has the tick boxes for a split. */
export function actionBar(story) {
  const [buttons, choice] = [h("p.actions"), h("div.choice")];
  const note = h("input", { name: "note", placeholder: "Add a note", "aria-label": "Add a note", maxlength: 2000 });
  const form = h("form", note, h("button", "Add"));
  const node = h("div.block.operate", buttons, choice, form);
  let shown = null;
  let offered;

  // The second click of a double click would land on whichever button has taken the first one's place.
  const button = (words, handle) =>
    h("button.small", { onclick: telling(({ detail }) => detail > 1 || handle()) }, words);
  const change = (kind, words) => () => act(`/${shown.id}/${kind}`, words);

  function ask(...content) {
    fill(
      choice,
      content.length > 0 && [
        content,
        h(
          "p.actions",
          button("Cancel", () => ask()),
        ),
      ],
    );
    set(story, { "data-splitting": false });
  }

  function chooseMerge() {
    const merge = (into) =>
      telling(async () => {
        await act(`/${shown.id}/merge`, "The incidents are merged.", { into });
        go(link({ incident: into }), { replace: true });
      });
    const row = ({ entry, metres }) =>
      h(
        "li",
        h(
          "button",
          { onclick: merge(entry.id) },
          mainBadge(entry),
          h("span", entry.place),
          h("span.muted", `${what(entry)}, ${distance(metres)}`),
        ),
      );
    const near = neighbours(shown);
    ask(
      h("p.muted", near.length ? "Which one is this part of?" : "No other open incident is of its kind."),
      h("ul.matches", near.map(row)),
    );
  }

  function chooseSplit() {
    const split = async () => {
      const posts = $$(".tick:checked", story).map(({ value }) => value);
      const { other } = await act(`/${shown.id}/split`, "They are an incident of their own now.", { posts });
      go(link({ incident: other }));
    };
    ask(h("p.muted", "Tick the posts that are about something else."));
    $(".actions", choice).prepend(button("Split them off", split));
    set(story, { "data-splitting": true });
  }

  form.onsubmit = telling(async (event) => {
    event.preventDefault();
    const text = note.value.trim();
    if (!text) return;
    note.value = "";
    await act(`/${shown.id}/note`, "The note is added.", { note: text }).catch((error) => {
      note.value ||= text;
      throw error;
    });
  });

  /** Offers what can be done to this incident, or nothing for null. A half-typed note outlasts news. */
  function show(incident) {
    if (incident?.id !== shown?.id) (ask(), (note.value = ""));
    shown = incident;
    node.hidden = !incident;
    const { status, ended, posts = [] } = incident ?? {};
    const hasPosts = !["withdrawn", "merged"].includes(status);
    const wanted = [
      ["planned", "unconfirmed"].includes(status) && ["Confirm", change("confirm", "The incident is confirmed.")],
      !ended && ["Close it", change("close", "The incident is closed.")],
      ended && hasPosts && ["Reopen", change("reopen", "The incident is open again.")],
      hasPosts && ["Merge", chooseMerge],
      hasPosts && posts.length > 1 && ["Split", chooseSplit],
    ].filter(Boolean);
    if (offered === (offered = wanted.map(([words]) => words).join())) return;
    const hadFocus = buttons.contains(document.activeElement);
    fill(
      buttons,
      wanted.map(([words, handle]) => button(words, handle)),
    );
    if (hadFocus) buttons.firstChild?.focus();
  }

  return { node, show };
}

/** The open incidents that one could be merged into, the nearest first. A jam merges only with a jam. */
const neighbours = ({ id, type, lat, lon }) =>
  [...state.present.incidents.values()]
    .filter((other) => other.id !== id && (other.type === "jam") === (type === "jam"))
    .map((other) => ({ entry: entryOf(other), metres: map.distance([lat, lon], [other.lat, other.lon]) }))
    .sort((a, b) => a.metres - b.metres)
    .slice(0, MOST_NEIGHBOURS);

/** Asks where and what, for an incident that the desk has heard of in some other way. */
export async function enterIncident() {
  const where = await pickPlace("Where is the incident?");
  if (!where) return;
  const options = (words) => Object.entries(words).map(([value, name]) => h("option", { value }, name));
  const jams = { moderate: "Slow traffic", heavy: "Heavy traffic", standstill: "Standstill" };
  const error = h("p.error", { role: "alert" });
  const form = h(
    "form",
    h("h2", where.name ? `An incident at ${where.name}` : "An incident at that point"),
    h("label", "What", h("select", { name: "what" }, options(INCIDENTS), options(jams))),
    h("label", "Direction", h("select", { name: "direction" }, options({ "": "not known", ...DIRECTIONS }))),
    h(
      "label",
      "What is known",
      h("input", { name: "text", maxlength: 2000, placeholder: "Optional. Viewers can read it." }),
    ),
    h("label.tick", h("input", { type: "checkbox", name: "planned" }), "It is planned, and has not begun"),
    error,
    h("button.primary", "Enter it"),
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
  );
  const dialog = document.body.appendChild(
    h("dialog.card", { "aria-label": "Enter an incident", onclose: () => dialog.remove() }, form),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const { what, direction, text, planned } = Object.fromEntries(new FormData(form));
    const kind = what in LEVELS ? { type: "jam", level: what } : { type: what };
    event.submitter.disabled = true;
    try {
      const body = { ...where, ...kind, direction: direction || null, text, planned: !!planned };
      const { incident } = await act("", "The incident is entered.", body);
      dialog.close();
      go(link({ incident }));
    } catch (failure) {
      fill(error, reason(failure));
      event.submitter.disabled = false;
    }
  };
  dialog.showModal();
}
