"""Reports and alerts, with filters, paging and facets."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Query, Response
from msgspec import Struct
from pydantic import Field

from ...app.watches import with_map_names
from ...consumers import exports
from ...model.alerts import Alert
from ...model.annotated import IncidentKind, Level
from ...model.times import parse_span
from ...store import alerts
from ...store.alerts import AlertFilter
from ...store.posts import StoredPost, stored
from ...store.search import Filter, Search
from ...store.sql import Count
from ..site import Site
from .listing import Names, Paging, ScopeQuery, cursor_text, download
from .routes import Routes, Since, Until


class ReportFilters(ScopeQuery):
    q: str = Field("", max_length=1000, description='Words that must all occur. "Quote" a phrase.')
    place: Names = []
    level: list[Level] = []
    incident: list[IncidentKind] = []
    author: Names = []
    since: Since = None
    until: Until = None
    hour: list[Annotated[int, Field(ge=0, le=23)]] = []
    weekday: list[Annotated[int, Field(ge=0, le=6)]] = Field([], description="Monday is 0.")
    kind: list[Literal["report", "planned", "other", "dismissed"]] = ["report"]
    id: Names = []

    def to_filter(self, site: Site) -> Filter:
        since, until = parse_span(self.since, self.until, site.timezone)
        return Filter(
            words=self.q,
            places=with_map_names(site.region, self.place),
            levels=self.level,
            incidents=self.incident,
            authors=self.author,
            since=since,
            until=until,
            hours=self.hour,
            weekdays=self.weekday,
            kinds=self.kind,
            ids=self.id,
            scope=self.to_scope(site),
        )


class ReportQuery(Paging, ReportFilters):
    pass


class ReportDownload(ReportFilters):
    format: exports.Format = "csv"


class AlertQuery(Paging, ScopeQuery):
    rule: Names = []
    place: Names = []
    level: list[Level] = []
    incident: Names = []
    acknowledged: bool | None = None
    withdrawn: bool | None = None
    since: Since = None
    until: Until = None

    def to_filter(self, site: Site) -> AlertFilter:
        since, until = parse_span(self.since, self.until, site.timezone)
        return AlertFilter(
            rules=self.rule,
            places=with_map_names(site.region, self.place),
            levels=self.level,
            incidents=self.incident,
            acknowledged=self.acknowledged,
            withdrawn=self.withdrawn,
            since=since,
            until=until,
        )


class ReportPage(Struct):
    """A page of reports. `heat` has a row for each weekday from Monday, and a column for each local hour."""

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
        found = search.find(query.to_filter(site), query.limit, query.after, facets=query.facets)
        return ReportPage(
            found.total, list(map(stored, found.lines)), cursor_text(found.next), found.facets, found.heat
        )

    def download_reports(query: Annotated[ReportDownload, Query()]) -> Response:
        """Gives every report that matches as one file, oldest first, as `roadpulse export` does."""
        return download("reports", query.format, search.lines(query.to_filter(site)), exports.REPORTS)

    def search_alerts(query: Annotated[AlertQuery, Query()]) -> AlertPage:
        """Lists alerts, newest first. A filter that is repeated means any of its values."""
        with site.desk.store.read() as db:
            wanted = query.to_scope(site).narrow_alerts(db, query.to_filter(site))
            found, last = alerts.page(db, wanted, query.limit, query.after)
            facets = alerts.facets(db, wanted) if query.facets else None
            return AlertPage(alerts.count(db, wanted), found, cursor_text(last), facets)

    routes.add("GET", "/reports", "Search", search_reports)
    routes.add("GET", "/reports/export", "Search", download_reports, "text/csv")
    routes.add("GET", "/alerts", "Search", search_alerts)
