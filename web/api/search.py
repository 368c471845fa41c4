"""Reports and alerts, with filters, paging and facets."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Query
from msgspec import Struct
from pydantic import Field

from ...store import alerts
from ...store.alerts import Alert, AlertFilter
from ...store.paging import Count, Cursor
from ...store.posts import StoredLine
from ...store.search import Filter, Search
from ...transport.line import Cause
from ...transport.report import Level
from ..site import Site
from .moments import Since, Until, span
from .routes import Routes, stored

_Names = Annotated[list[str], Query(max_length=200, default_factory=list)]
_Levels = Annotated[list[Level], Query(default_factory=list)]
_Limit = Annotated[int, Query(ge=0, le=1000)]
_Cursor = Annotated[
    str | None, Query(pattern=r"^(-?[0-9]{1,18}_[0-9]{1,18})?$", description="`next` of the last page.")
]
_Facets = Annotated[bool, Query(description="Count each facet's values, leaving out that facet's own filter.")]
_Hours = Annotated[list[Annotated[int, Field(ge=0, le=23)]], Query(default_factory=list)]
_Weekdays = Annotated[list[Annotated[int, Field(ge=0, le=6)]], Query(default_factory=list, description="Monday is 0.")]
_Kinds = Annotated[
    list[Literal["report", "planned", "other", "dismissed"]],
    Query(default_factory=list, description="By default, report."),
]


class Reports(Struct):
    """`heat` has a row for each weekday from Monday, and a column for each hour, in the region's zone."""

    total: int
    reports: list[StoredLine]
    next: str | None
    facets: dict[str, list[Count]] | None
    heat: list[list[int]] | None


class Alerts(Struct):
    total: int
    alerts: Sequence[Alert]
    next: str | None
    facets: dict[str, list[Count]] | None


def add_to(routes: Routes, site: Site, search: Search) -> None:
    def search_reports(
        *,
        q: Annotated[str, Query(max_length=1000, description='Words that must all occur. "Quote" a phrase.')] = "",
        place: _Names,
        level: _Levels,
        incident: Annotated[list[Cause], Query(default_factory=list)],
        author: _Names,
        hour: _Hours,
        weekday: _Weekdays,
        kind: _Kinds,
        id: _Names,
        since: Since = None,
        until: Until = None,
        limit: _Limit = 50,
        cursor: _Cursor = None,
        facets: _Facets = False,
    ) -> Reports:
        """Newest first. A filter that is repeated means any of its values."""
        start, end = span(since, until, site.timezone)
        wanted = Filter(
            words=q,
            places=place,
            levels=level,
            incidents=incident,
            authors=author,
            hours=hour,
            weekdays=weekday,
            kinds=kind or ["report"],
            ids=id,
            since=start,
            until=end,
        )
        found = search.find(wanted, limit, _read(cursor), facets=facets)
        return Reports(found.total, list(map(stored, found.lines)), _written(found.next), found.facets, found.heat)

    def search_alerts(
        *,
        rule: _Names,
        place: _Names,
        level: _Levels,
        incident: _Names,
        acknowledged: bool | None = None,
        since: Since = None,
        until: Until = None,
        limit: _Limit = 50,
        cursor: _Cursor = None,
        facets: _Facets = False,
    ) -> Alerts:
        """Newest first. A filter that is repeated means any of its values."""
        start, end = span(since, until, site.timezone)
        wanted = AlertFilter(
            rules=rule,
            places=place,
            levels=level,
            incidents=incident,
            acknowledged=acknowledged,
            since=start,
            until=end,
        )
        with site.desk.store.read() as db:
            page, last = alerts.page(db, wanted, limit, _read(cursor))
            return Alerts(alerts.count(db, wanted), page, _written(last), alerts.facets(db, wanted) if facets else None)

    routes.add("GET", "/reports", "Search", search_reports)
    routes.add("GET", "/alerts", "Search", search_alerts)


def _read(cursor: str | None) -> Cursor | None:
    return Cursor(*map(int, cursor.split("_"))) if cursor else None


def _written(cursor: Cursor | None) -> str | None:
    return cursor and f"{cursor.time}_{cursor.key}"
