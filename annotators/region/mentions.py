"""The names in a post, each with the features that it may mean, and the choice among those."""

from collections.abc import Sequence

from msgspec import Struct

from ...pipeline.annotations import Place
from .atlas import Atlas, Spot
from .file import WELL_KNOWN
from .reading import Reading, read
from .region import Region
from .spots import is_area, meet

_MOST_CANDIDATES = 8
_GUESS_GAP_M = 250
_NEIGHBOURHOOD_M = 5_000


class Mention(Struct, gc=False):
    place: Place
    sure: Sequence[Spot]  # What has this very name, the best known first.
    guesses: Sequence[Spot]  # What it may be short for. A guess counts only where it meets another place of the post.
    is_partial: bool = False  # Its place has other words, which mean nothing in the region.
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

    mentions = [Mention(place, reading.spots, ()) for place, reading in readings]
    # The least ambiguous names go first, to show where to look among the hundreds of Station Roads.
    for at in sorted(range(len(readings)), key=lambda at: len(readings[at][1].features)):
        mentions[at].sure = mentions[at].sure or spots(readings[at][1].features)
        anchors += mentions[at].sure[:2]
    if len(readings) > 1:
        for mention, (place, reading) in zip(mentions, readings, strict=True):
            is_plain = mention.sure and is_area(mention.sure[0]) and mention.sure[0].rank <= WELL_KNOWN
            if reading.key and place.role != "toward" and not is_plain:
                guesses = spots(region.index.shortened(reading.key))
                mention.guesses = [spot for spot in guesses if spot.kind == "road" or not reading.roads_only]
    for mention in mentions:
        if unknown and mention.place in unknown:
            mention.is_partial = True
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


def best_meeting(atlas: Atlas, first: Mention, second: Mention) -> tuple[Spot, Spot, Spot] | None:
    """The likeliest spot where two names meet, and what each of them means there."""
    best, lowest = None, 1e9
    others = _meanings(second)
    for one, one_is_guess in _meanings(first):
        for other, other_is_guess in others:
            guesses = one_is_guess + other_is_guess
            cost = 4 * guesses + one.rank + other.rank
            if cost >= lowest or (guesses and one.name == other.name):
                continue
            # A part of a name proves little, unless it is right beside a road that the post names.
            if guesses and "road" not in (one.kind, other.kind) and (guesses == 2 or first.place is second.place):
                continue
            if (one_is_guess and first.is_partial and other.kind != "road") or (
                other_is_guess and second.is_partial and one.kind != "road"
            ):
                continue
            if met := meet(atlas, one, other):
                spot, gap = met
                if guesses and gap > _GUESS_GAP_M + (other if one.kind == "road" else one).radius:
                    continue
                cost += gap / 150 + (3 if spot.kind == "road" else 0)
                if cost < lowest:
                    best, lowest = (spot, one, other), cost
    return best


def _meanings(mention: Mention) -> list[tuple[Spot, bool]]:
    return [(spot, False) for spot in mention.sure] + [(spot, True) for spot in mention.guesses]
