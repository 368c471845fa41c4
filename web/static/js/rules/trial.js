// A trial: what a draft would have raised on the stored history, beside the rules that are running.

import { alertRow } from "../alerts.js";
import { latestOnly, reason, send } from "../api.js";
import { fill, h } from "../dom.js";
import { moment } from "../time.js";
import { counted, number } from "../words.js";

export function trialPanel(onsubmit) {
  const date = (name, label) => h("label", h("span", label), h("input", { type: "date", name, max: "9999-12-31" }));
  const submit = (event) => (event.preventDefault(), onsubmit());
  const form = h(
    "form.block.dates",
    { onsubmit: submit, oninput: clear },
    date("since", "From"),
    date("until", "To"),
    h("button", { hidden: true }), // So that Enter submits.
  );
  const outcome = h("div");
  const nextTrial = latestOnly();

  function clear() {
    nextTrial();
    fill(
      outcome,
      h(
        "div.empty",
        h("b", "See what the rules would have done"),
        "A trial runs them over the stored reports, and lists the alerts gained and lost. Nothing live changes.",
      ),
    );
  }

  async function run(text) {
    form.until.setCustomValidity(form.until.value && form.until.value < form.since.value ? "This is before From." : "");
    const isValid = form.reportValidity();
    form.until.setCustomValidity("");
    if (!isValid) return;
    const [signal, dates] = [nextTrial(), Object.fromEntries(new FormData(form))];
    fill(outcome, h("div.empty", "Running the rules over the history…"));
    try {
      fill(outcome, findings(await send("POST", "api/rules/trial", { text, ...dates }, signal)));
    } catch (error) {
      if (!signal.aborted) fill(outcome, h("p.block.error", reason(error)));
    }
    outcome.firstChild.scrollIntoView({ block: "nearest" });
  }

  return { node: h("div.trial", form, outcome), clear, run };
}

function findings({ total, by_rule, stored_by_rule, changes, alerts, stopped, since, until }) {
  const count = (value, kind, sign = "") => h("td", value ? h(`b.${kind}`, sign, number(value)) : "–");
  const line = (rule) =>
    h(
      "tr",
      h("td", rule),
      h("td", number(stored_by_rule[rule] ?? 0)),
      h("td", number(by_rule[rule] ?? 0)),
      count(changes[rule]?.gained, "gained", "+"),
      count(changes[rule]?.lost, "lost", "−"),
      count(changes[rule]?.changed, "changed"),
    );
  const rules = Object.keys({ ...by_rule, ...stored_by_rule, ...changes }).sort();
  const columns = ["Rule", "Raised", "Trial", "Gained", "Lost", "Changed"];
  const isSame = !Object.keys(changes).length;
  return [
    h(
      "div.block",
      h("h2", `They would have raised ${counted(total, "alert")}`),
      h("p.muted", until > since + 1 ? `${moment(since)} to ${moment(until - 1)}` : "No history was covered."),
      stopped && h("p.error", stopped),
      rules.length > 0 &&
        h(
          "table",
          h(
            "tr",
            columns.map((name) => h("th", name)),
          ),
          rules.map(line),
        ),
      rules.length > 0 &&
        h(
          "p.muted",
          isSame
            ? "The running rules give the same alerts."
            : "Gained and lost are against the running rules. Changed ones still come, at another time or in other words.",
        ),
    ),
    ["gained", "lost"].map((kind) =>
      Object.entries(changes).map(([rule, it]) =>
        list(`${rule}: ${number(it[kind])} ${kind}`, it[kind], it[`${kind}_alerts`]),
      ),
    ),
    list(`All ${counted(total, "alert")} of the trial`, total, alerts.toReversed()),
  ];
}

/** A list that is built when it is first opened. */
function list(title, total, alerts) {
  const rows = h("ol.rows");
  const ontoggle = () =>
    rows.firstChild ||
    fill(
      rows,
      alerts.map((alert) => alertRow(alert, { tried: true })),
    );
  const cut = total > alerts.length && h("span.muted", ` (the last ${number(alerts.length)})`);
  return total > 0 && h("details.fold", { ontoggle }, h("summary", title, cut), rows);
}
