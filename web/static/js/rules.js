// Editing the rules: checked as they are typed, tried on the stored history, then applied.

import { alertRow } from "./alerts.js";
import { get, latestOnly, reason, send, telling } from "./api.js";
import { mute } from "./corrections.js";
import { $, fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { icon } from "./icons.js";
import { onRoute, view } from "./route.js";
import { state } from "./state.js";
import { toast } from "./toast.js";
import { counted, handle, number } from "./words.js";

const code = editor("The rules, in SiddhiQL", edited);
const [verdict, outcome, muted] = [h("p.verdict", { role: "status" }), h("div"), h("div")];
const revert = h("button", { onclick: () => (code.text = running) }, "Revert");
const reset = h("button", { onclick: () => (code.text = standard) }, "Defaults");
const attempt = h("button", { onclick: tryOnHistory }, "Try on the history");
const apply = h("button.primary", { onclick: telling(() => putLive(code.text)) }, "Apply");
const [nextCheck, nextTrial] = [latestOnly(), latestOnly()];
let running = null;
let standard;
let timer;

export function startRules() {
  const source = h(
    "div.panel",
    h("header", h("h2", "Rules"), h("p.actions", reset, revert, attempt, apply)),
    code.node,
    verdict,
  );
  fill($("#rules"), source, h("div.panel", h("header", h("h2", "Trial")), h("div.scroll", outcome), muted));
  onRoute(load);
  addEventListener("snapshot", load);
  addEventListener("beforeunload", (event) => isDraft() && event.preventDefault());
}

const isDraft = () => running !== null && code.text !== running;

const load = telling(async () => {
  if (view() !== "rules") return;
  const [rules, authors] = await Promise.all([get("api/rules"), state.about.may_change ? get("api/muted") : []]);
  const keep = isDraft();
  running = rules.text.replaceAll(/\r\n?/g, "\n"); // As a text area gives it back.
  standard = rules.default;
  if (!keep && code.text !== running) code.text = running;
  const unmute = (author) =>
    h(
      "button.small",
      { onclick: () => mute({ author }, false), "aria-label": `Unmute ${author}` },
      handle(author),
      icon("close"),
    );
  fill(muted, authors.length > 0 && h("div.block", h("h3", "Muted authors"), h("p.actions", authors.map(unmute))));
});

function edited() {
  nextTrial();
  nextCheck();
  clearTimeout(timer);
  fill(
    outcome,
    h(
      "div.empty",
      h("b", "See what the rules would have done"),
      "A trial runs them over the stored reports, and lists the alerts that they raise. Nothing live changes.",
    ),
  );
  judge(null, isDraft() ? "Checking…" : "These rules are running.");
  apply.disabled = true;
  if (isDraft()) timer = setTimeout(check, 350);
}

const check = telling(async () => {
  const { error } = await send("POST", "api/rules/check", { text: code.text }, nextCheck());
  judge(error, "No errors. These changes are not applied yet.");
});

function judge(error, words) {
  code.mark(error);
  reset.hidden = code.text === standard;
  revert.disabled = !isDraft();
  attempt.disabled = !!error;
  apply.disabled = !!error || !isDraft();
  const jump = error?.line && h("button.small", { onclick: () => code.goTo(error) }, `Line ${error.line}`);
  fill(verdict, jump, error ? h("span.error", error.message) : h("span.muted", words));
}

async function tryOnHistory() {
  const signal = nextTrial();
  fill(outcome, h("div.empty", "Running the rules over the history…"));
  try {
    fill(outcome, findings(await send("POST", "api/rules/trial", { text: code.text }, signal)));
  } catch (error) {
    if (!signal.aborted) fill(outcome, h("p.block.error", reason(error)));
  }
  outcome.scrollIntoView({ block: "nearest" });
}

function findings({ total, by_rule, stored_by_rule, alerts, stopped }) {
  const line = (rule) =>
    h("tr", h("td", rule), h("td", number(stored_by_rule[rule] ?? 0)), h("td", h("b", number(by_rule[rule] ?? 0))));
  return [
    h(
      "div.block",
      h("h2", `They would have raised ${counted(total, "alert")}`),
      stopped && h("p.error", stopped),
      h(
        "table",
        h("tr", h("th", "Rule"), h("th", "Raised"), h("th", "In this trial")),
        Object.keys({ ...by_rule, ...stored_by_rule })
          .sort()
          .map(line),
      ),
    ),
    h(
      "ol.rows",
      alerts.toReversed().map((alert) => alertRow(alert, { tried: true })),
    ),
  ];
}

async function putLive(text, undoable = true) {
  const before = running;
  await send("PUT", "api/rules", { text });
  code.text = running = text;
  toast(
    undoable ? "The new rules are running." : "The earlier rules are running again.",
    undoable && telling(() => putLive(before, false)),
  );
}
