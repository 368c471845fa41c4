// Light or dark: as the system is, until the user chooses.

import { $, h } from "./dom.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);

export function startTheme() {
  const show = () => {
    root.classList.toggle("dark", isDark());
    dispatchEvent(new Event("theme"));
  };
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
  $("#theme").onclick = () => {
    localStorage.theme = root.dataset.theme = isDark() ? "light" : "dark";
    show();
  };
  system.onchange = show;
  show();
}

/** A colour of the style sheet, in a form that a canvas takes. */
export function colour(name) {
  const probe = root.appendChild(h("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
