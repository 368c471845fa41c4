// Starts each part of the page.

import { startAlerts } from "./alerts.js";
import { get } from "./api.js";
import { startAttention } from "./attention.js";
import { startBanner } from "./banner.js";
import { startFeed } from "./feed.js";
import { startFrame } from "./frame.js";
import { startHistory } from "./history.js";
import { startIncident } from "./incident/panel.js";
import { startKeys } from "./keys.js";
import { startMap } from "./map/map.js";
import { startPlace } from "./place.js";
import { startRules } from "./rules/panel.js";
import { startSession } from "./session.js";
import { connect } from "./socket.js";
import { state } from "./state.js";
import { startStatus } from "./status.js";
import { startTheme } from "./theme.js";
import { useZone } from "./time.js";
import { startTimeline } from "./timeline.js";
import { startUnknown } from "./unknown.js";
import { startWatches } from "./watch/menu.js";
import { startWorst } from "./worst.js";

startTheme();
state.about = await get("page/about");
useZone(state.about.timezone);
connect();
startFrame();
startMap();
startWorst();
startAlerts();
startFeed();
startPlace();
startIncident();
startTimeline();
startHistory();
startWatches();
startUnknown();
startRules();
startStatus();
startBanner();
startSession();
startAttention();
startKeys();

// Another run may have another region or recording.
addEventListener("snapshot", async ({ detail }) => {
  if (detail.reconnected && JSON.stringify(await get("page/about")) !== JSON.stringify(state.about)) location.reload();
});
