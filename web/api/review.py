"""The printable report on a day, a week or a month."""

from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from ..review import document
from ..review.periods import Unit
from ..site import Site
from .listing import WatchName
from .routes import Routes
from .watches import LanguageCode, language_of


class ReviewQuery(BaseModel):
    period: Unit = "week"
    date: str | None = Field(None, description="Any day of it, or `last`. By default, the day of the store's clock.")
    watch: WatchName = None
    language: LanguageCode = None


def add_to(routes: Routes, site: Site) -> None:
    def read_review(query: Annotated[ReviewQuery, Query()]) -> Response:
        """Gives a printable report on a day, a week or a month, as `roadpulse report` does."""
        zone = ZoneInfo(site.timezone)
        language = language_of(site, query.language)
        filename, html = document.write(
            site.desk.store, query.period, query.date, query.watch, zone, site.region, language
        )
        policy = f"{document.POLICY}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": policy, "Content-Disposition": f'inline; filename="{filename}"'}
        return HTMLResponse(html, headers=headers)

    routes.add("GET", "/review", "Incidents", read_review, "text/html")
