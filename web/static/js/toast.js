// A passing message, with a way back from what was just done.

import { $, fill, h } from "./dom.js";

let timer;

export function toast(message, undo) {
  const clear = () => fill($("#toast"));
  fill($("#toast"), message, undo && h("button.small", { onclick: () => (clear(), undo()) }, "Undo"));
  clearTimeout(timer);
  timer = setTimeout(clear, undo ? 12_000 : 6000);
}
