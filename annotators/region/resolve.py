"""From all the places of one post to the spots that they mean together."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ...pipeline.annotations import Level, Place
from ...transport.report import LEVEL_NUMBERS
from .atlas import Atlas, Spot
from .mentions import Mention, choose, mentions_of
from .region import Region
from .spots import is_area, meet, stretch

_GUESS_GAP_M = 250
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
    for one, other in zip(ends, ends[1:], strict=False):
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
            first, last = _best_meeting(atlas, only, start), _best_meeting(atlas, only, end)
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
    for before, mention in zip(here, here[1:], strict=False):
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
        if not partner or not (best := _best_meeting(atlas, partner, mention)):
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


def _best_meeting(atlas: Atlas, first: Mention, second: Mention) -> tuple[Spot, Spot, Spot] | None:
    """The likeliest spot where two names meet, and what each of them means there."""
    best, lowest = None, 1e9
    for one_at, one in enumerate((*first.sure, *first.guesses)):
        for other_at, other in enumerate((*second.sure, *second.guesses)):
            guessed = [spot for spot, is_guess in (
                (one, one_at >= len(first.sure)), (other, other_at >= len(second.sure))) if is_guess]
            has_road = one.kind == "road" or other.kind == "road"
            cost = 4 * len(guessed) + one.rank + other.rank
            if cost >= lowest or (guessed and (one.name == other.name or (len(guessed) == 2 and not has_road))):
                continue
            if met := meet(atlas, one, other):
                spot, gap = met
                if guessed and gap > _GUESS_GAP_M + (other if one.kind == "road" else one).radius:
                    continue
                cost += gap / 150 + (3 if spot.kind == "road" else 0)
                if cost < lowest:
                    best, lowest = (spot, one, other), cost
    return best


def _narrowed(atlas: Atlas, road: Spot, mentions: Sequence[Mention]) -> Spot:
    """A road that someone took from one place toward another has its condition between the two."""
    ends = [spot for mention in mentions if mention.place.role == "toward" and (spot := choose(mention, mentions))]
    if len(ends) != 2 or any(end.kind == "road" for end in ends):
        return road
    return stretch(atlas, ends[0], ends[1], road.feature) or road


def _distinct(found: Sequence[Found]) -> list[Found]:
    """Without repeats, and without a whole road that only says where a spot with the same level is."""
    by_name: dict[str, Found] = {}
    for each in found:
        _widen(by_name.setdefault(each.spot.name, each), each)
    parts = {(each.spot.road, each.level) for each in found if each.spot.road >= 0}
    return [each for each in by_name.values() if (each.spot.feature, each.level) not in parts]
