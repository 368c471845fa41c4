"""From all the places of one post to the spots that they mean together."""

import re
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from ...pipeline.annotations import Level, Place
from ...transport.report import LEVEL_NUMBERS
from .atlas import Atlas, Spot
from .mentions import Mention, best_meeting, choose, mentions_of
from .region import Region
from .spots import holds, is_area, stretch

_SAME_SPOT_M = 500
_LIST = re.compile(r"\b(?:and|or|also|but|then|via|use|take)\b|[&,;!?\n]", re.IGNORECASE)
_CORNER = re.compile(r"\b(?:intersection|corner|junction of|cross(?:ing|es)|meets?)\b", re.IGNORECASE)


class Found(Struct, gc=False):
    spot: Spot
    start: int
    end: int
    level: Level | None
    road: Mention | None = None  # The road that it was found on, which the places after it may be on too.


def resolve(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Found], list[Place]]:
    """The distinct spots, and the places that are wholly or partly unknown."""
    atlas = region.atlas
    mentions, unknown = mentions_of(region, text, places)
    here = [mention for mention in mentions if mention.place.role != "toward"]
    found: list[Found] = []
    if len(here) > 1:
        found += _stretches(atlas, here, mentions)
        found += _meetings(atlas, text, [mention for mention in here if not mention.used], mentions)
    for mention in here:
        if not mention.used and (spot := choose(mention, mentions)):
            if spot.kind == "road" and len(mentions) > 2:
                spot = _narrowed(atlas, spot, mentions)
            found.append(_found(spot, mention))
    for mention in mentions:
        if not mention.used and not (mention.sure and mention.place.role == "toward"):
            unknown.append(mention.place)
    if len(unknown) > 1:
        unknown = [place for place in places if place in unknown]
    return _distinct(found) if len(found) > 1 else found, unknown


def _found(spot: Spot, *mentions: Mention) -> Found:
    first = mentions[0].place
    found = Found(spot, first.start, first.end, first.level)
    for mention in mentions:
        mention.used = True
        _widen(found, mention.place)
    return found


def _widen(found: Found, other: Place | Found) -> None:
    found.start, found.end = min(found.start, other.start), max(found.end, other.end)
    if LEVEL_NUMBERS[other.level] > LEVEL_NUMBERS[found.level]:
        found.level = other.level


def _agree(one: Place | Found, other: Place) -> bool:
    return one.level == other.level or one.level is None or other.level is None


def _stretches(atlas: Atlas, here: Sequence[Mention], everything: Sequence[Mention]) -> list[Found]:
    ends = [mention for mention in here if mention.place.role != "at"]
    found: list[Found] = []
    for one, other in pairwise(ends):
        if one.used or one.place.role == other.place.role:
            continue
        start, end = (one, other) if one.place.role == "from" else (other, one)
        roads = [mention for mention in here if mention.place.role == "at" and _agree(mention.place, start.place)]
        roads.sort(key=lambda mention: abs(mention.place.start - start.place.start))
        for road in roads:
            if spot := _along(atlas, road, start, end):
                found.append(_found(spot, start, end, road))
                break
        else:
            first, last = choose(start, everything), choose(end, everything)
            if first and last and (spot := _across(atlas, first, last)):
                found.append(_found(spot, start, end))
    return found


def _along(atlas: Atlas, road: Mention, start: Mention, end: Mention) -> Spot | None:
    """The stretch of a named road. An end may be a side road, which stands for its crossing."""
    for spot in road.sure:
        if spot.kind == "road":
            only = Mention(road.place, [spot], [])
            first, last = best_meeting(atlas, only, start), best_meeting(atlas, only, end)
            if first and last:
                return stretch(atlas, _end(*first), _end(*last), spot.feature)
    return None


def _end(meeting: Spot, _road: Spot, place: Spot) -> Spot:
    if place.kind != "road":
        return place
    return Spot(place.name, "junction", meeting.centre, meeting.radius, place.rank)


def _across(atlas: Atlas, start: Spot, end: Spot) -> Spot | None:
    """A stretch with no road named. From a road to a place, the road is too long to be an end."""
    if any(spot.kind == "road" and spot.radius > abs(start.centre - end.centre) / 2 for spot in (start, end)):
        return None
    return stretch(atlas, start, end)


def _meetings(atlas: Atlas, text: str, here: Sequence[Mention], everything: Sequence[Mention]) -> list[Found]:
    """Joins each place with the one before it, or with the road that the one before it was on."""
    found: list[Found] = []
    for before, mention in pairwise(here):
        if not _agree(before.place, mention.place):
            continue
        last = found[-1] if before.used and found else None
        between = text[before.place.end : mention.place.start]
        listed = bool(_LIST.search(between))
        if last and not listed and _is_at(last.spot, mention):
            mention.used = True
            _widen(last, mention.place)
            continue
        partner = last.road if last else before
        if not partner or not (best := best_meeting(atlas, partner, mention)):
            continue
        spot, one, other = best
        if listed and one.kind == other.kind == "road" and not _is_corner(text, between, partner, mention):
            continue
        if listed and "road" not in (one.kind, other.kind) and between.strip() != ",":
            continue
        found.append(_found(spot, mention, partner))
        if "road" in (one.kind, other.kind):
            road, owner = (one, partner) if one.kind == "road" else (other, mention)
            found[-1].road = Mention(owner.place, [road], [])
    return found


def _is_corner(text: str, between: str, one: Mention, other: Mention) -> bool:
    """Whether two roads with "and" or a comma between them are a crossing, and not a list."""
    return bool(_CORNER.search(text)) or (between.strip() in (",", "&") and not (one.sure and other.sure))


def _is_at(spot: Spot, mention: Mention) -> bool:
    """Whether a further name only describes a spot that is already found, as its suburb or a shop there does."""
    return any(
        abs(other.centre - spot.centre) <= (other.radius * 1.5 if is_area(other) else _SAME_SPOT_M)
        and other.radius >= spot.radius / 2
        for other in (*mention.sure, *mention.guesses)
        if other.kind != "road"
    )


def _narrowed(atlas: Atlas, road: Spot, mentions: Sequence[Mention]) -> Spot:
    """A road that someone took from one place toward another has its condition between the two."""
    ends = [spot for mention in mentions if mention.place.role == "toward" and (spot := choose(mention, mentions))]
    if len(ends) != 2 or any(end.kind == "road" for end in ends):
        return road
    return stretch(atlas, ends[0], ends[1], road.feature) or road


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
