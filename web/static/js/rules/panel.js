// Editing the rules: checked as they are typed, tried on the stored history, then applied.

import { get, latestOnly, send, telling } from "../api.js";
import { mute } from "../corrections.js";
import { $, fill, h, set, write } from "../dom.js";
import { icon } from "../icons.js";
import { onRoute, view } from "../route.js";
import { state } from "../state.js";
import { toast } from "../toast.js";
import { handle } from "../words.js";
import { hasDrafts, keepDraft, takeDraft } from "./drafts.js";
import { editor } from "./editor.js";
import { isExtension, thresholdsPanel, withExample } from "./extension.js";
import { trialPanel } from "./trial.js";
import { versionsPanel } from "./versions.js";

const code = editor("The rules, in SiddhiQL", edited);
const thresholds = thresholdsPanel((text) => (code.text = text));
const trial = trialPanel(() => attempt.disabled || tryOnHistory());
const versions = versionsPanel({ open: replace, restore: telling((text) => putLive(text, running.version)) });
const [verdict, conflict] = [h("div.verdict", { role: "status" }), h("div.conflict", { role: "alert" })];
const [tag, tabs, muted] = [h("span.tag"), h("p.segments", { role: "group" }), h("div")];
const recall = h("button", { onclick: backToDraft }, "Back to my draft");
const add = h("button", { onclick: addRule }, "Add a rule");
const reset = h("button", { onclick: () => replace(running.default) }, "Defaults");
const revert = h("button", { onclick: () => replace(running.text) }, "Revert");
const attempt = h("button", { onclick: tryOnHistory }, "Try on the history");
const apply = h("button.primary", { onclick: () => applyDraft(base) }, "Apply");
const [nextLoad, nextCheck] = [latestOnly(), latestOnly()];
let running = null; // As `GET /api/rules` gives them.
let base; // The version that the draft was made from.
let opened; // The last text that the page, and not the user, put in the editor.
let checked = null; // What the server says of the text, or null while it is asked.
let isApplying = false;
let timer;

export function startRules() {
  const actions = h("p.actions", recall, add, reset, revert, attempt, apply);
  const source = h("div.panel", h("header", h("h2", "Rules ", tag), actions), conflict, code.node, verdict);
  const outcomes = h("div.panel.outcomes", h("header", tabs), h("div.scroll", trial.node, versions.node), muted);
  fill($("#rules"), source, h("div.side", thresholds.node, outcomes));
  const tab = (name, panel) => h("button", { onclick: () => show(panel) }, name);
  fill(tabs, tab("Trial", trial), tab("Versions", versions));
  show(trial);
  draw();
  onRoute(load);
  addEventListener("snapshot", load);
  addEventListener("beforeunload", (event) => isDraft() && event.preventDefault());
}

const isDraft = () => running !== null && code.text !== running.text;
const asTyped = (text) => text.replaceAll(/\r\n?/g, "\n"); // As a text area gives it back.

function show(chosen) {
  [trial, versions].forEach((panel, at) => {
    panel.node.hidden = panel !== chosen;
    set(tabs.children[at], { "aria-pressed": panel === chosen });
  });
}

const load = telling(async () => {
  if (view() !== "rules" || isApplying) return;
  const signal = nextLoad();
  const [rules, authors] = await Promise.all([
    get("api/rules", null, signal),
    state.about.may_change ? get("api/muted", null, signal) : [],
  ]);
  const unmute = (author) =>
    h(
      "button.small",
      { onclick: () => mute({ author }, false), "aria-label": `Unmute ${author}` },
      handle(author),
      icon("close"),
    );
  fill(muted, authors.length > 0 && h("div.block", h("h3", "Muted authors"), h("p.actions", authors.map(unmute))));
  if (rules.version !== running?.version || asTyped(rules.text) !== running.text) follow(rules, isDraft());
});

/** Takes in that other rules are running. The editor shows them, unless its text is to be kept. */
function follow(rules, keepsText) {
  running = { ...rules, text: asTyped(rules.text) };
  if (keepsText) edited();
  else code.text = running.text;
  versions.load(running.version);
}

/** Puts another text in the editor, and sets aside what was typed there. */
function replace(text, version = running.version, isSwap = false) {
  if (![running.text, running.default, opened, text].includes(code.text))
    keepDraft({ text: code.text, base }, { isSwap });
  base = version;
  code.text = opened = asTyped(text);
}

function backToDraft() {
  const draft = takeDraft();
  replace(draft.text, draft.base, true);
  opened = null;
}

function addRule() {
  code.text = withExample(code.text, running.default);
  code.goTo({ line: code.text.trimEnd().split("\n").length - 2, column: 1 });
}

function edited() {
  nextCheck();
  clearTimeout(timer);
  trial.clear();
  if (isDraft()) timer = setTimeout(check, 350);
  else base = running?.version;
  checked = isDraft() ? null : running;
  draw();
}

const check = telling(async () => {
  checked = await send("POST", "api/rules/check", { text: code.text }, nextCheck());
  draw();
});

function draw() {
  const { error = null, warnings = [], extension = null } = checked ?? {};
  code.mark(error, warnings);
  recall.hidden = !running || !hasDrafts();
  add.disabled = !running;
  reset.hidden = !running || code.text === running.default;
  revert.disabled = !isDraft();
  attempt.disabled = !running || !!error;
  apply.disabled = !isDraft() || !checked || !!error || isApplying;
  write(set(tag, { hidden: !running?.version }), `Version ${running?.version}`);
  if (!running) return;
  thresholds.show(code.text, running);

  const fault = ({ line, column, message }, kind) =>
    h(
      "p",
      line && h("button.small", { onclick: () => code.goTo({ line, column }) }, `Line ${line}`),
      h(`span.${kind}`, message),
    );
  const shorten = () => ((code.text = extension), toast("Later improvements to the default rules will reach yours."));
  fill(
    verdict,
    error && fault(error, "error"),
    warnings.map((warning) => fault(warning, "caution")),
    !error &&
      h(
        "p",
        h("span.muted", standing(warnings)),
        extension && h("button.small", { onclick: shorten }, "Keep as changes to the defaults"),
      ),
  );
  fill(
    conflict,
    base !== running.version &&
      !isApplying && [
        h("p", `The rules have been changed since you began this draft. Version ${running.version} is running.`),
        h("button.small", { onclick: () => (show(versions), versions.reveal(running.version)) }, "See the change"),
        h("button.small", { onclick: () => applyDraft(running.version), disabled: apply.disabled }, "Replace it"),
      ],
  );
}

function standing(warnings) {
  if (isApplying) return "Applying…";
  if (!checked) return "Checking…";
  const beside = isExtension(code.text) ? " beside the default ones" : "";
  if (!isDraft()) return `These rules are running${beside}.`;
  return `${warnings.length ? "Warnings do not stop an Apply." : "No errors."} These changes are not applied yet.`;
}

function tryOnHistory() {
  show(trial);
  trial.run(code.text);
}

const applyDraft = telling((version) => putLive(code.text, version, { isTyped: true }));

/** Applies a text in the place of a version. Whatever is typed meanwhile stays, as a draft of the new version. */
async function putLive(text, version, { isTyped = false, isUndo = false } = {}) {
  if (isApplying) return;
  const before = running.text;
  isApplying = true;
  nextLoad();
  draw();
  try {
    const rules = await send("PUT", "api/rules", { text, version });
    if (isTyped || base === version) base = rules.version;
    follow(rules, isTyped || isDraft());
    toast(
      isUndo ? "The earlier rules are running again." : "The new rules are running.",
      !isUndo && telling(() => putLive(before, rules.version, { isUndo: true })),
    );
  } finally {
    isApplying = false;
    draw();
    load();
  }
}
