"""Decides whether a sighting is about a known incident: by type, time, direction, spot, road and distance."""

from functools import lru_cache
from typing import NamedTuple

from ...model.incidents import IncidentType
from .footprints import CELL_M, Footprint, distance, footprint
from .sightings import LIFETIMES, MINUTE, Sighting
from .track import UNSPECIFIC, Track

LINGER = 30 * MINUTE
"""For how long a cleared incident still takes posts: more that call it over, and late ones from before its end."""


class Reach(NamedTuple):
    """How many metres apart two sightings of one incident may be. None is more than `CELL_M`."""

    same_road: int
    elsewhere: int
    another_road: int  # When one of the two names its road, and the other lies on a different one.


JAM = Reach(1500, 800, 250)
POINT = Reach(800, 500, 250)
AREA = Reach(1500, 1500, 1500)
REACHES: dict[IncidentType, Reach] = {"jam": JAM, "event": AREA, "flood": AREA}

TAILBACK = Reach(CELL_M, CELL_M, 250)
ALONGSIDE = Reach(1000, 300, 250)
CAUSE_REACHES: dict[IncidentType, Reach] = {"accident": TAILBACK, "breakdown": TAILBACK}
"""How far from a jam its cause may be, when no post names one. Any other type must be `ALONGSIDE`."""

_OPPOSITES = [
    ("northbound", "southbound"),
    ("eastbound", "westbound"),
    ("inbound", "outbound"),
    ("clockwise", "anticlockwise"),
]
_OPPOSITE = {one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])}


def are_opposite(direction: str | None, other: str | None) -> bool:
    return direction is not None and other is not None and _OPPOSITE.get(direction) == other


def gap(track: Track, seen: Sighting, here: Footprint) -> float | None:
    """Return how far a sighting is from an incident that it may be about, or None if it cannot be."""
    time = seen.record.time
    if track.ended is not None and not (
        track.status == "cleared" and time < track.ended + (LINGER if seen.claim == "ended" else 0)
    ):
        return None
    if time < track.started - LIFETIMES[track.type] or are_opposite(track.direction, seen.record.post.direction):
        return None
    if seen.claim == "ended" and (track.status == "planned" or (track.type == "roadworks" and _is_about_traffic(seen))):
        return None
    if track.type != seen.type and track.type not in UNSPECIFIC and seen.type not in UNSPECIFIC:
        return None
    return 0.0 if seen.spot.id in track.marks else nearest(track, here, REACHES.get(track.type, POINT))


def continues(later: Track, track: Track) -> bool:
    """Tell whether an incident's first report would have joined another, had that not been called over."""
    return (
        track.started <= later.started < track.expires
        and later.id != track.id
        and later.type == track.type
        and not are_opposite(later.direction, track.direction)
        and (
            later.spot.id in track.marks
            or nearest(track, footprint(later.spot), REACHES.get(track.type, POINT)) is not None
        )
    )


def nearest(track: Track, here: Footprint, reach: Reach) -> float | None:
    """Return the distance to the nearest place within reach where an incident has been reported."""
    best = None
    for spot, _ in track.marks.values():
        found = _within(here, footprint(spot), reach)
        if found is not None and (best is None or found < best):
            best = found
    return best


def _is_about_traffic(seen: Sighting) -> bool:
    """Tell whether a post only says that the road is clear, which it may well be beside roadworks."""
    return seen.record.post.status != "over" and seen.record.post.incident is None


@lru_cache(50_000)
def _within(one: Footprint, other: Footprint, reach: Reach) -> float | None:
    roads, metres = (one.spot.road, other.spot.road), distance(one, other)
    same_road = roads[0] is not None and roads[0] == roads[1]
    if one.vague or other.vague:  # The distance keeps apart the namesakes of two towns. A nearer incident wins.
        return CELL_M if same_road and metres <= max(one.spot.precision_m, other.spot.precision_m) + CELL_M else None
    another_road = all(roads) and (one.names_road or other.names_road)
    limit = reach.same_road if same_road else reach.another_road if another_road else reach.elsewhere
    return metres if metres <= limit else None
