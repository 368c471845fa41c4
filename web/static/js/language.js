// The desk's language, for the pages that the public uses. Each gets its own table of that language's file.

import { $$ } from "./dom.js";

let texts = {};

/** Takes a table. An element with `data-say` gets that text: as its content, or in a field as its hint. */
export function useTexts(table) {
  texts = table;
  document.documentElement.lang = table.code;
  for (const node of $$("[data-say]")) {
    if ("placeholder" in node) node.placeholder = node.ariaLabel = say(node.dataset.say);
    else node.textContent = say(node.dataset.say);
  }
}

/** Fills in a text, which is singular or plural by `count`. */
export function say(name, values = {}) {
  const form = texts[name].split("|").at(values.count === 1 ? 0 : -1);
  return form.replace(/{(\w+)}/g, (_, field) => values[field] ?? "");
}
