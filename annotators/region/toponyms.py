"""The names in a post (toponyms), the features that each may mean, and the choice among those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from ...pipeline.annotations import Place
from .atlas import Atlas, MapSpot
from .file import WELL_KNOWN
from .lookup import NameMatch, look_up, look_up_whole
from .region import Region
from .spots import meet

RIVAL_M = 500
"""Two meanings that are further apart than this are different spots."""

_MOST_CANDIDATES = 8
_NEIGHBOURHOOD_M = 5_000
_GUESS_GAP_M = 400

# The meeting with the lowest cost wins. Each step of rank costs 1.
_METRES_A_COST = 150
_WHOLE_ROAD_COST = 3
_TOSS_UP = 1


class Toponym(Struct, gc=False):
    place: Place
    sure: Sequence[MapSpot]  # What has this very name, the best known first.
    match: NameMatch = NameMatch()
    doubtful: Sequence[MapSpot] = ()  # The same, but the place has other words, so it may be part of an unknown name.
    is_partial: bool = False
    used: bool = False


def find_toponyms(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Toponym], list[Place]]:
    """Return a post's toponyms, and the places that have words which mean nothing in the region."""
    atlas = region.atlas
    toponyms: list[Toponym] = []
    unknown: list[Place] = []
    crowded: list[Toponym] = []
    for place, matches, unexplained in _look_up_all(region, text, places):
        if unexplained:
            unknown.append(place)
        for match in matches:
            sure = match.spots[:_MOST_CANDIDATES] or [*map(atlas.spot, match.features[:_MOST_CANDIDATES])]
            toponyms.append(Toponym(place, sure, match, (), unexplained))
            if len(match.features) > _MOST_CANDIDATES:
                crowded.append(toponyms[-1])
    for toponym in crowded:
        anchors = [spot for other in toponyms if len(other.sure) < _MOST_CANDIDATES for spot in other.sure]
        toponym.sure = _around(region, toponym.match.features, anchors)
    for toponym in toponyms if unknown else ():
        if toponym.is_partial:
            toponym.doubtful = [spot for spot in toponym.sure if spot.kind != "road"]
            toponym.sure = [spot for spot in toponym.sure if spot.kind == "road"]
    return toponyms, unknown


def _look_up_all(region: Region, text: str, places: Sequence[Place]) -> Iterator[tuple[Place, list[NameMatch], bool]]:
    """Look each place up, and join two that only a space divides if the region knows them as one name."""
    held = None
    for place in places:
        if held:
            before = held[0]
            if before.role == place.role and text[before.end : place.start] == " ":
                both = Place(before.start, place.end, place.role, before.level or place.level)
                if match := look_up_whole(region, text[both.start : both.end]):
                    held = both, [match], False
                    continue
            yield held
        held = place, *look_up(region, text[place.start : place.end], region.alias_version)
    if held:
        yield held


def _around(region: Region, features: Sequence[int], anchors: Sequence[MapSpot]) -> list[MapSpot]:
    """Pick, of the hundreds of Station Roads, the few that are near the post's plainer names."""
    if len(features) > _MOST_CANDIDATES and anchors:
        features = region.atlas.closest(features, anchors[:_MOST_CANDIDATES], _MOST_CANDIDATES)
    return [*map(region.atlas.spot, features[:_MOST_CANDIDATES])]


def guesses(region: Region, toponym: Toponym, anchors: Sequence[MapSpot]) -> Sequence[MapSpot]:
    """Return what a name may be short for. A well-known suburb's name means that suburb, and nothing else."""
    match, sure = toponym.match, toponym.sure
    if not match.key or (sure and sure[0].is_area and sure[0].rank <= WELL_KNOWN):
        return toponym.doubtful
    found = _around(region, region.index.shortened(match.key), anchors)
    return [*toponym.doubtful, *(spot for spot in found if spot.kind == "road" or not match.roads_only)]


def choose(toponym: Toponym, post: Sequence[Toponym]) -> MapSpot | None:
    """Pick the namesake that is near the post's other places, else the one that is plainly best known, else none."""
    spots = toponym.sure
    if len(spots) < 2:
        return spots[0] if spots else None
    if others := [other.sure[0] for other in post if len(other.sure) == 1]:
        gaps = [min(abs(spot.centre - other.centre) - other.radius for other in others) for spot in spots]
        near = [spot for spot, gap in zip(spots, gaps, strict=True) if gap - spot.radius <= _NEIGHBOURHOOD_M]
        if len(near) > 1 and near[0].rank == near[1].rank:
            nearest, second = sorted(gaps)[:2]
            if max(nearest, 0) * 2 + RIVAL_M < second:
                return spots[gaps.index(nearest)]
        spots = near or spots
    best = spots[0]
    rivals = [spot for spot in spots[1:] if abs(spot.centre - best.centre) > best.radius + RIVAL_M]
    if all(best.rank <= WELL_KNOWN and (best.rank < rival.rank or best.radius > 3 * rival.radius) for rival in rivals):
        return best
    return None


class Meeting(NamedTuple):
    cost: float
    spot: MapSpot
    one: MapSpot  # What the first name means there.
    other: MapSpot


def best_meeting(region: Region, first: Toponym, second: Toponym) -> Meeting | None:
    """Return the likeliest spot where two names meet, or None when two spots are as likely."""
    atlas = region.atlas
    is_whole = not (first.is_partial or second.is_partial)
    for ones, others, guessed in _pairings(region, first, second):
        meetings: list[Meeting] = []
        for one in ones:
            for other in others:
                if (met := meet(atlas, one, other)) and (
                    not guessed or _is_confirmed(atlas, one, other, met[1], in_suburb=guessed == 1 and is_whole)
                ):
                    spot, gap = met
                    cost = one.rank + other.rank + gap / _METRES_A_COST + _WHOLE_ROAD_COST * (spot.kind == "road")
                    meetings.append(Meeting(cost, spot, one, other))
        if meetings:
            return _clear_winner(meetings)
    return None


def _pairings(
    region: Region, first: Toponym, second: Toponym
) -> Iterator[tuple[Sequence[MapSpot], Sequence[MapSpot], int]]:
    """Yield the meanings to try against each other, the surest first, and how many of the two sides are guesses."""
    yield first.sure, second.sure, 0
    seconds = guesses(region, second, first.sure)
    yield first.sure, seconds, 1
    if second.sure or seconds:
        firsts = guesses(region, first, second.sure or seconds)
        yield firsts, second.sure, 1
        yield firsts, seconds, 2


def _is_confirmed(atlas: Atlas, one: MapSpot, other: MapSpot, gap: float, *, in_suburb: bool) -> bool:
    """Tell whether a guess is right beside a road that the post names, or in its suburb."""
    if one.name == other.name or gap > _GUESS_GAP_M + (other if one.kind == "road" else one).radius:
        return False
    if any(spot.kind == "road" and spot.feature >= 0 and atlas.has_shape(spot.feature) for spot in (one, other)):
        return True
    return in_suburb and (one.is_area or other.is_area)


def _clear_winner(meetings: Sequence[Meeting]) -> Meeting | None:
    best = min(meetings, key=lambda meeting: meeting.cost)
    for cost, spot, _, _ in meetings:
        apart = abs(spot.centre - best.spot.centre) - spot.radius - best.spot.radius
        if cost < best.cost + _TOSS_UP and apart > RIVAL_M:
            return None
    return best
