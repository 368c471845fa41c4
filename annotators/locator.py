"""Puts a post's places on the map."""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from ..model.annotated import LEVEL_NUMBERS, spot_id
from ..pipeline.annotations import Location, Place, UnknownPlace, Verdict
from ..pipeline.cas import Cas
from .region import Region
from .region.atlas import Atlas, MapSpot
from .region.resolve import resolve
from .region.spots import roads_of

_VAGUE_M = 3_000
_MOST_PLACES = 40


class Locator:
    """Adds a Location for each spot that has a condition, and an UnknownPlace for each place that it cannot find."""

    name = "locator"
    needs = ("Place",)
    gives = ("Location", "UnknownPlace")

    def __init__(self, region: Region) -> None:
        self.region = region

    def process(self, batch: Sequence[Cas]) -> None:
        self.region.refresh()
        for cas in batch:
            places = cas.select(Place)
            if not places or ((verdict := cas.first(Verdict)) and not verdict.report):
                continue
            found, unknown = resolve(self.region, cas.text, places[:_MOST_PLACES])
            found.sort(key=lambda each: (each.spot.radius > _VAGUE_M, -LEVEL_NUMBERS[each.level], each.start))
            for each in found:
                location = _location(self.region.atlas, each.spot)
                cas.add(replace(location, start=each.start, end=each.end, level=each.level))
            cas.annotations += [UnknownPlace(place.start, place.end) for place in unknown]

    def close(self) -> None:
        pass


@lru_cache(maxsize=4096)
def _location(atlas: Atlas, spot: MapSpot) -> Location:
    """Return a spot in degrees, with no span or level yet."""
    lon, lat = atlas.plane.lon_lat(spot.centre)
    precision = math.ceil(math.hypot(spot.radius, atlas.error_m) / 10) * 10
    road = next((atlas.names[road] for road in roads_of(atlas, spot)), None)
    shape = atlas.plane.shape(spot.line or atlas.spine(spot.feature)) if spot.kind == "road" else ()
    return Location(0, 0, spot.name, lat, lon, precision, None, road, shape, spot_id(spot.name, road))
