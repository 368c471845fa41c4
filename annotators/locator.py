"""Puts a post's places on the map."""

import math
from collections.abc import Sequence

from ..model.annotated import LEVEL_NUMBERS, spot_id
from ..pipeline.annotations import Location, Place, UnknownPlace, Verdict
from ..pipeline.cas import Cas
from .region import Region
from .region.resolve import Placement, resolve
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
            cas.annotations += map(self._location, found)
            cas.annotations += [UnknownPlace(place.start, place.end) for place in unknown]

    def _location(self, found: Placement) -> Location:
        atlas, spot = self.region.atlas, found.spot
        lon, lat = atlas.plane.lon_lat(spot.centre)
        precision = math.ceil(math.hypot(spot.radius, atlas.error_m) / 10) * 10
        roads = roads_of(atlas, spot)
        road = atlas.names[roads[0]] if roads else None
        shape = atlas.plane.shape(spot.line or atlas.spine(spot.feature)) if spot.kind == "road" else ()
        name, level = spot.name, found.level
        return Location(found.start, found.end, name, lat, lon, precision, level, road, shape, spot_id(name, road))

    def close(self) -> None:
        pass
