// The websocket. Each connection starts with a snapshot, so one that was lost misses nothing.

import { forgetPosts, keepPosts } from "./evidence.js";
import { apply, changed, changedSoon, scene, state } from "./state.js";

const SIGNED_OUT = 4401;

let socket;
let failures = 0;

export function connect() {
  socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"));
  socket.onclose = ({ code }) => (code === SIGNED_OUT ? location.reload() : reconnect());
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
}

// The server knows who is at a websocket only from when it was opened.
addEventListener("signedin", () => {
  if (!socket) return;
  hangUp();
  connect();
});

function hangUp() {
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
}

/** Also for a connection that has died without a word. */
export function reconnect() {
  if (!socket) return;
  hangUp();
  state.connection = "lost";
  changed();
  setTimeout(connect, Math.min(250 * 2 ** failures++, 4000) * (0.5 + Math.random()));
}

function receive(message) {
  const isNews = message.type !== "snapshot";
  if (!isNews) forgetPosts();
  keepPosts(message.posts);
  state.present = apply(isNews ? state.present : scene(), message);
  if (!isNews) dispatchEvent(new CustomEvent("snapshot", { detail: { reconnected: state.connection === "lost" } }));
  else if (message.alerts.length) dispatchEvent(new CustomEvent("alerts", { detail: message.alerts }));
  state.connection = "open";
  failures = 0;
  (isNews ? changedSoon : changed)();
}
