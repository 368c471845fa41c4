"""Reports and alerts, with filters, paging and facets."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, Query
from msgspec import Struct
from pydantic import Field

from ...model.alerts import Alert
from ...model.annotated import IncidentKind, Level
from ...store import alerts
from ...store.alerts import AlertFilter
from ...store.posts import StoredPost, stored
from ...store.search import Filter, Search
from ...store.sql import Count, Cursor
from ..site import Site
from .routes import Routes, Since, Until, parse_span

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


class ReportPage(Struct):
    """`heat` has a row for each weekday from Monday, and a column for each hour, in the region's zone."""

    total: int
    reports: list[StoredPost]
    next: str | None
    facets: dict[str, list[Count]] | None
    heat: list[list[int]] | None


class AlertPage(Struct):
    total: int
    alerts: Sequence[Alert]
    next: str | None
    facets: dict[str, list[Count]] | None


class _Page(NamedTuple):
    since: int | None
    until: int | None
    limit: int
    after: Cursor | None
    facets: bool


def add_to(routes: Routes, site: Site, search: Search) -> None:
    async def paging(
        since: Since = None, until: Until = None, limit: _Limit = 50, cursor: _Cursor = None, facets: _Facets = False
    ) -> _Page:
        after = Cursor(*map(int, cursor.split("_"))) if cursor else None
        return _Page(*parse_span(since, until, site.timezone), limit, after, facets)

    def search_reports(
        *,
        q: Annotated[str, Query(max_length=1000, description='Words that must all occur. "Quote" a phrase.')] = "",
        place: _Names,
        level: _Levels,
        incident: Annotated[list[IncidentKind], Query(default_factory=list)],
        author: _Names,
        hour: _Hours,
        weekday: _Weekdays,
        kind: _Kinds,
        id: _Names,
        page: Annotated[_Page, Depends(paging)],
    ) -> ReportPage:
        """Newest first. A filter that is repeated means any of its values."""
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
            since=page.since,
            until=page.until,
        )
        found = search.find(wanted, page.limit, page.after, facets=page.facets)
        return ReportPage(
            found.total, list(map(stored, found.lines)), _cursor_text(found.next), found.facets, found.heat
        )

    def search_alerts(
        *,
        rule: _Names,
        place: _Names,
        level: _Levels,
        incident: _Names,
        acknowledged: bool | None = None,
        page: Annotated[_Page, Depends(paging)],
    ) -> AlertPage:
        """Newest first. A filter that is repeated means any of its values."""
        wanted = AlertFilter(
            rules=rule,
            places=place,
            levels=level,
            incidents=incident,
            acknowledged=acknowledged,
            since=page.since,
            until=page.until,
        )
        with site.desk.store.read() as db:
            found, last = alerts.page(db, wanted, page.limit, page.after)
            facets = alerts.facets(db, wanted) if page.facets else None
            return AlertPage(alerts.count(db, wanted), found, _cursor_text(last), facets)

    routes.add("GET", "/reports", "Search", search_reports)
    routes.add("GET", "/alerts", "Search", search_alerts)


def _cursor_text(cursor: Cursor | None) -> str | None:
    return cursor and f"{cursor.time}_{cursor.key}"
