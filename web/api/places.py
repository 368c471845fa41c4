"""The region's places, and the names that it lacks."""

from itertools import islice
from typing import Annotated

from fastapi import Query
from msgspec import Struct, json
from pydantic import Field

from ...annotators.locator import Locator, spot_at
from ...annotators.region import Region, names
from ...annotators.region.atlas import METRES_PER_DEGREE, PIN_RADIUS_M
from ...model.annotated import AnnotatedPost, Spot
from ...model.errors import RoadpulseError
from ...model.posts import Post
from ...pipeline.annotations import Place
from ...pipeline.cas import Cas, to_annotated_post
from ...store import blocks, posts, trends
from ...store.posts import StoredPost, stored
from ...store.search import Search
from ..site import Site
from .routes import RequestBody, Routes

_FROM_ROADS_M = 2000


class KnownPlace(Struct):
    name: str
    kind: str
    lat: float
    lon: float


class UnknownName(Struct):
    text: str
    count: int
    example: StoredPost


class Somewhere(RequestBody):
    name: Annotated[str, Field(max_length=200)] | None = None
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=180)] | None = None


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

    routes.add("GET", "/places", "Places", find_places)
    routes.add("GET", "/unknown-places", "Places", list_unknown_places)


def region_of(site: Site) -> Region:
    if site.region is None:
        raise RoadpulseError("There is no region to find places in. Start roadpulse with --region.")
    return site.region


def spot_of(site: Site, to: Somewhere) -> Spot:
    """Return the spot that an operator has chosen. A point is named after the nearest road or place."""
    if to.lat is not None and to.lon is not None:
        spot = _spot_on_land(site.region, to.lat, to.lon) if site.region else None
        if spot is None or to.name:
            return Spot(
                to.name or f"{to.lat:.4f}, {to.lon:.4f}", to.lat, to.lon, PIN_RADIUS_M, None, spot and spot.road
            )
        return spot
    if not to.name or to.lat is not None or to.lon is not None:
        raise RoadpulseError('Give a known place\'s "name", or "lat" and "lon".')
    return _spot_named(region_of(site), to.name)


def refuse_the_sea(region: Region, lat: float, lon: float) -> None:
    """Raise an error if the region's own map has a coast, and the point lies off it."""
    from shapely import Point, Polygon  # It is slow to import.

    land = (each for each in region.basemap()["features"] if each["properties"]["kind"] == "land")
    coasts = [Polygon(ring) for each in land for ring in each["geometry"]["coordinates"]]
    if coasts and min(coast.distance(Point(lon, lat)) for coast in coasts) * METRES_PER_DEGREE > region.atlas.error_m:
        raise RoadpulseError(f"That point is in the sea, or outside {region.title}.")


def _spot_on_land(region: Region, lat: float, lon: float) -> Spot:
    refuse_the_sea(region, lat, lon)
    atlas = region.atlas
    has_every_road = not atlas.error_m and any(map(atlas.has_shape, range(len(atlas.kinds))))
    if not (spot := spot_at(region, lat, lon)) or (
        has_every_road and not atlas.around(atlas.plane.point(lat, lon), _FROM_ROADS_M)
    ):
        raise RoadpulseError(f"That point is far from every road and place of {region.title}.")
    return spot


def _spot_named(region: Region, name: str) -> Spot:
    """Locate a known place as a post that named it would be, with its road, shape and precision."""
    near = region.search(name)
    if not (same := [place for place in near if names.key(place.name) == names.key(name)]):
        hint = f' Did you mean "{near[0].name}"?' if near else ""
        raise RoadpulseError(f'The region {region.name} has no place called "{name}".{hint}')
    place = next((place for place in same if place.name == name), same[0])
    cas = Cas(Post(id="1", text=place.name), annotations=[Place(0, len(place.name))])
    Locator(region).process([cas])
    located = (spot for spot in to_annotated_post(cas).locations if spot.name == place.name)
    return next(located, Spot(place.name, place.lat, place.lon, PIN_RADIUS_M, None))


def _as_written(text: str, line: str) -> str:
    return next(
        (name for name in json.decode(line, type=AnnotatedPost).unknown_places if blocks.plain(name) == text), text
    )
