"""Puts a post's places on the map."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from ..model.annotated import LEVEL_NAMES, LEVEL_NUMBERS, Spot, spot_id
from ..pipeline.annotations import Congestion, Direction, Location, Place, UnknownPlace, Verdict
from ..pipeline.cas import Cas
from .region import Region
from .region.atlas import PIN_RADIUS_M, Atlas, MapSpot, readable
from .region.geocoding.resolve import Placement, resolve
from .region.spots import roads_of

_VAGUE_M = 3_000
_MOST_PLACES = 40
_EXACT_M = 200  # A post's own point must be this precise to place it, and this near a road to be on it.
_NEAR_M = 10_000
_MARK = re.compile(r"(?:Exit|km|mile) \d")


class Locator:
    """Adds a Location for each spot that has a condition, and an UnknownPlace for each place that it cannot find.

    A post that states no Direction gets one from the place that its traffic is going to, if that is plainly one way.
    """

    name = "locator"
    needs = ("Place",)
    gives = ("Location", "UnknownPlace", "Direction")

    def __init__(self, region: Region) -> None:
        self.region = region

    def process(self, batch: Sequence[Cas]) -> None:
        self.region.refresh()
        for cas in batch:
            verdict = cas.first(Verdict)
            if not verdict or verdict.report or verdict.planned:
                self._locate(cas)

    def _locate(self, cas: Cas) -> None:
        atlas, point, places = self.region.atlas, cas.post.point, cas.select(Place)
        geotag = None
        if point and point.precision_m <= _VAGUE_M:
            geotag = MapSpot("", "landmark", atlas.plane.point(point.lat, point.lon), point.precision_m, 0)
        stated = cas.first(Direction)
        found, unknown = resolve(
            self.region.gazetteer, cas.text, places[:_MOST_PLACES], geotag, stated and stated.heading
        )
        if geotag and geotag.radius <= _EXACT_M:
            _pin(atlas, geotag, found, is_unnamed=all(place.role == "toward" for place in unknown))
        if len(found) > 1:
            found.sort(key=lambda each: (each.spot.radius > _VAGUE_M, -LEVEL_NUMBERS[each.level], each.start))
        # A spot that the tagger did not mark has no level of its own, and takes the post's.
        if found and not found[0].level and all(place.role == "toward" for place in places):
            found[0].level = LEVEL_NAMES[max((LEVEL_NUMBERS[cue.level] for cue in cas.select(Congestion)), default=0)]
        for each in found:
            cas.add(replace(_location(atlas, each.spot), start=each.start, end=each.end, level=each.level))
            if each.direction:
                cas.add(Direction(each.start, each.end, each.direction))
        for place in unknown:
            cas.add(UnknownPlace(place.start, place.end))

    def close(self) -> None:
        pass


def spot_at(region: Region, lat: float, lon: float) -> Spot | None:
    """Return a point as a spot that is named after the nearest road or place, or None if it is outside the region."""
    spot = _named_point(region.atlas, region.atlas.plane.point(lat, lon))
    return _location(region.atlas, spot).to_spot() if spot else None


def _pin(atlas: Atlas, geotag: MapSpot, found: list[Placement], *, is_unnamed: bool) -> None:
    """Move a post to its own exact point, if it names no place, or only the whole road that the point is on."""
    if not found and is_unnamed and (spot := _named_point(atlas, geotag.centre)):
        found.append(Placement(spot, 0, 0, None))
    for each in found:
        road = each.spot
        is_whole_road = road.kind == "road" and not road.line and road.feature >= 0 and atlas.has_shape(road.feature)
        if is_whole_road and atlas.distance(road, geotag.centre) <= _EXACT_M + atlas.error_m:
            each.spot = _pin_on(road, geotag.centre)


def _pin_on(road: MapSpot, point: complex) -> MapSpot:
    return MapSpot(road.name, "landmark", point, PIN_RADIUS_M, road.rank, road=road.feature, is_pin=True)


def _named_point(atlas: Atlas, point: complex) -> MapSpot | None:
    nearby = atlas.around(point, _EXACT_M + atlas.error_m)
    if road := next((spot for _, spot in nearby if atlas.has_shape(spot.feature)), None):
        return _pin_on(road, point)
    for _, spot in nearby or atlas.around(point, _NEAR_M):
        return MapSpot(spot.name, "landmark", point, PIN_RADIUS_M, spot.rank, is_pin=True)
    return None


@lru_cache(maxsize=4096)
def _location(atlas: Atlas, spot: MapSpot) -> Location:
    """Return a spot in degrees, with its id and the name to read out, and no span or level yet."""
    lon, lat = atlas.plane.lon_lat(spot.centre)
    precision = math.ceil(math.hypot(spot.radius, 0 if spot.is_pin else atlas.error_m) / 10) * 10
    road = next((atlas.names[road] for road in roads_of(atlas, spot)), None)
    shape = atlas.plane.shape(spot.line or atlas.spine(spot.feature)) if spot.kind == "road" else ()
    # Two points on one long road are two spots, though both go by its name.
    identity = f"{spot.name} at {lat:.3f}, {lon:.3f}" if spot.is_pin else spot_id(spot.name, road)
    name = readable(identity if _MARK.match(spot.name) and not spot.is_pin else spot.name)
    return Location(0, 0, name, lat, lon, precision, None, road and readable(road), shape, identity)
