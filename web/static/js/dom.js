// Builds elements. Strings only ever become text nodes, so nothing in a post can be markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** h("p.muted", { title: "…" }, "text", child). Children that are false, null or "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) set(node, children.shift());
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  }
  return node;
}

export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const built = new WeakMap();
const FOCUSABLE = "a, button, summary, input";

/** Makes a list show these items. A row is built again only when its `version` changes, and the focus stays. */
export function sync(list, items, { key, version = () => 0, build }) {
  const before = built.get(list) ?? new Map();
  const after = new Map();
  let focus = list.contains(document.activeElement) ? document.activeElement : null;
  for (const item of items) {
    const id = key(item);
    const row = { version: version(item) };
    const old = before.get(id);
    row.node = old && old.version === row.version ? old.node : build(item);
    if (old && old.node !== row.node && old.node.contains(focus)) focus = $(FOCUSABLE, row.node);
    after.set(id, row);
  }
  for (const [id, { node }] of before) if (after.get(id)?.node !== node) node.remove();
  let next = list.firstChild;
  for (const { node } of after.values()) {
    if (node === next) next = next.nextSibling;
    else list.insertBefore(node, next);
  }
  built.set(list, after);
  if (focus && focus !== document.activeElement) focus.focus({ preventScroll: true });
}

/** Says why a list is empty, or nothing if it is not. */
export function explain(node, words) {
  if (node.textContent !== (words || []).join("")) fill(node, words && [h("b", words[0]), words[1]]);
}
