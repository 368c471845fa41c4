"""One place's past, the timeline, and the map as it was."""

from typing import Annotated

from fastapi import Query

from ...desk.processor import RECENT, Changes
from ...desk.recovery import PastMap
from ...model.errors import NotFoundError
from ...model.times import parse_span, parse_time
from ...store import alerts, trends
from ...store.alerts import AlertFilter
from ...store.posts import stored
from ...store.search import Filter, Search
from ...store.trends import Histogram, PlaceHistory
from ..hub import Update, to_update
from ..site import Site
from .routes import At, Routes, Since, Until


def add_to(routes: Routes, site: Site, search: Search) -> None:
    past = PastMap(site.desk.store)

    def time_of(at: str | None) -> int:
        time = parse_time(at, site.timezone)
        return site.desk.progress.clock if time is None else time

    def describe_place(name: str, at: At = None) -> PlaceHistory:
        """Its last 20 reports, its last 24 hours, and its usual day."""
        if not (found := trends.place(search, name, time_of(at))):
            raise NotFoundError("No stored post is about a place of that name.")
        return found

    def count_over_time(
        since: Since = None, until: Until = None, buckets: Annotated[int, Query(ge=1, le=2000)] = 100
    ) -> Histogram:
        """Reports in equal stretches of time. By default they run from the first report to the last."""
        return trends.timeline(search, *parse_span(since, until, site.timezone), buckets)

    def look_back(at: At = None) -> Update:
        """The conditions that today's rules give for a past time, and the last 100 posts and alerts before it."""
        time = min(time_of(at), site.desk.progress.clock)
        with site.desk.store.read() as db:
            raised, _ = alerts.page(db, AlertFilter(until=time + 1), RECENT)
        found = search.find(Filter(kinds=("report", "planned", "other"), until=time + 1), RECENT)
        posts = [stored(line) for line in reversed(found.lines)]
        incidents, conditions = past.at(time, site.desk.rules)
        return to_update(Changes(time, posts, conditions, raised[::-1], incidents, whole=True))

    routes.add("GET", "/place", "History", describe_place)
    routes.add("GET", "/timeline", "History", count_over_time)
    routes.add("GET", "/moment", "History", look_back)
