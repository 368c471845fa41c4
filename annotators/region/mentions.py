"""The names in a post, each with the features that it may mean, and the choice among those."""

from collections.abc import Sequence

from msgspec import Struct

from ...pipeline.annotations import Place
from .atlas import Spot
from .file import WELL_KNOWN
from .reading import Reading, read
from .region import Region

_MOST_CANDIDATES = 8
_NEIGHBOURHOOD_M = 5_000


class Mention(Struct, gc=False):
    place: Place
    sure: Sequence[Spot]  # What has this very name, the best known first.
    guesses: Sequence[Spot]  # What it may be short for. A guess counts only where it meets another place of the post.
    used: bool = False


def mentions_of(region: Region, text: str, places: Sequence[Place]) -> tuple[list[Mention], list[Place]]:
    """The mentions, and the places that have words which mean nothing in the region."""
    readings: list[tuple[Place, Reading]] = []
    unknown: list[Place] = []
    for place in places:
        found, unexplained = read(region, text[place.start : place.end])
        if unexplained:
            unknown.append(place)
        for reading in found:
            readings.append((place, reading))

    atlas = region.atlas
    anchors: list[Spot] = []

    def spots(features: Sequence[int]) -> list[Spot]:
        if len(features) > _MOST_CANDIDATES:
            features = atlas.closest(features, anchors, _MOST_CANDIDATES) if anchors else features[:_MOST_CANDIDATES]
        return [atlas.spot(feature) for feature in features]

    mentions = [Mention(place, reading.aliased, ()) for place, reading in readings]
    # The least ambiguous names go first, to show where to look among the hundreds of Station Roads.
    for at in sorted(range(len(readings)), key=lambda at: len(readings[at][1].features)):
        mentions[at].sure = mentions[at].sure or spots(readings[at][1].features)
        anchors += mentions[at].sure[:2]
    if len(readings) > 1:
        for mention, (place, reading) in zip(mentions, readings, strict=True):
            if reading.key and place.role != "toward":
                guesses = spots(region.index.shortened(reading.key))
                mention.guesses = [spot for spot in guesses if spot.kind == "road" or not reading.roads_only]
    for mention in mentions:
        if mention.place in unknown:
            # Beside unknown words, a town's name is more often part of some other name than the town.
            mention.guesses = [*(spot for spot in mention.sure if spot.kind != "road"), *mention.guesses]
            mention.sure = [spot for spot in mention.sure if spot.kind == "road"]
    return mentions, unknown


def choose(mention: Mention, post: Sequence[Mention]) -> Spot | None:
    """Among equal names, the one near the post's other places, else the one that is plainly best known, else none."""
    spots = mention.sure
    if len(spots) < 2:
        return spots[0] if spots else None
    others = [other.sure[0] for other in post if len(other.sure) == 1]
    if others:
        gaps = [min(abs(spot.centre - other.centre) - other.radius for other in others) for spot in spots]
        near = [spot for spot, gap in zip(spots, gaps, strict=True) if gap - spot.radius <= _NEIGHBOURHOOD_M]
        if len(near) > 1 and near[0].rank == near[1].rank:
            ordered = sorted(gaps)
            if max(ordered[0], 0) * 2 + 500 < ordered[1]:
                return spots[gaps.index(ordered[0])]
        spots = near or spots
    best = spots[0]
    rivals = [spot for spot in spots[1:] if abs(spot.centre - best.centre) > best.radius + 500]
    if all(best.rank <= WELL_KNOWN and (best.rank < rival.rank or best.radius > 3 * rival.radius) for rival in rivals):
        return best
    return None
