"""The region's places, the names that it lacks, and aliases for those."""

from itertools import islice
from typing import Annotated

from fastapi import Query
from msgspec import Struct, json

from ...annotators.region import Region, append_alias
from ...model.annotated import AnnotatedPost
from ...model.errors import RoadpulseError, UnavailableError
from ...store import blocks, posts, trends
from ...store.posts import StoredPost, stored
from ...store.search import Search
from ..site import Site
from .routes import RequestBody, Routes


class KnownPlace(Struct):
    name: str
    kind: str
    lat: float
    lon: float


class UnknownName(Struct):
    text: str
    count: int
    example: StoredPost


class NewAlias(RequestBody):
    """Give a known place's name, or a latitude and a longitude."""

    alias: str
    name: str | None = None
    lat: float | None = None
    lon: float | None = None


def region_of(site: Site) -> Region:
    if site.region is None:
        raise RoadpulseError("There is no region to find places in. Start roadpulse with --region.")
    return site.region


def add_to(routes: Routes, site: Site, search: Search) -> None:
    def find_places(
        q: Annotated[str, Query(max_length=200)], limit: Annotated[int, Query(ge=1, le=100)] = 10
    ) -> list[KnownPlace]:
        """The region's places that someone who has typed this much may mean, the likeliest first."""
        return [KnownPlace(*place) for place in site.region.search(q, limit)] if site.region else []

    def list_unknown_places(limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> list[UnknownName]:
        """Names in reports that the region did not know and that have no alias yet, commonest first."""
        if site.region:
            site.region.refresh()
        unknown = (row for row in trends.unknown_places(search) if not (site.region and site.region.has_alias(row[0])))
        with site.desk.store.read() as db:
            return [
                UnknownName(_as_written(text, line), count, stored(line))
                for text, count, key in islice(unknown, limit)
                for line in posts.by_key(db, [key])
            ]

    def add_alias(given: NewAlias) -> None:
        """From now on, posts that use this name are placed there. Stored reports stay as they are."""
        region = region_of(site)
        region.add_alias(given.alias, name=given.name, lat=given.lat, lon=given.lon)
        if region.alias_file:
            try:
                append_alias(region.alias_file, given.alias, name=given.name, lat=given.lat, lon=given.lon)
            except OSError as error:
                cause = f"{region.alias_file} cannot be written ({error.strerror}), so the alias will not last."
                raise UnavailableError(f"{cause} Mend that, and add it again.") from error

    routes.add("GET", "/places", "Places", find_places)
    routes.add("GET", "/unknown-places", "Places", list_unknown_places)
    routes.add("POST", "/aliases", "Places", add_alias)


def _as_written(text: str, line: str) -> str:
    return next(
        (name for name in json.decode(line, type=AnnotatedPost).unknown_places if blocks.plain(name) == text), text
    )
