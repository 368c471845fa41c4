"""Reports and alerts, with filters, paging and facets."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query
from msgspec import Struct
from pydantic import BaseModel, Field

from ...model.alerts import Alert
from ...model.annotated import IncidentKind, Level
from ...store import alerts
from ...store.alerts import AlertFilter
from ...store.posts import StoredPost, stored
from ...store.search import Filter, Search
from ...store.sql import Count, Cursor
from ..site import Site
from .routes import Routes, Since, Until, parse_span

_Names = Annotated[list[str], Field(max_length=200)]


class _SharedQuery(BaseModel):
    place: _Names = []
    level: list[Level] = []
    since: Since = None
    until: Until = None
    limit: int = Field(50, ge=0, le=1000)
    cursor: str | None = Field(None, pattern=r"^(-?[0-9]{1,18}_[0-9]{1,18})?$", description="`next` of the last page.")
    facets: bool = Field(False, description="Count each facet's values, leaving out that facet's own filter.")

    @property
    def after(self) -> Cursor | None:
        return Cursor(*map(int, self.cursor.split("_"))) if self.cursor else None

    def filters(self, zone: str) -> dict[str, Any]:
        """Return the filters that reports and alerts share."""
        since, until = parse_span(self.since, self.until, zone)
        return {"places": self.place, "levels": self.level, "since": since, "until": until}


class ReportQuery(_SharedQuery):
    q: str = Field("", max_length=1000, description='Words that must all occur. "Quote" a phrase.')
    incident: list[IncidentKind] = []
    author: _Names = []
    hour: list[Annotated[int, Field(ge=0, le=23)]] = []
    weekday: list[Annotated[int, Field(ge=0, le=6)]] = Field([], description="Monday is 0.")
    kind: list[Literal["report", "planned", "other", "dismissed"]] = ["report"]
    id: _Names = []


class AlertQuery(_SharedQuery):
    rule: _Names = []
    incident: _Names = []
    acknowledged: bool | None = None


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


def add_to(routes: Routes, site: Site, search: Search) -> None:
    def search_reports(query: Annotated[ReportQuery, Query()]) -> ReportPage:
        """Lists reports, newest first. A filter that is repeated means any of its values."""
        wanted = Filter(
            words=query.q,
            incidents=query.incident,
            authors=query.author,
            hours=query.hour,
            weekdays=query.weekday,
            kinds=query.kind,
            ids=query.id,
            **query.filters(site.timezone),
        )
        found = search.find(wanted, query.limit, query.after, facets=query.facets)
        return ReportPage(
            found.total, list(map(stored, found.lines)), _cursor_text(found.next), found.facets, found.heat
        )

    def search_alerts(query: Annotated[AlertQuery, Query()]) -> AlertPage:
        """Lists alerts, newest first. A filter that is repeated means any of its values."""
        shared = query.filters(site.timezone)
        wanted = AlertFilter(rules=query.rule, incidents=query.incident, acknowledged=query.acknowledged, **shared)
        with site.desk.store.read() as db:
            found, last = alerts.page(db, wanted, query.limit, query.after)
            facets = alerts.facets(db, wanted) if query.facets else None
            return AlertPage(alerts.count(db, wanted), found, _cursor_text(last), facets)

    routes.add("GET", "/reports", "Search", search_reports)
    routes.add("GET", "/alerts", "Search", search_alerts)


def _cursor_text(cursor: Cursor | None) -> str | None:
    return cursor and f"{cursor.time}_{cursor.key}"
