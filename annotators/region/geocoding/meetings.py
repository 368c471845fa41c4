"""Finds the spot that two names mean together: a crossing, a part of a road, or a place in a suburb."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..atlas import Atlas, MapSpot
from ..gazetteer import Gazetteer
from ..spots import ROADSIDE_M, covering, holds, reach
from .crossings import crossings, with_ramps
from .grid import grid_crossing
from .toponyms import RIVAL_M, Toponym, guesses, lookalikes, misfit, quadrant_of

_ALONG_M = 100
_SIDE_STREET_M = 600
_GUESS_GAP_M = 400
_MARK_GAP_M = 150
_SAME_CROSSING_M = 300
_WIDEST_TOSS_UP_M = 3_000

# The meeting with the lowest cost wins. Each step of rank costs 1.
_METRES_A_COST = 150
_CONTEXT_METRES_A_COST = 500
_WHOLE_ROAD_COST = 3
_WRONG_COMPASS_COST = 3
_TOSS_UP = 1


class Meeting(NamedTuple):
    cost: float
    spot: MapSpot
    one: MapSpot  # What the first name means there.
    other: MapSpot


def best_meeting(
    gazetteer: Gazetteer, first: Toponym, second: Toponym, context: Sequence[MapSpot] = ()
) -> Meeting | None:
    """Return the likeliest spot where two names meet. `context`, the rest of the post, settles a toss-up."""
    atlas = gazetteer.atlas
    is_whole = not (first.is_partial or second.is_partial)
    for ones, others, guessed in _pairings(gazetteer, first, second):
        meetings = [
            Meeting(gap / _METRES_A_COST, spot, one, other)
            for one in ones
            for other in others
            for spot, gap in _meet(atlas, one, other)
            if not guessed or _is_confirmed(atlas, one, other, gap, in_suburb=guessed == 1 and is_whole)
            # At an interchange of motorways, each has its own number for it.
            if not (first.is_mark or second.is_mark) or spot.road < 0 or gap <= _MARK_GAP_M + atlas.error_m
        ]
        if len(meetings) > 1 or first.compass or second.compass:  # Or else there is nothing to weigh or to rule out.
            meetings = [each._replace(cost=each.cost + _cost(atlas, first, second, each, guessed)) for each in meetings]
        if any(meeting.cost < math.inf for meeting in meetings):
            if first.is_mark or second.is_mark:
                meetings = _join_carriageways(meetings)
            best = meetings[0] if len(meetings) == 1 else _winner(atlas, meetings, context)
            return best and best._replace(spot=with_ramps(atlas, best.spot, [*ones, *others]))
    either = _in_the_grid(gazetteer, first, second), _in_the_grid(gazetteer, second, first, is_swapped=True)
    return min(filter(None, either), key=lambda meeting: meeting.cost, default=None)


def _in_the_grid(gazetteer: Gazetteer, road: Toponym, side: Toponym, *, is_swapped: bool = False) -> Meeting | None:
    """Find where a numbered street would cross a road, though the map does not show it there."""
    atlas, street = gazetteer.atlas, side.match.street
    if not road.is_road or not street or side.is_partial or not gazetteer.may_be_in_a_grid(street):
        return None
    street = replace(street, compass=street.compass or quadrant_of([side, road]), is_part=False)
    own = road.match.street
    if own and own.number and own.types & street.types:  # They run side by side.
        return None
    meetings: list[Meeting] = []
    for one in road.sure:
        if one.kind != "road" or one.feature < 0 or not atlas.has_shape(one.feature):
            continue
        # A named road may bound two quadrants, and be mapped in either. A numbered one there is another road.
        cost = min(misfit(atlas, road, one, street.compass), math.inf if own and own.number else _WRONG_COMPASS_COST)
        is_ramp = atlas.street_names(one.feature)[0].is_part
        if cost < math.inf and not is_ramp and (found := grid_crossing(gazetteer, one, street)):
            spot, gap = found
            other = MapSpot(spot.name.removeprefix(f"{one.name} at "), "road", spot.centre, spot.radius, spot.rank)
            meetings.append(Meeting(cost + gap / _METRES_A_COST, spot, *((other, one) if is_swapped else (one, other))))
    best = min(meetings, key=lambda meeting: meeting.cost, default=None)
    has_rival = best and any(each.cost < best.cost + _TOSS_UP and _apart(best, each) for each in meetings)
    return None if has_rival else best


def _pairings(
    gazetteer: Gazetteer, first: Toponym, second: Toponym
) -> Iterator[tuple[Sequence[MapSpot], Sequence[MapSpot], int]]:
    """Yield the meanings to try against each other, the surest first, and how many of the two sides are guesses."""
    yield first.sure, second.sure, 0
    if first.is_well_known_area and second.is_well_known_area:
        return
    if seconds := guesses(gazetteer, second, first.sure):
        yield first.sure, seconds, 1
    if firsts := guesses(gazetteer, first, second.sure or seconds):
        yield firsts, second.sure, 1
        yield firsts, seconds, 2
    ones, others = first.sure or firsts, second.sure or seconds
    if any(spot.kind == "road" for spot in (*ones, *others)):
        yield ones, lookalikes(gazetteer, second, ones), 2
        yield lookalikes(gazetteer, first, others), others, 2


def _is_confirmed(atlas: Atlas, one: MapSpot, other: MapSpot, gap: float, *, in_suburb: bool) -> bool:
    """Tell whether a guess is right beside a road that the post names, or in its suburb."""
    if one.name == other.name or gap > _GUESS_GAP_M + (other if one.kind == "road" else one).radius:
        return False
    if any(spot.kind == "road" and spot.feature >= 0 and atlas.has_shape(spot.feature) for spot in (one, other)):
        return True
    return in_suburb and (one.is_area or other.is_area)


def _cost(atlas: Atlas, first: Toponym, second: Toponym, meeting: Meeting, guessed: int) -> float:
    _, spot, one, other = meeting
    quadrant = quadrant_of([second, first])
    low, high = sorted((misfit(atlas, first, one, quadrant), misfit(atlas, second, other, quadrant)))
    # A road that bounds two quadrants is mapped in either, so one that fits makes up for one that does not.
    if high == math.inf and low < 1 and quadrant:
        high = _WRONG_COMPASS_COST
    # Of two crossings with the same names, that of the larger roads is no surer.
    rank = 0 if spot.is_crossing and not guessed else one.rank + other.rank
    return low + high + rank + _WHOLE_ROAD_COST * (spot.kind == "road")


def _join_carriageways(meetings: Sequence[Meeting]) -> Sequence[Meeting]:
    """Make one junction of an exit that the map marks on each carriageway, where its slip road leaves."""
    first = min(meetings, key=lambda meeting: (meeting.one.feature, meeting.other.feature))
    others = {meeting.spot.centre for meeting in meetings} - {first.spot.centre}
    point = replace(first.spot, radius=_ALONG_M)
    middle = covering(point, [replace(point, centre=centre) for centre in others])
    if middle.radius > _WIDEST_TOSS_UP_M:
        return meetings
    return [first._replace(spot=replace(middle, radius=max(middle.radius, first.spot.radius)))]


def _winner(atlas: Atlas, meetings: Sequence[Meeting], context: Sequence[MapSpot]) -> Meeting | None:
    """Return the cheapest meeting. In a toss-up it is made wide enough for its rivals, if they are near."""
    best = min(meetings, key=lambda meeting: meeting.cost)
    level = [meeting for meeting in meetings if meeting.cost < best.cost + _TOSS_UP]
    if context and any(_apart(best, meeting) for meeting in level):
        gaps = [min(atlas.distance(spot, meeting.spot.centre) for spot in context) for meeting in level]
        best = level[gaps.index(min(gaps))]
        level = [each for each, gap in zip(level, gaps, strict=True) if gap < 2 * min(gaps) + _CONTEXT_METRES_A_COST]
    if rivals := [meeting for meeting in level if _apart(best, meeting)]:
        spot = covering(best.spot, [meeting.spot for meeting in rivals])
        if all({each.one.feature, each.other.feature} == {best.one.feature, best.other.feature} for each in rivals):
            return best._replace(spot=replace(spot, name=atlas.corner_name(*sorted(s.feature for s in best[2:]))))
        return best._replace(spot=spot) if spot.radius <= _WIDEST_TOSS_UP_M else None
    if not best.spot.is_crossing:
        return best
    # Several parts of the two roads may meet here. The same pair names the crossing, however the post wrote them.
    here = [each for each in meetings if abs(each.spot.centre - best.spot.centre) <= _SAME_CROSSING_M]
    return min((each for each in here if each.spot.is_crossing), key=lambda each: _precedence(atlas, each))


def _apart(one: Meeting, other: Meeting) -> bool:
    if (one.one, one.other) == (other.one, other.other):
        return one is not other
    return abs(one.spot.centre - other.spot.centre) - one.spot.radius - other.spot.radius > RIVAL_M


def _precedence(atlas: Atlas, meeting: Meeting) -> tuple[bool, int, list[int]]:
    roads = sorted((meeting.one.feature, meeting.other.feature))
    return not atlas.crossing(*roads), sum(atlas.street_names(road)[0].is_part for road in roads), roads


def _meet(atlas: Atlas, one: MapSpot, other: MapSpot) -> Sequence[tuple[MapSpot, float]]:
    """Return each spot where both are, with the metres by which they miss each other."""
    if other.kind == "road" and one.kind != "road":
        one, other = other, one
    if abs(one.centre - other.centre) > one.radius + reach(atlas, other):
        return ()
    if one.name == other.name:
        return [(min(one, other, key=lambda spot: spot.radius), 0)]
    if other.kind == "road":
        if min(one.feature, other.feature) < 0:
            return ()
        return crossings(atlas, one.feature, other.feature) or _side_street(atlas, one, other)
    if one.kind == "road":
        return _beside(atlas, one, other)
    small, large = (one, other) if one.radius <= other.radius else (other, one)
    return [(small, abs(small.centre - large.centre) / 4)] if holds(large, small) else ()


def _side_street(atlas: Atlas, one: MapSpot, other: MapSpot) -> Sequence[tuple[MapSpot, float]]:
    """Find where a street that is known only as a point comes out on a road."""
    for road, street in ((one, other), (other, one)):
        nearest = None if atlas.has_shape(street.feature) else atlas.nearest(road.feature, street.centre)
        if nearest and (gap := abs(nearest[1] - street.centre)) <= _SIDE_STREET_M:
            name = atlas.corner_name(road.feature, street.feature)
            return [(MapSpot(name, "junction", nearest[1], ROADSIDE_M + gap / 2, street.rank, road=road.feature), gap)]
    return ()


def _beside(atlas: Atlas, road: MapSpot, place: MapSpot) -> Sequence[tuple[MapSpot, float]]:
    if road.feature < 0:
        return [(place, 0)]
    nearest = atlas.nearest(road.feature, place.centre)
    point = nearest[1] if nearest else place.centre
    gap = abs(point - place.centre)
    if gap > reach(atlas, place):
        return ()
    if place.kind == "junction" and road.radius > min(place.radius, _MARK_GAP_M):
        return [(MapSpot(place.name, "junction", place.centre, place.radius, place.rank, road=road.feature), gap)]
    if road.radius <= place.radius:
        return [(road, gap)]
    name = f"{atlas.names[road.feature]} at {place.name}"
    radius = max(place.radius, gap) if place.is_area else place.radius + _ALONG_M + gap / 2
    return [(MapSpot(name, "junction", point, radius, place.rank, road=road.feature), gap)]
