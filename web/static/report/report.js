// The report form. A tap on a kind and a place become the words of a post, which is read like any other.

import { $, $$, fill, h } from "../js/dom.js";
import { badge } from "../js/icons.js";
import { say, useTexts } from "../js/language.js";
import { LEVELS, VAGUE } from "../js/words.js";

// They are English at every desk, since that is what is read best.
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
const label = (kind) => [kind in LEVELS ? badge(kind, kind) : badge("incident", kind), say(kind, { count: 1 })];
const tell = (words) => ($("#chosen").textContent = words);
let kind, point, id, sent, map, pin;

function start() {
  kind = point = sent = null;
  form.words.value = form.place.value = $(".error", form).textContent = "";
  for (const button of $$("#kinds button")) button.ariaPressed = false;
  pin?.remove();
  fill($("#matches"));
  tell("");
  form.hidden = !(about.staff || about.public);
  answer.hidden = true;
}

function choose(place, words) {
  point = place;
  tell(words);
  if (map) pin.setLatLng([place.lat, place.lon]).addTo(map);
}

async function findPlaces() {
  const q = form.place.value.trim();
  if (point?.named) ((point = null), pin?.remove(), tell(""));
  const response = q && (await fetch(`api/places?${new URLSearchParams({ q, limit: 4 })}`).catch(() => null));
  const places = response?.ok ? await response.json() : [];
  if (q !== form.place.value.trim()) return;
  const pick = ({ name, kind, lat, lon }) => {
    form.place.value = name;
    fill($("#matches"));
    choose({ lat, lon, precision_m: VAGUE, named: kind }, ""); // It only tells places of one name apart.
    map?.setView([lat, lon], 15);
  };
  const kindOf = (place) => about.texts.code === "en" && h("span.muted", place.kind);
  const row = (place) =>
    h("li", h("button", { type: "button", onclick: () => pick(place) }, place.name, kindOf(place)));
  fill($("#matches"), places.map(row));
}

function locate() {
  tell(say("locating"));
  navigator.geolocation.getCurrentPosition(
    ({ coords: { latitude: lat, longitude: lon, accuracy } }) => {
      choose({ lat, lon, precision_m: Math.round(accuracy) }, say("located", { count: Math.round(accuracy) }));
      map?.setView([lat, lon], 16);
    },
    () => tell(say("not_located")),
    { enableHighAccuracy: true, timeout: 15_000, maximumAge: 30_000 },
  );
}

function toggleMap({ currentTarget }) {
  currentTarget.ariaPressed = !($("#map").hidden = !$("#map").hidden);
  if (map) return map.invalidateSize();
  map = L.map("map", { center: [20, 0], zoom: 2 });
  pin = L.circleMarker([0, 0], { radius: 9, className: "pin", interactive: false, pane: "markerPane" });
  map.attributionControl.setPrefix(false);
  map.on("click", ({ latlng }) => choose({ lat: latlng.lat, lon: latlng.wrap().lng }, say("pointed")));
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
  if (!text) return (error.textContent = say("no_what"));
  if (!(point || form.place.value.trim() || form.words.value.trim())) return (error.textContent = say("no_where"));
  const { lat, lon, precision_m } = (point?.named !== "road" && point) || {}; // A road's middle says nothing.
  // A second try at the same report keeps its id, and so doubles nothing.
  if (sent !== (sent = `${text} ${lat} ${lon}`)) id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const post = { id, text, lat, lon, precision_m, author: (localStorage.reporter = form.author.value) };
  button.disabled = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("api/posts", { method: "POST", headers, body: JSON.stringify(post) });
    const { understood, detail } = await response.json();
    const minutes = Math.ceil(response.headers.get("Retry-After") / 60);
    if (response.ok) show(understood);
    else if (response.status === 429) error.textContent = say("too_many", { count: minutes });
    else error.textContent = typeof detail === "string" ? detail : say("refused");
  } catch {
    error.textContent = say("not_sent");
  }
  button.disabled = false;
}

function show(post) {
  const row = (name, ...value) => [h("dt", say(name)), h("dd", { dir: "auto" }, value)];
  const isReport = post?.report || post?.planned;
  const place = post?.locations.map(({ name }) => name).join(", ");
  const unknown = say(post?.unknown_places.length ? "unknown" : "not_found", { name: post?.unknown_places.join(", ") });
  fill(
    answer,
    h("h2", say("thanks")),
    post &&
      h(
        "dl",
        row("said", post.text),
        isReport && post.incident && row("kind", label(post.incident)),
        isReport && post.level && row("traffic", label(post.level)),
        isReport && row("found", place || unknown),
      ),
    post && !isReport && h("p.error", say("no_report")),
    isReport && !place && h("p.error", say("not_placed")),
    h("button.primary", { onclick: start }, say("again")),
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

useTexts(about.texts);
document.title = say("title");
fill($("#kinds"), Object.keys(PHRASES).map(kindButton));
form.author.value = localStorage.reporter ?? "";
form.author.hidden = $("#staff").hidden = !about.staff;
$("#notice").hidden = about.staff;
$("#sign-in").hidden = about.staff || about.public;
$("#staff-sign-in").hidden = about.staff || !about.public || !about.has_token;
$("#staff-sign-in").onclick = () => ($("#sign-in").hidden = false);
$("#sign-in").onsubmit = signIn;
$("#locate").onclick = locate;
$("#show-map").onclick = toggleMap;
form.place.oninput = findPlaces;
form.onsubmit = send;
start();
