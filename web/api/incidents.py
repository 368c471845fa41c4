"""Incidents: searching them, the story of one, and what an operator can do to them."""

from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from msgspec import Struct, json
from msgspec.structs import asdict, replace
from pydantic import Field

from ...app.watches import with_map_names
from ...consumers import exports
from ...desk.incidents import actions
from ...model.alerts import Alert
from ...model.annotated import Level
from ...model.incidents import Action, IncidentStatus, IncidentType, TrackedIncident
from ...model.times import parse_span, to_ms
from ...store import alerts, incidents, posts, words
from ...store.alerts import AlertFilter
from ...store.database import Store
from ...store.incidents import IncidentFilter
from ...store.posts import StoredPost
from ...store.sql import Count
from ..site import Site
from .listing import Names, ScopeQuery, download
from .places import Somewhere, spot_of
from .routes import RequestBody, Routes, Since, Until

_FIRST_POSTS, _LAST_POSTS = 50, 150  # Of a story. Those between are only counted.

_Note = Annotated[str, Field(max_length=actions.MAX_NOTE)]


class IncidentFilters(ScopeQuery):
    status: list[IncidentStatus] = []
    type: list[IncidentType] = []
    level: list[Level] = Field([], description="A jam's worst.")
    place: Names = []
    since: Since = None
    until: Until = None
    q: str = Field("", max_length=1000, description="Words that must all occur in one of its posts.")
    id: Names = []

    def to_filter(self, site: Site) -> IncidentFilter:
        store, (since, until) = site.desk.store, parse_span(self.since, self.until, site.timezone)
        wanted = IncidentFilter(
            ids=self.id,
            statuses=self.status,
            types=self.type,
            levels=self.level,
            places=with_map_names(site.region, self.place),
            since=since,
            until=until,
            among=_with_words(store, self.q) if self.q.strip() else None,
        )
        with store.read() as db:
            return self.to_scope(site).narrow_incidents(db, wanted)


class IncidentQuery(IncidentFilters):
    limit: int = Field(50, ge=0, le=1000)
    cursor: str | None = Field(None, pattern=r"^(-?[0-9]{1,18}_\w{1,40})?$", description="`next` of the last page.")
    facets: bool = Field(False, description="Count each facet's values, leaving out that facet's own filter.")


class IncidentDownload(IncidentFilters):
    format: exports.Format = "csv"


class IncidentPage(Struct):
    total: int
    incidents: list[TrackedIncident]
    next: str | None
    facets: dict[str, list[Count]] | None


class Story(TrackedIncident, kw_only=True):
    """An incident with what happened to it, each list oldest first. Only those who may make changes get `actions`."""

    reports: list[StoredPost]
    alerts: list[Alert]
    actions: list[Action]


class NewIncident(Somewhere):
    """Give a known place's name, or a latitude and a longitude."""

    type: IncidentType
    level: Literal["moderate", "heavy", "standstill"] | None = Field(None, description="A jam's. By default, heavy.")
    direction: Literal["northbound", "southbound", "eastbound", "westbound", "inbound", "outbound", "both"] | None = (
        None
    )
    text: _Note = ""
    planned: bool = False


class NoteRequest(RequestBody):
    note: _Note


class MergeRequest(RequestBody):
    into: str


class SplitRequest(RequestBody):
    posts: list[str]


def add_to(routes: Routes, site: Site) -> None:
    store = site.desk.store

    def search_incidents(query: Annotated[IncidentQuery, Query()]) -> IncidentPage:
        """Lists incidents, the last to start first. One meets `since` and `until` if it was open between them."""
        wanted, (start, _, name) = query.to_filter(site), (query.cursor or "").partition("_")
        with store.read() as db:
            found = incidents.page(db, wanted, query.limit + 1, (int(start), name) if start else None)
            total, facets = incidents.count(db, wanted), incidents.facets(db, wanted) if query.facets else None
        last = found[-2] if 0 < query.limit < len(found) else None
        return IncidentPage(total, found[: query.limit], last and f"{to_ms(last.started)}_{last.id}", facets)

    def download_incidents(query: Annotated[IncidentDownload, Query()]) -> Response:
        """Gives every incident that matches as one file, oldest first, as `roadpulse export --incidents` does."""
        return download("incidents", query.format, _lines(store, query.to_filter(site)), exports.INCIDENTS)

    def read_story(id: str, request: Request) -> Story:
        """Gives one incident with its posts, alerts and actions. Of over 200 posts, it gives the first and the last."""
        with store.read() as db:
            incident = incidents.by_id(db, id)
            keys = list(dict.fromkeys(link.post for link in incidents.links(db, "incident", [id])))
            lines = posts.by_key(db, keys[:_FIRST_POSTS] + keys[_FIRST_POSTS:][-_LAST_POSTS:])
            raised = [json.decode(line, type=Alert) for line in alerts.lines(db, AlertFilter(incident_ids=[id]))]
            done = incidents.actions(db, "incident", id) + incidents.actions(db, "other", id)
        reports = sorted((json.decode(line, type=StoredPost) for line in lines), key=lambda post: post.created_at or 0)
        if not request.state.may_change:
            reports, done = [post for post in reports if not post.dismissed], []
        done = sorted((action for action, *_ in done), key=lambda action: action.id)
        return Story(**asdict(incident), reports=reports, alerts=raised, actions=done)

    routes.add("GET", "/incidents", "Incidents", search_incidents)
    routes.add("GET", "/incidents/export", "Incidents", download_incidents, "text/csv")
    routes.add("GET", "/incidents/{id}", "Incidents", read_story)
    _add_actions(routes, site)


def _add_actions(routes: Routes, site: Site) -> None:
    desk = site.desk

    def enter_incident(given: NewIncident) -> Action:
        """Enters one by hand, as a trusted report. It joins a known incident as any report would."""
        spot = replace(spot_of(site, given), level=given.level)
        return desk.enter(given.type, spot, given.text, direction=given.direction, planned=given.planned)

    def confirm_incident(id: str) -> Action:
        """Vouches for it, as a trusted account would."""
        return desk.act(actions.change_status, id, "confirm")

    def close_incident(id: str) -> Action:
        """Marks it as cleared."""
        return desk.act(actions.change_status, id, "close")

    def reopen_incident(id: str) -> Action:
        """Opens one that has cleared or expired again."""
        return desk.act(actions.change_status, id, "reopen")

    def add_note(id: str, given: NoteRequest) -> Action:
        """Adds a note, which only those who may make changes can read."""
        return desk.act(actions.add_note, id, given.note)

    def merge_incident(id: str, given: MergeRequest) -> Action:
        """Gives all of its posts to another incident."""
        return desk.act(actions.merge, id, given.into)

    def split_incident(id: str, given: SplitRequest) -> Action:
        """Makes a new incident of some of its posts. The action's `other` is the new one's id."""
        return desk.act(actions.split, id, given.posts)

    def undo_action(id: Annotated[int, Field(ge=0, lt=2**63)]) -> Action:
        """Takes back any action, by the `id` in its answer."""
        return desk.act(actions.undo, id)

    routes.add("POST", "/incidents", "Incidents", enter_incident)
    routes.add("POST", "/incidents/{id}/confirm", "Incidents", confirm_incident)
    routes.add("POST", "/incidents/{id}/close", "Incidents", close_incident)
    routes.add("POST", "/incidents/{id}/reopen", "Incidents", reopen_incident)
    routes.add("POST", "/incidents/{id}/note", "Incidents", add_note)
    routes.add("POST", "/incidents/{id}/merge", "Incidents", merge_incident)
    routes.add("POST", "/incidents/{id}/split", "Incidents", split_incident)
    routes.add("POST", "/actions/{id}/undo", "Incidents", undo_action)


def _with_words(store: Store, text: str) -> list[str]:
    words.catch_up(store)
    with store.read() as db:
        return sorted(set(incidents.of_posts(db, words.matching(db, text).tolist())))


def _lines(store: Store, wanted: IncidentFilter) -> Iterator[str]:
    """Yield incidents as JSON. No transaction stays open between pages, for as long as a slow client would keep it."""
    after = None
    while True:
        with store.read() as db:
            found = incidents.page(db, wanted, 1000, after, newest_first=False)
        if not found:
            return
        yield from (json.encode(incident).decode() for incident in found)
        after = to_ms(found[-1].started), found[-1].id
