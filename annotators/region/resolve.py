"""From all the places of one post to the spots that they mean together."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from ...model.annotated import LEVELS, Level
from ...pipeline.annotations import Place
from .atlas import Spot
from .feature import WELL_KNOWN
from .meeting import Meeting, best_meeting
from .mentions import RIVAL_M, Mention, choose, guesses, mentions_of
from .region import Region
from .spots import holds, is_area, stretch

_LIST = re.compile(r"\b(?:and|or|also|but|then|via|use|take)\b|[&,;!?\n]", re.IGNORECASE)
_CORNER = re.compile(r"\b(?:intersection|corner|junction of|cross(?:ing|es)|meets?)\b", re.IGNORECASE)


class Found(Struct, gc=False):
    spot: Spot
    start: int
    end: int
    level: Level | None
    road: Mention | None = None  # The road that it was found on, which other places may be on too.


def resolve(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Found], list[Place]]:
    """The distinct spots, and the places that are wholly or partly unknown."""
    mentions, unknown = mentions_of(region, text, places)
    here = [mention for mention in mentions if mention.place.role != "toward"]
    found: list[Found] = []
    if len(here) > 1:
        found += _stretches(region, here, mentions)
        found += _meetings(region, text, [mention for mention in here if not mention.used])
    road_end = None
    for mention in here:
        place = mention.place
        follows_road = road_end is not None and not text[road_end : place.start].strip()
        if mention.used:
            road_end = place.end
        # A small name that is run together with a road, and is nowhere near it, is some other thing of that name.
        elif (spot := choose(mention, mentions)) and not (follows_road and spot.rank >= WELL_KNOWN):
            if spot.kind == "road":
                road_end = place.end
                spot = _narrowed(region, spot, mentions)
            found.append(_found(spot, mention))
    for mention in mentions:
        if not mention.used and not (mention.sure and mention.place.role == "toward") and mention.place not in unknown:
            unknown.append(mention.place)
    return _distinct(found) if len(found) > 1 else found, unknown


def severity(level: Level | None) -> int:
    return LEVELS.index(level) if level else -1


def _found(spot: Spot, first: Mention, *others: Mention) -> Found:
    first.used = True
    found = Found(spot, first.place.start, first.place.end, first.place.level)
    for mention in others:
        mention.used = True
        _widen(found, mention.place)
    return found


def _widen(found: Found, other: Place | Found) -> None:
    found.start, found.end = min(found.start, other.start), max(found.end, other.end)
    if severity(other.level) > severity(found.level):
        found.level = other.level


def _agree(one: Place | Found, other: Place) -> bool:
    return one.level == other.level or one.level is None or other.level is None


def _stretches(region: Region, here: Sequence[Mention], everything: Sequence[Mention]) -> list[Found]:
    found: list[Found] = []
    for one, other in pairwise([mention for mention in here if mention.place.role != "at"]):
        if one.used or one.place.role == other.place.role:
            continue
        start, end = (one, other) if one.place.role == "from" else (other, one)
        roads = [mention for mention in here if mention.place.role == "at" and _agree(mention.place, start.place)]
        roads.sort(key=lambda mention: abs(mention.place.start - start.place.start))
        for road in roads:
            if spot := _along(region, road, start, end):
                found.append(_found(spot, start, end, road))
                break
        else:
            first, last = choose(start, everything), choose(end, everything)
            if first and last and _are_ends(first, last) and (spot := stretch(region.atlas, first, last)):
                found.append(_found(spot, start, end))
    return found


def _along(region: Region, road: Mention, start: Mention, end: Mention) -> Spot | None:
    """The stretch of a named road. An end may be a side road, which stands for its crossing."""
    for spot in road.sure:
        only = Mention(road.place, [spot])
        if spot.kind == "road" and (first := best_meeting(region, only, start)):
            last = best_meeting(region, only, end)
            return stretch(region.atlas, _end(first), _end(last), spot.feature) if last else None
    return None


def _end(meeting: Meeting) -> Spot:
    _, spot, _, place = meeting
    return Spot(place.name, "junction", spot.centre, spot.radius, place.rank) if place.kind == "road" else place


def _are_ends(start: Spot, end: Spot) -> bool:
    """A road is the end of a stretch only if it is short beside the stretch."""
    return all(spot.kind != "road" or spot.radius <= abs(start.centre - end.centre) / 2 for spot in (start, end))


def _meetings(region: Region, text: str, here: Sequence[Mention]) -> list[Found]:
    """Joins each place with the one before it, or with the road that the one before it was on."""
    found: list[Found] = []
    for before, mention in pairwise(here):
        if not _agree(before.place, mention.place):
            continue
        last = found[-1] if before.used else None
        between = text[before.place.end : mention.place.start]
        listed = _LIST.search(between) is not None
        if last and not listed and _describes(region, mention, last.spot):
            mention.used = True
            _widen(last, mention.place)
            continue
        partner = last.road if last else before
        if not partner or not (meeting := best_meeting(region, partner, mention)):
            continue
        _, spot, one, other = meeting
        roads = (one.kind == "road") + (other.kind == "road")
        if listed and not _may_join(roads, text, between.strip(), bool(partner.sure and mention.sure)):
            continue
        found.append(_found(spot, mention, partner))
        if roads:
            found[-1].road = Mention(partner.place, [one]) if one.kind == "road" else Mention(mention.place, [other])

    # "Bamba and Wella on Galle Road" names the road last.
    for mention in here if found else ():
        if not mention.used and mention.sure and mention.sure[0].kind != "road":
            passing = [each.road for each in found if each.road and _agree(each, mention.place)]
            if passing and (meeting := best_meeting(region, passing[-1], Mention(mention.place, mention.sure))):
                found.append(_found(meeting.spot, mention))
    return found


def _may_join(roads: int, text: str, between: str, both_sure: bool) -> bool:
    """Whether two places with "and" or a comma between them are one spot, and not a list."""
    if roads == 2:
        return _CORNER.search(text) is not None or (between in (",", "&") and not both_sure)
    return roads == 1 or between == ","


def _describes(region: Region, mention: Mention, spot: Spot) -> bool:
    """Whether a further name only describes a spot that is already found, as its suburb or a shop there does."""
    return any(
        abs(other.centre - spot.centre) <= (other.radius * 1.5 if is_area(other) else RIVAL_M)
        and other.radius >= spot.radius / 2
        for other in mention.sure or guesses(region, mention, [spot])
        if other.kind != "road"
    )


def _narrowed(region: Region, road: Spot, mentions: Sequence[Mention]) -> Spot:
    """A road that someone took from one place toward another has its condition between the two."""
    ends = [spot for mention in mentions if mention.place.role == "toward" and (spot := choose(mention, mentions))]
    if len(ends) != 2 or road.feature < 0 or any(end.kind == "road" for end in ends):
        return road
    return stretch(region.atlas, ends[0], ends[1], road.feature) or road


def _distinct(found: Sequence[Found]) -> list[Found]:
    """Without repeats, and without a whole road or a city that only says where another of the spots is."""
    by_name: dict[str, Found] = {}
    for each in found:
        _widen(by_name.setdefault(each.spot.name, each), each)
    return [each for each in by_name.values() if not any(_frames(each, other) for other in by_name.values())]


def _frames(wide: Found, narrow: Found) -> bool:
    if wide is narrow or wide.level not in (None, narrow.level):
        return False
    return wide.spot.feature == narrow.spot.road >= 0 or (wide.spot.kind == "town" and holds(wide.spot, narrow.spot))
