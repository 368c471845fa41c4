"""Watches, what is on their way now, and the bulletin."""

import json
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Query, Request, Response
from msgspec import Struct
from msgspec.structs import asdict, replace
from pydantic import Field

from ...app.shapes import read_shapes
from ...app.watches import make_watch
from ...desk.bulletin import BEHIND, RECENT_MINUTES, Bulletin, Newsreader, Situation, situation
from ...desk.language import CODES, Language, built_in
from ...model.errors import NotFoundError, RoadpulseError
from ...model.incidents import TrackedIncident
from ...model.times import now_ms
from ...model.watches import Day, Watch, WeeklyHours
from ...store import state, watches
from ..site import Site
from .listing import WatchName
from .routes import RequestBody, Routes

LanguageCode = Annotated[str | None, Field(description=f"{', '.join(CODES)}. By default, the desk's.")]


class NewWatch(RequestBody):
    """Give at least one road, place or shape."""

    name: str
    roads: list[str] = []
    places: list[str] = []
    shapes: list[dict[str, Any]] = Field([], description="GeoJSON: geometries, features or collections.")
    distance_m: int = Field(300, description="How far to each side of a line or a point it reaches.")
    hours: list[str] = Field([], description="In the region's zone, as in 07:00-09:30. By default, all.")
    days: list[Day] = []
    key: str | None = Field(None, pattern="^[0-9a-f]{24}$", description="A removed watch's, to bring its link back.")

    def to_watch(self, site: Site) -> Watch:
        shapes = read_shapes(json.dumps(self.shapes).encode()) if self.shapes else []
        parts = self.model_dump(exclude={"name", "shapes", "key"})
        watch = make_watch(self.name, site.region, shapes=shapes, **parts)
        return replace(watch, key=self.key or watch.key)


class WatchList(Struct):
    watches: list[Watch]


class Label(Struct):
    """An incident in the desk's language. A jam that has ended is called by its worst level."""

    what: str
    place: str
    direction: str | None

    @classmethod
    def of(cls, incident: TrackedIncident, language: Language) -> "Label":
        level = (incident.peak if incident.ended else incident.level) or "delays"
        kind = level if incident.type == "jam" else incident.type
        what = language.counted("kinds", kind, 1) if kind in language.tables["kinds"] else language.type_words[kind]
        direction = incident.direction and language.say("directions", incident.direction)
        return cls(what, language.place_name(incident.place, incident.road), direction)


class Way(Situation, kw_only=True):
    """What is on a watch's way. `behind` says that it may be out of date, since the desk has a problem or lags."""

    watch: Watch
    time: int
    in_hours: bool
    behind: bool
    labels: dict[str, Label]  # By the incidents' ids.


def language_of(site: Site, code: str | None) -> Language:
    """Return a built-in language, or the desk's. A request may not name a file."""
    if code and code not in CODES:
        raise RoadpulseError(f"There is no language {code[:20]!r}. Choose from: {', '.join(CODES)}.")
    return built_in(code) if code else site.desk.rules.language


def is_visitor(site: Site, request: Request) -> bool:
    """Tell whether a request is let in only because the dashboard is public."""
    return site.settings.public and not request.state.may_change


def require_key(site: Site, request: Request, *names: str) -> None:
    """Refuse a visitor who names a watch by anything but its key, since a watch may be someone's way home."""
    if is_visitor(site, request) and any(names):
        with site.desk.store.read() as db:
            if not all(watches.is_key(db, name) for name in names):
                raise NotFoundError("That link opens no watch. Ask for the watch's own link, or sign in.")


def require_keys_in_url(site: Site, request: Request) -> None:
    in_path = [request.path_params["id"]] if request.scope["path"].startswith("/api/watches/") else []
    require_key(site, request, *in_path, *request.query_params.getlist("watch"))


def add_to(routes: Routes, site: Site) -> None:
    desk, store, zone = site.desk, site.desk.store, ZoneInfo(site.timezone)

    def list_watches(request: Request) -> WatchList:
        """Lists the watches. A visitor to a public dashboard gets none."""
        with store.read() as db:
            return WatchList([] if is_visitor(site, request) else watches.each(db))

    def add_watch(given: NewWatch) -> Watch:
        """Names a route or an area. Its id is made from the name."""
        watch = given.to_watch(site)
        with store.write() as db:
            watches.save(db, watch, is_new=True)
        return watch

    def read_watch(id: str) -> Watch:
        with store.read() as db:
            return watches.get(db, id)

    def replace_watch(id: str, given: NewWatch) -> Watch:
        """Changes a watch. It keeps its id and its key, and so its link."""
        watch = given.to_watch(site)
        with store.write() as db:
            return watches.change(db, id, watch)

    def remove_watch(id: str) -> Watch:
        with store.write() as db:
            return watches.remove(db, id)

    def check_way(id: str) -> Way:
        """Gives what is on a watch's way now, worst first, with what is planned or cleared in the last 30 minutes."""
        with store.read() as db:
            watch, clock = watches.get(db, id), state.progress(db).clock
            time = clock or now_ms()
            found = situation(db, watch, time - RECENT_MINUTES * 60_000)
        behind = not site.health().ok or (desk.live and time < now_ms() - BEHIND)
        in_hours = WeeklyHours(watch.hours, watch.days, zone).holds(time)
        told = *found.current, *found.cleared, *found.planned
        labels = {each.id: Label.of(each, desk.rules.language) for each in told}
        return Way(**asdict(found), watch=watch, time=time, in_hours=in_hours, behind=behind, labels=labels)

    def write_bulletin(
        watch: WatchName = None,
        minutes: Annotated[int, Query(ge=1, le=1440, description="How far back counts as new.")] = RECENT_MINUTES,
        language: LanguageCode = None,
        format: Annotated[str, Query(pattern="^(json|text)$")] = "json",
    ) -> Bulletin | Response:
        """Gives plain sentences on the city or a watch, worst first, as of the desk's clock."""
        words = language_of(site, language)
        with store.read() as db:
            chosen = watches.get(db, watch) if watch else None
            written = Newsreader(words, zone, site.region and site.region.title).bulletin(db, chosen, minutes)
        return written if format == "json" else Response(f"{written.text}\n", media_type="text/plain")

    routes.add("GET", "/watches", "Watches", list_watches)
    routes.add("POST", "/watches", "Watches", add_watch)
    routes.add("GET", "/watches/{id}", "Watches", read_watch)
    routes.add("PUT", "/watches/{id}", "Watches", replace_watch)
    routes.add("DELETE", "/watches/{id}", "Watches", remove_watch)
    routes.add("GET", "/watches/{id}/now", "Watches", check_way)
    routes.add("GET", "/bulletin", "Watches", write_bulletin, Bulletin)
