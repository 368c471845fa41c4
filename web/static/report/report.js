// The report form. A tap on a kind and a place become the words of a post, which is read like any other.

import { $, $$, fill, h } from "../js/dom.js";
import { badge } from "../js/icons.js";
import { INCIDENTS, LEVELS, VAGUE } from "../js/words.js";

const PHRASES = {
  moderate: "Slow traffic",
  heavy: "Heavy traffic",
  standstill: "Traffic at a standstill",
  accident: "Accident",
  breakdown: "Vehicle breakdown",
  flood: "Road flooded",
  roadworks: "Roadworks",
  closure: "Road closed",
  clear: "Traffic is clear",
};

const form = $("#report");
const answer = $("#answer");
const about = await (await fetch("report/about")).json();
const label = (kind) => [
  kind in LEVELS ? badge(kind, kind) : badge("incident", kind),
  LEVELS[kind] ?? INCIDENTS[kind] ?? "Incident",
];
const say = (words) => ($("#chosen").textContent = words);
let kind, point, id, sent, map, pin;

function start() {
  kind = point = sent = null;
  form.words.value = form.place.value = $(".error", form).textContent = "";
  for (const button of $$("#kinds button")) button.ariaPressed = false;
  pin?.remove();
  fill($("#matches"));
  say("");
  form.hidden = !(about.staff || about.public);
  answer.hidden = true;
}

function choose(place, words) {
  point = place;
  say(words);
  if (map) pin.setLatLng([place.lat, place.lon]).addTo(map);
}

async function findPlaces() {
  const q = form.place.value.trim();
  if (point?.named) ((point = null), pin?.remove(), say(""));
  const response = q && (await fetch(`api/places?${new URLSearchParams({ q, limit: 4 })}`).catch(() => null));
  const places = response?.ok ? await response.json() : [];
  if (q !== form.place.value.trim()) return;
  const pick = ({ name, kind, lat, lon }) => {
    form.place.value = name;
    fill($("#matches"));
    choose({ lat, lon, precision_m: VAGUE, named: kind }, ""); // It only tells places of one name apart.
    map?.setView([lat, lon], 15);
  };
  const row = (place) =>
    h("li", h("button", { type: "button", onclick: () => pick(place) }, place.name, h("span.muted", place.kind)));
  fill($("#matches"), places.map(row));
}

function locate() {
  say("Finding you…");
  navigator.geolocation.getCurrentPosition(
    ({ coords: { latitude: lat, longitude: lon, accuracy } }) => {
      choose({ lat, lon, precision_m: Math.round(accuracy) }, `Your position, within ${Math.round(accuracy)} m.`);
      map?.setView([lat, lon], 16);
    },
    () => say("The phone did not give its position. Type a place, or use the map."),
    { enableHighAccuracy: true, timeout: 15_000, maximumAge: 30_000 },
  );
}

function toggleMap({ currentTarget }) {
  currentTarget.ariaPressed = !($("#map").hidden = !$("#map").hidden);
  if (map) return map.invalidateSize();
  map = L.map("map", { center: [20, 0], zoom: 2 });
  pin = L.circleMarker([0, 0], { radius: 9, className: "pin", interactive: false, pane: "markerPane" });
  map.attributionControl.setPrefix(false);
  map.on("click", ({ latlng }) => choose({ lat: latlng.lat, lon: latlng.wrap().lng }, "The point on the map."));
  if (about.bounds) {
    const [west, south, east, north] = about.bounds;
    map.fitBounds(L.latLngBounds([south, west], [north, east]), { animate: false });
  }
  if (point) (map.setView([point.lat, point.lon], 15), choose(point, $("#chosen").textContent));
  if (about.tiles)
    L.tileLayer(about.tiles, { attribution: credit(about.attribution) })
      .once("tileerror", drawRoads)
      .addTo(map);
  else drawRoads();
}

function credit(words) {
  const link = words?.includes("OpenStreetMap") && { href: "https://www.openstreetmap.org/copyright" };
  return (link ? h("a", link, words) : h("span", words)).outerHTML;
}

/** Stands in for tiles where there are none. */
async function drawRoads() {
  const { features } = await (await fetch("page/basemap")).json();
  const roads = features.filter(({ properties }) => properties.kind === "road");
  const style = ({ properties }) => ({ className: "road", weight: properties.rank <= 2 ? 2 : 0.8 });
  L.geoJSON(roads, { style, interactive: false, attribution: credit(about.credit) }).addTo(map);
}

function wording() {
  const [words, place] = [form.words.value.trim(), form.place.value.trim()];
  const where = place ? ` at ${place}` : point && kind ? " on this road" : "";
  return kind ? `${PHRASES[kind]}${where}. ${words}`.trim() : words && words + where;
}

async function send(event) {
  event.preventDefault();
  const [text, button, error] = [wording(), $(".primary", form), $(".error", form)];
  if (!text) return (error.textContent = "Tap what is happening, or say it in a few words.");
  if (!(point || form.place.value.trim() || form.words.value.trim())) return (error.textContent = "Say where it is.");
  const { lat, lon, precision_m } = (point?.named !== "road" && point) || {}; // A road's middle says nothing.
  // A second try at the same report keeps its id, and so doubles nothing.
  if (sent !== (sent = `${text} ${lat} ${lon}`)) id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const post = { id, text, lat, lon, precision_m, author: (localStorage.reporter = form.author.value) };
  button.disabled = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("api/posts", { method: "POST", headers, body: JSON.stringify(post) });
    const { understood, detail } = await response.json();
    if (response.ok) show(understood);
    else error.textContent = typeof detail === "string" ? detail : "This report cannot be taken.";
  } catch {
    error.textContent = "It was not sent. Check your connection, and press Send again.";
  }
  button.disabled = false;
}

function show(post) {
  const row = (name, ...value) => [h("dt", name), h("dd", { dir: "auto" }, value)];
  const isReport = post?.report || post?.planned;
  const place = post?.locations.map(({ name }) => name).join(", ");
  const unknown = post?.unknown_places.length ? `${post.unknown_places.join(", ")} (not on our map)` : "Not found";
  fill(
    answer,
    h("h2", "Thank you. The desk has your report."),
    post &&
      h(
        "dl",
        row("You said", post.text),
        isReport && post.incident && row("What", label(post.incident)),
        isReport && post.level && row("Traffic", label(post.level)),
        isReport && row("Where", place || unknown),
      ),
    post && !isReport && h("p.error", "It was not understood as a report on a road. Try again, and tap a kind."),
    isReport && !place && h("p.error", "It is not on the map. Try again with a known place, or a point on the map."),
    h("button.primary", { onclick: start }, "Send another"),
  );
  form.hidden = true;
  answer.hidden = false;
  answer.focus();
}

async function signIn(event) {
  event.preventDefault();
  const bytes = new TextEncoder().encode(event.target.token.value.trim());
  const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
  const response = await fetch("page/session", { method: "POST", headers }).catch(() => null);
  if (response?.ok) return location.reload();
  $(".error", event.target).textContent = response ? "That is not the token." : "The server cannot be reached.";
}

function kindButton(name) {
  const onclick = ({ currentTarget }) => {
    kind = kind === name ? null : name;
    for (const button of $$("#kinds button")) button.ariaPressed = button === currentTarget && !!kind;
  };
  return h("button", { type: "button", onclick }, label(name));
}

fill($("#kinds"), Object.keys(PHRASES).map(kindButton));
form.author.value = localStorage.reporter ?? "";
form.author.hidden = $("#staff").hidden = !about.staff;
$("#notice").textContent = about.staff ? "" : "Your words and the place may be shown to anyone. We keep nothing else.";
$("#sign-in").hidden = about.staff || about.public;
$("#staff-sign-in").hidden = about.staff || !about.public || !about.has_token;
$("#staff-sign-in").onclick = () => ($("#sign-in").hidden = false);
$("#sign-in").onsubmit = signIn;
$("#locate").onclick = locate;
$("#show-map").onclick = toggleMap;
form.place.oninput = findPlaces;
form.onsubmit = send;
start();
