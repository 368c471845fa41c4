// A strip under the bar that says what is wrong, in few words. The status view has the whole of it.

import { $, fill, h, write } from "./dom.js";
import { iconButton } from "./icons.js";
import { changed, onChange, state } from "./state.js";

const LOST = "The connection is lost, so this may be out of date. Reconnecting…";

/** A problem's first clause. What follows it is the cause as a library or a server worded it, and the mend. */
const gist = (problem) => `${problem.split(/ \(|: |\.(?: |$)/)[0]}.`;

export function startBanner() {
  const words = h("p", { role: "alert" });
  const details = h("button.small", { popovertarget: "status" }, "Details");
  let showing = [];
  let closed = new Set(); // A problem that was closed stays so until it has ended.
  const close = () => (showing.forEach((each) => closed.add(kindOf(each))), changed());
  const kindOf = (problem) => problem.replaceAll(/\d+/g, ""); // "5 minutes behind" goes on as "6 minutes behind".
  const banner = fill($("#banner"), words, details, iconButton("close", "Hide this", close));

  onChange(() => {
    const lost = state.connection === "lost";
    const problems = lost ? [LOST] : (state.status?.troubles.map(gist) ?? []);
    if (state.status && !lost) closed = new Set(problems.map(kindOf).filter((kind) => closed.has(kind)));
    showing = [...new Set(problems)].filter((problem) => !closed.has(kindOf(problem)));
    write(words, showing.join(" "));
    details.hidden = lost;
    banner.hidden = !showing.length;
  });
}
