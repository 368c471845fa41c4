"""Which meanings of two names fit together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .atlas import Atlas, Spot
from .mentions import RIVAL_M, Mention, guesses
from .region import Region
from .spots import is_area, meet

_GUESS_GAP_M = 400

# The meeting with the lowest cost wins. Each step of rank costs 1.
_METRES_A_COST = 150
_WHOLE_ROAD_COST = 3
_TOSS_UP = 1


class Meeting(NamedTuple):
    cost: float
    spot: Spot
    one: Spot  # What the first name means there.
    other: Spot


def best_meeting(region: Region, first: Mention, second: Mention) -> Meeting | None:
    """The likeliest spot where two names meet. A toss-up between two spots gives None."""
    atlas = region.atlas
    is_whole = not (first.is_partial or second.is_partial)
    for ones, others, guessed in _pairings(region, first, second):
        meetings: list[Meeting] = []
        for one in ones:
            for other in others:
                if (met := meet(atlas, one, other)) and (
                    not guessed or _vouched(atlas, one, other, met[1], in_suburb=guessed == 1 and is_whole)
                ):
                    spot, gap = met
                    cost = one.rank + other.rank + gap / _METRES_A_COST + _WHOLE_ROAD_COST * (spot.kind == "road")
                    meetings.append(Meeting(cost, spot, one, other))
        if meetings:
            return meetings[0] if len(meetings) == 1 else _plain_winner(meetings)
    return None


def _pairings(region: Region, first: Mention, second: Mention) -> Iterator[tuple[Sequence[Spot], Sequence[Spot], int]]:
    """The meanings to try against each other, the surest first, and how many of the two sides are guesses."""
    yield first.sure, second.sure, 0
    seconds = guesses(region, second, first.sure)
    yield first.sure, seconds, 1
    if second.sure or seconds:
        firsts = guesses(region, first, second.sure or seconds)
        yield firsts, second.sure, 1
        yield firsts, seconds, 2


def _vouched(atlas: Atlas, one: Spot, other: Spot, gap: float, *, in_suburb: bool) -> bool:
    """A part of a name proves little, unless it is right beside a road that the post names, or in its suburb."""
    if one.name == other.name or gap > _GUESS_GAP_M + (other if one.kind == "road" else one).radius:
        return False
    if any(spot.kind == "road" and spot.feature >= 0 and atlas.lines.has(spot.feature) for spot in (one, other)):
        return True
    return in_suburb and (is_area(one) or is_area(other))


def _plain_winner(meetings: Sequence[Meeting]) -> Meeting | None:
    best = min(meetings, key=lambda meeting: meeting.cost)
    for cost, spot, _, _ in meetings:
        apart = abs(spot.centre - best.spot.centre) - spot.radius - best.spot.radius
        if cost < best.cost + _TOSS_UP and apart > RIVAL_M:
            return None
    return best
