// New alerts for someone who is not looking: counted in the tab's title, and read out by a screen reader.

import { $ } from "./dom.js";
import { state } from "./state.js";

export function startAttention() {
  const title = [state.about.region?.name, "roadpulse"].filter(Boolean).join(" · ");
  let unseen = 0;
  const show = () => (document.title = unseen ? `(${unseen}) ${title}` : title);
  addEventListener("alerts", ({ detail: alerts }) => {
    if (state.about.live) $("#spoken").textContent = alerts.at(-1).message;
    if (document.hidden) unseen += alerts.length;
    show();
  });
  document.addEventListener("visibilitychange", () => ((unseen = 0), show()));
  show();
}
