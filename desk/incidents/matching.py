"""Decides whether a sighting is about a known incident: by type, time, direction, spot, road and distance."""

from ...model.annotated import Spot
from ...model.incidents import IncidentType
from .footprints import CELL_M, VAGUE_M, Gap, Reach, footprint
from .sightings import LIFETIMES, MINUTE, Sighting
from .track import UNSPECIFIC, Track

LINGER = 30 * MINUTE
"""For how long a cleared incident still takes posts that call it over."""

JAM = Reach(CELL_M, 800, 250)
POINT = Reach(800, 500, 250)
SAME_SPOT = Reach(250, 250, 250)
EVENT = Reach(CELL_M, 1000, 1000)  # The widest.
REACHES: dict[IncidentType, Reach] = {"jam": JAM, "event": EVENT, "flood": Reach(CELL_M, 800, 500)}

_ENDS = Reach(CELL_M, CELL_M, 250)  # A march may be over on one road, and go on along the next.
_VEHICLES: tuple[IncidentType, ...] = ("accident", "breakdown")
_SCHEDULED: set[IncidentType] = {"closure", "roadworks", "event"}
TAILBACK = Reach(CELL_M, CELL_M, 250)
ALONGSIDE = Reach(1000, 300, 250)
CAUSE_REACHES: dict[IncidentType, Reach] = dict.fromkeys(_VEHICLES, TAILBACK)
"""How far from a jam its cause may be, when no post names one. Any other type must be `ALONGSIDE`."""

CAUSE_AFTER = 30 * MINUTE
"""For how long after a jam began its cause may first be reported."""

_CAUSE_WITHIN = 90 * MINUTE
_OPPOSITES = [
    ("northbound", "southbound"),
    ("eastbound", "westbound"),
    ("inbound", "outbound"),
    ("clockwise", "anticlockwise"),
]
_OPPOSITE = {one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])}


def are_opposite(direction: str | None, other: str | None) -> bool:
    return direction is not None and other is not None and _OPPOSITE.get(direction) == other


def fits(track: Track, seen: Sighting, gap: Gap) -> bool:
    """Tell whether a sighting may be about an incident that has been reported at this gap from it."""
    if track.type != seen.type and not _may_be_one_kind(track, seen):
        return False
    time, post = seen.record.time, seen.record.post
    if track.status == "expired":
        if seen.claim != "happening" or time >= track.updated + LIFETIMES[track.type]:
            return False
    elif track.ended is not None:
        if time >= track.ended + (LINGER if seen.claim == "ended" else 0):
            return False
    elif seen.claim == "ended" and not _may_end(track, seen, gap):
        return False
    if seen.trusted and seen.claim == "happening" and seen.type in _VEHICLES and seen.person in track.witnesses:
        if _names_another_place(track, seen) or len({track.direction, post.direction} - {None, "both"}) > 1:
            return False
        reach = SAME_SPOT  # An agency that names two spots, or two directions, tells of two crashes.
    else:
        reach = REACHES.get(track.type, POINT)
    return (
        gap.is_within(reach)
        and time >= track.started - LIFETIMES[track.type]
        and not (post.direction and are_opposite(track.direction, post.direction))
    )


def explains(track: Track, gap: Gap, spot: Spot, time: int, direction: str | None) -> bool:
    """Tell whether an incident is the likely cause of a jam at this spot, which is at this gap from it."""
    return (
        gap.is_within(CAUSE_REACHES.get(track.type, ALONGSIDE))
        and track.is_credible
        and time - track.updated < _CAUSE_WITHIN
        and not are_opposite(track.direction, direction)
        and max(track.spot.precision_m, spot.precision_m) <= VAGUE_M
    )


def continues(later: Track, track: Track, ended: int) -> bool:
    """Tell whether an incident's first report would have joined another, had that not wrongly `ended`."""
    gaps = (footprint(later.spot).gaps[footprint(spot)] for spot, _ in track.marks.values())
    return (
        ended <= later.started < track.expires
        and later.id != track.id
        and later.type == track.type
        and not are_opposite(later.direction, track.direction)
        and any(gap.is_within(REACHES.get(track.type, POINT)) for gap in gaps)
    )


def _may_be_one_kind(track: Track, seen: Sighting) -> bool:
    """Tell whether two types may name one thing. Tomorrow's closure may be roadworks, but is not today's crash."""
    if (track.status == "planned") != (seen.claim == "planned") and not {track.type, seen.type} <= _SCHEDULED:
        return False
    if seen.claim == "ended" and track.type in _VEHICLES and seen.type in _VEHICLES:
        return True  # "The lorry has been removed" does not say why it stood there.
    return track.type in UNSPECIFIC or seen.type in UNSPECIFIC


def _may_end(track: Track, seen: Sighting, gap: Gap) -> bool:
    """Tell whether a word that something is over, or that a road is clear, may be about an open incident."""
    post = seen.record.post
    if track.type == "roadworks" and post.status != "over" and post.incident is None:
        return False  # Traffic may well be free beside them.
    return track.happened and gap.is_within(_ENDS) and not (seen.unmapped and _names_another_place(track, seen))


def _names_another_place(track: Track, seen: Sighting) -> bool:
    """Tell whether both name a part of one road, and differ, where the map has at most one of those."""
    if seen.unmapped:
        return seen.unmapped != track.unmapped and bool(track.unmapped or track.spot.precision_m <= VAGUE_M)
    return track.unmapped is not None and seen.spot.precision_m <= VAGUE_M
