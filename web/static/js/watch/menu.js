// Choosing a watch, on the map and in the history.

import { telling } from "../api.js";
import { openBulletin } from "../bulletin.js";
import { $, fill, h, set, sync, write } from "../dom.js";
import { icon, iconButton } from "../icons.js";
import { onChange, state } from "../state.js";
import { toast } from "../toast.js";
import { editWatch, isEditing } from "./editor.js";
import { startFilter } from "./filter.js";
import { drawOutline, showOutline } from "./outline.js";
import { choose, chosenId, chosenWatch, loadWatches, watches } from "./watches.js";
import { wayLink, when, where } from "./words.js";

const EVERYWHERE = { id: "", name: "Everywhere" };

const [label, list] = [h("bdi"), h("ul")];
const menu = h("section.card", { id: "watches", popover: "auto", "aria-label": "Watches" });
const closing = (work) => () => (menu.hidePopover(), work());

export function startWatches() {
  const opener = h("button", { popovertarget: "watches", title: "Watch a route or an area" }, icon("eye"), label);
  const bulletin = h(
    "button",
    { onclick: openBulletin, "aria-label": "Bulletin" },
    icon("speech"),
    h("span", "Bulletin"),
  );
  const add = h("button.small", { onclick: closing(() => editWatch()) }, icon("plus"), "New watch");
  const select = h("select", { "aria-label": "Watch", onchange: () => choose(select.value) });
  const hint = h("p.muted", "A watch is a route or an area with a name. It filters the map and the history.");
  $("#finder").after(h("div.card", { id: "watch-bar" }, opener, bulletin), fill(menu, list, hint, add));
  $("#history form").append(select);
  menu.onbeforetoggle = ({ newState }) => {
    if (newState !== "open") return;
    const { bottom, left } = opener.getBoundingClientRect();
    set(menu, { "--top": `${bottom + 8}px`, "--left": `${left}px` });
    telling(loadWatches)();
  };
  startFilter();
  telling(loadWatches)();
  addEventListener("signedin", telling(loadWatches));

  let drawn = null;
  onChange(() => {
    const [watch, all] = [chosenWatch(), [EVERYWHERE, ...(watches ?? [])]];
    if (watches && chosenId() && !watch) lookAgain(chosenId());
    write(label, watch?.name ?? EVERYWHERE.name);
    set(opener, { "aria-current": !!watch });
    const version = (each) => [each.name, each.id && [where(each), when(each)], state.about.may_change].join();
    sync(list, all, {
      key: ({ id }) => id,
      version: (each) => [version(each), each === (watch ?? EVERYWHERE)].join(),
      build: row,
    });
    sync(select, all, { key: ({ id }) => id, version, build: ({ id, name }) => h("option", { value: id }, name) });
    Object.assign(select, { value: watch?.id ?? "", hidden: all.length < 2 });
    add.hidden = !state.about.may_change;
    opener.hidden = add.hidden && all.length < 2;
    hint.hidden = all.length > 1;
    if (isEditing()) drawn = null;
    else if (drawn !== watch) {
      drawOutline((drawn = watch));
      if (watch) showOutline(watch, state.about.region?.bounds);
    }
  });
}

let lookingFor = null;

/** A link may name a watch that is newer than this page's list, or one that is gone. */
const lookAgain = telling(async (id) => {
  if (lookingFor === id) return;
  lookingFor = id;
  await loadWatches();
  lookingFor = null;
  if (chosenId() !== id || chosenWatch()) return;
  toast(`There is no watch “${id}”, so everything is shown.`);
  choose(null, { replace: true });
});

function row(watch) {
  const { id, name } = watch;
  const about = id && [where(watch), when(watch)].filter(Boolean).join(" · ");
  const chosen = { onclick: closing(() => choose(id)), "aria-current": id === (chosenId() ?? "") };
  const edit = closing(() => editWatch(watches.find((each) => each.id === id)));
  const page = { href: wayLink(watch), title: "Is my way clear?", "aria-label": `Is ${name} clear?` };
  return h(
    "li",
    h("button.choice", chosen, h("b", name), about && h("span.muted", about)),
    id && h("a", page, icon("phone")),
    id && state.about.may_change && iconButton("pen", `Change ${name}`, edit),
  );
}
