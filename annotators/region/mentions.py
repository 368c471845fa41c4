"""The names in a post, each with the features that it may mean, and the choice among those."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ...pipeline.annotations import Place
from .atlas import Spot
from .feature import WELL_KNOWN
from .reading import Reading, read, read_as_one
from .region import Region
from .spots import is_area

RIVAL_M = 500
"""Two meanings that are further apart than this are different spots."""

_MOST_CANDIDATES = 8
_NEIGHBOURHOOD_M = 5_000


class Mention(Struct, gc=False):
    place: Place
    sure: Sequence[Spot]  # What has this very name, the best known first.
    reading: Reading = Reading()
    doubtful: Sequence[Spot] = ()  # The same, but the place has other words, so it may be part of an unknown name.
    is_partial: bool = False
    used: bool = False


def mentions_of(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Mention], list[Place]]:
    """The mentions, and the places that have words which mean nothing in the region."""
    atlas = region.atlas
    mentions: list[Mention] = []
    unknown: list[Place] = []
    crowded: list[Mention] = []
    for place, readings, unexplained in _read_all(region, text, places):
        if unexplained:
            unknown.append(place)
        for reading in readings:
            sure = reading.spots[:_MOST_CANDIDATES] or [*map(atlas.spot, reading.features[:_MOST_CANDIDATES])]
            mentions.append(Mention(place, sure, reading, (), unexplained))
            if len(reading.features) > _MOST_CANDIDATES:
                crowded.append(mentions[-1])
    for mention in crowded:
        anchors = [spot for other in mentions if len(other.sure) < _MOST_CANDIDATES for spot in other.sure]
        mention.sure = _around(region, mention.reading.features, anchors)
    for mention in mentions if unknown else ():
        if mention.is_partial:
            mention.doubtful = [spot for spot in mention.sure if spot.kind != "road"]
            mention.sure = [spot for spot in mention.sure if spot.kind == "road"]
    return mentions, unknown


def _read_all(region: Region, text: str, places: Sequence[Place]) -> Iterator[tuple[Place, list[Reading], bool]]:
    """Reads each place, and joins two that only a space divides if the region knows them as one name."""
    held = None
    for place in places:
        if held:
            before = held[0]
            if before.role == place.role and text[before.end : place.start] == " ":
                both = Place(before.start, place.end, place.role, before.level or place.level)
                if reading := read_as_one(region, text[both.start : both.end]):
                    held = both, [reading], False
                    continue
            yield held
        held = place, *read(region, text[place.start : place.end])
    if held:
        yield held


def _around(region: Region, features: Sequence[int], anchors: Sequence[Spot]) -> list[Spot]:
    """Of the hundreds of Station Roads, the few that are near the post's plainer names."""
    if len(features) > _MOST_CANDIDATES and anchors:
        features = region.atlas.closest(features, anchors[:_MOST_CANDIDATES], _MOST_CANDIDATES)
    return [*map(region.atlas.spot, features[:_MOST_CANDIDATES])]


def guesses(region: Region, mention: Mention, anchors: Sequence[Spot]) -> Sequence[Spot]:
    """What a mention may be short for. A well-known suburb's name means that suburb, and nothing else."""
    reading, sure = mention.reading, mention.sure
    if not reading.key or (sure and is_area(sure[0]) and sure[0].rank <= WELL_KNOWN):
        return mention.doubtful
    found = _around(region, region.index.shortened(reading.key), anchors)
    return [*mention.doubtful, *(spot for spot in found if spot.kind == "road" or not reading.roads_only)]


def choose(mention: Mention, post: Sequence[Mention]) -> Spot | None:
    """Among equal names, the one near the post's other places, else the one that is plainly best known, else none."""
    spots = mention.sure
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
