// Rules that extend the default ones: the line `@app:defaults(jam_people = 3)`, and the form that writes it.

import { fill, h } from "../dom.js";

const HEADER = /^[ \t]*@app:defaults\b(?:\s*\(([^)]*)\))?/im;
const BARE = "@app:defaults\n";
const EXAMPLE = `-- An example to change. Every stream whose name ends in Alert is announced.
define stream Report (post_id string, place string, lat double, lon double, level int);

from Report[level == 5 and not (place is null)]
select place, lat, lon, level, post_id as posts, str:concat('A standstill at ', place, '.') as message
insert into StandstillAlert;
`;

export const isExtension = (text) => HEADER.test(text);
export const withExample = (text, defaults) => `${(text === defaults ? BARE : text).trimEnd()}\n\n${EXAMPLE}`;

const valuesIn = (text) =>
  Object.fromEntries([...(text.match(HEADER)?.[1] ?? "").matchAll(/(\w+)\s*=\s*['"]?(\d+)/g)].map((it) => it.slice(1)));

function withValues(text, values, defaults) {
  const listed = Object.entries(values).map(([name, value]) => `${name} = ${value}`);
  const header = listed.length ? `@app:defaults(${listed.join(", ")})` : "@app:defaults";
  const changed = (text === defaults ? BARE : text).replace(HEADER, header);
  return changed === BARE ? defaults : changed;
}

export function thresholdsPanel(onchange) {
  const form = h("form.block", { onsubmit: (event) => event.preventDefault() });
  const note = h("p.block.muted", "These rules are a whole file, so their numbers are changed in the text.");
  let [text, defaults] = ["", ""];

  function field({ name, meaning, default: usual, most }) {
    function oninput({ target }) {
      if (!target.validity.valid) return;
      const values = { ...valuesIn(text), [name]: target.valueAsNumber };
      if (values[name] === usual) delete values[name];
      onchange(withValues(text, values, defaults));
    }
    const onblur = ({ target }) => (target.value = valuesIn(text)[name] ?? usual);
    const attributes = { type: "number", name, min: 1, max: most, required: true, oninput, onblur };
    return h("label", { title: `${name}: ${usual} by default` }, h("span", meaning), h("input", attributes));
  }

  note.hidden = true;
  return {
    node: h("div.panel.thresholds", h("header", h("h2", "Thresholds")), form, note),
    show(current, running) {
      [text, defaults] = [current, running.default];
      if (!form.length) fill(form, running.thresholds.map(field));
      note.hidden = text === defaults || isExtension(text);
      form.hidden = !note.hidden;
      const values = valuesIn(text);
      for (const { name, default: usual } of running.thresholds)
        if (form[name] !== document.activeElement) form[name].value = values[name] ?? usual;
    },
  };
}
