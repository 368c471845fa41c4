// A text area for SiddhiQL. Its own letters are invisible, and lie over a copy that has colours and line numbers.

import { h, sync } from "../dom.js";

const KEYWORDS =
  "define stream table window trigger from select insert into update delete or and not is null as on group by having " +
  "order limit partition with of begin end join left right full outer unidirectional every within for output set in";
const TOKEN = new RegExp(
  `(--.*|/\\*.*?\\*/)|('[^']*'|"[^"]*")|\\b(${KEYWORDS.replaceAll(" ", "|")})\\b|\\b(\\d[\\d.]*|true|false|string|int|long|float|double|bool|object)\\b`,
  "i",
);
const KINDS = [null, "comment", "string", "keyword", "value"];

const coloured = (line) =>
  line.split(TOKEN).map((piece, at) => piece && (at % 5 ? h(`span.${KINDS[at % 5]}`, piece) : piece));

export function editor(label, oninput) {
  const copy = h("ol", { "aria-hidden": true });
  const area = h("textarea", { "aria-label": label, spellcheck: "false", autocapitalize: "off", wrap: "off" });
  let faults = [];

  function draw() {
    const lines = area.value
      .split("\n")
      .map((text, at) => ({ text, number: at + 1, fault: faults.find(({ line }) => line === at + 1) }));
    sync(copy, lines, {
      key: ({ number }) => number,
      version: ({ text, fault }) => JSON.stringify([text, fault]),
      build: row,
    });
  }

  area.oninput = () => {
    faults = [];
    draw();
    oninput();
  };
  return {
    node: h("div.editor.code", h("div", copy, area)),
    get text() {
      return area.value;
    },
    set text(text) {
      area.value = text;
      area.oninput();
    },
    mark(error, warnings) {
      faults = error?.line ? [{ ...error, isError: true }] : warnings;
      area.ariaInvalid = String(!!error);
      draw();
    },
    goTo({ line, column }) {
      const lines = area.value.split("\n");
      const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join(
        "\n",
      );
      area.focus({ preventScroll: true });
      area.setSelectionRange(before.length, before.length);
      copy.children[line - 1]?.scrollIntoView({ block: "center" });
    },
  };
}

function row({ text, fault }) {
  if (!fault) return h("li", coloured(text));
  const letters = [...text];
  const rest = letters.slice(fault.column - 1).join("");
  const word = rest.match(/^[\w:]+|^'[^']*'|^./u)?.[0] ?? " ";
  const before = letters.slice(0, fault.column - 1).join("");
  const marked = [coloured(before), h("u", word), coloured(rest.slice(word.length))];
  return fault.isError ? h("li.faulty", marked, h("em", fault.message)) : h("li.doubtful", marked);
}
