"""From all the places of one post to the spots that they mean together."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from ...model.annotated import LEVEL_NUMBERS, Level
from ...pipeline.annotations import Place
from .atlas import MapSpot
from .file import WELL_KNOWN
from .region import Region
from .spots import holds, stretch
from .toponyms import RIVAL_M, Meeting, Toponym, best_meeting, choose, find_toponyms, guesses

_LIST = re.compile(r"\b(?:and|or|also|but|then|via|use|take)\b|[&,;!?\n]", re.IGNORECASE)
_CORNER = re.compile(r"\b(?:intersection|corner|junction of|cross(?:ing|es)|meets?)\b", re.IGNORECASE)


class Placement(Struct, gc=False):
    spot: MapSpot
    start: int
    end: int
    level: Level | None
    road: Toponym | None = None  # The road that it was found on, which other places may be on too.


def resolve(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Placement], list[Place]]:
    """Return the distinct spots of a post, and the places that are wholly or partly unknown."""
    toponyms, unknown = find_toponyms(region, text, places)
    here = [toponym for toponym in toponyms if toponym.place.role != "toward"]
    found: list[Placement] = []
    if len(here) > 1:
        found = _stretches(region, here, toponyms) + _meetings(region, text, [each for each in here if not each.used])
    road_end = None
    for toponym in here:
        place = toponym.place
        follows_road = road_end is not None and not text[road_end : place.start].strip()
        if toponym.used:
            road_end = place.end
        # A small name that is run together with a road, and is nowhere near it, is some other thing of that name.
        elif (spot := choose(toponym, toponyms)) and not (follows_road and spot.rank >= WELL_KNOWN):
            if spot.kind == "road":
                road_end = place.end
                spot = _narrowed(region, spot, toponyms)
            found.append(_use(spot, toponym))
    for toponym in toponyms:
        if not toponym.used and not (toponym.sure and toponym.place.role == "toward") and toponym.place not in unknown:
            unknown.append(toponym.place)
    return _distinct(found) if len(found) > 1 else found, unknown


def _use(spot: MapSpot, *toponyms: Toponym) -> Placement:
    found = Placement(spot, toponyms[0].place.start, toponyms[0].place.end, None)
    for toponym in toponyms:
        toponym.used = True
        _widen(found, toponym.place)
    return found


def _widen(found: Placement, other: Place | Placement) -> None:
    found.start, found.end = min(found.start, other.start), max(found.end, other.end)
    if LEVEL_NUMBERS[other.level] > LEVEL_NUMBERS[found.level]:
        found.level = other.level


def _levels_agree(one: Place | Placement, other: Place) -> bool:
    return one.level == other.level or one.level is None or other.level is None


def _stretches(region: Region, here: Sequence[Toponym], everything: Sequence[Toponym]) -> list[Placement]:
    found: list[Placement] = []
    for one, other in pairwise([toponym for toponym in here if toponym.place.role != "at"]):
        if one.used or one.place.role == other.place.role:
            continue
        start, end = (one, other) if one.place.role == "from" else (other, one)
        roads = [
            toponym for toponym in here if toponym.place.role == "at" and _levels_agree(toponym.place, start.place)
        ]
        roads.sort(key=lambda toponym: abs(toponym.place.start - start.place.start))
        for road in roads:
            if spot := _along(region, road, start, end):
                found.append(_use(spot, start, end, road))
                break
        else:
            first, last = choose(start, everything), choose(end, everything)
            if first and last and _are_ends(first, last) and (spot := stretch(region.atlas, first, last)):
                found.append(_use(spot, start, end))
    return found


def _along(region: Region, road: Toponym, start: Toponym, end: Toponym) -> MapSpot | None:
    """Return the stretch of a named road. An end may be a side road, which stands for its crossing."""
    for spot in road.sure:
        only = Toponym(road.place, [spot])
        if spot.kind == "road" and (first := best_meeting(region, only, start)):
            last = best_meeting(region, only, end)
            return stretch(region.atlas, _end(first), _end(last), spot.feature) if last else None
    return None


def _end(meeting: Meeting) -> MapSpot:
    _, spot, _, place = meeting
    return MapSpot(place.name, "junction", spot.centre, spot.radius, place.rank) if place.kind == "road" else place


def _are_ends(start: MapSpot, end: MapSpot) -> bool:
    """Tell whether two spots can end a stretch, which a road can only if it is short beside it."""
    return all(spot.kind != "road" or spot.radius <= abs(start.centre - end.centre) / 2 for spot in (start, end))


def _meetings(region: Region, text: str, here: Sequence[Toponym]) -> list[Placement]:
    """Join each place with the one before it, or with the road that the one before it was on."""
    found: list[Placement] = []
    for before, toponym in pairwise(here):
        if not _levels_agree(before.place, toponym.place):
            continue
        last = found[-1] if before.used else None
        between = text[before.place.end : toponym.place.start]
        listed = _LIST.search(between) is not None
        if last and not listed and _describes(region, toponym, last.spot):
            toponym.used = True
            _widen(last, toponym.place)
            continue
        partner = last.road if last else before
        if not partner or not (meeting := best_meeting(region, partner, toponym)):
            continue
        _, spot, one, other = meeting
        roads = (one.kind == "road") + (other.kind == "road")
        if listed and not _may_join(roads, text, between.strip(), bool(partner.sure and toponym.sure)):
            continue
        found.append(_use(spot, toponym, partner))
        if roads:
            found[-1].road = Toponym(partner.place, [one]) if one.kind == "road" else Toponym(toponym.place, [other])

    # "Bamba and Wella on Galle Road" names the road last.
    for toponym in here if found else ():
        if not toponym.used and toponym.sure and toponym.sure[0].kind != "road":
            passing = [each.road for each in found if each.road and _levels_agree(each, toponym.place)]
            if passing and (meeting := best_meeting(region, passing[-1], Toponym(toponym.place, toponym.sure))):
                found.append(_use(meeting.spot, toponym))
    return found


def _may_join(roads: int, text: str, between: str, both_sure: bool) -> bool:
    """Tell whether two places with "and" or a comma between them are one spot, and not a list."""
    if roads == 2:
        return _CORNER.search(text) is not None or (between in (",", "&") and not both_sure)
    return roads == 1 or between == ","


def _describes(region: Region, toponym: Toponym, spot: MapSpot) -> bool:
    """Tell whether a further name only describes a spot that is already found, as its suburb or a shop there does."""
    return any(
        abs(other.centre - spot.centre) <= (other.radius * 1.5 if other.is_area else RIVAL_M)
        and other.radius >= spot.radius / 2
        for other in toponym.sure or guesses(region, toponym, [spot])
        if other.kind != "road"
    )


def _narrowed(region: Region, road: MapSpot, toponyms: Sequence[Toponym]) -> MapSpot:
    """Cut a road down to the part between where someone came from and where they are heading."""
    ends = [spot for toponym in toponyms if toponym.place.role == "toward" and (spot := choose(toponym, toponyms))]
    if len(ends) != 2 or road.feature < 0 or any(end.kind == "road" for end in ends):
        return road
    return stretch(region.atlas, ends[0], ends[1], road.feature) or road


def _distinct(found: Sequence[Placement]) -> list[Placement]:
    """Drop repeats, and a whole road or a city that only says where another of the spots is."""
    by_name: dict[str, Placement] = {}
    for each in found:
        _widen(by_name.setdefault(each.spot.name, each), each)
    return [each for each in by_name.values() if not any(_frames(each, other) for other in by_name.values())]


def _frames(wide: Placement, narrow: Placement) -> bool:
    if wide is narrow or wide.level not in (None, narrow.level):
        return False
    return wide.spot.feature == narrow.spot.road >= 0 or (wide.spot.kind == "town" and holds(wide.spot, narrow.spot))
