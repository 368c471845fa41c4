"""The names in a post (toponyms), the features that each may mean, and the choice among those."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ....pipeline.annotations import Place
from ..atlas import Atlas, MapSpot
from ..file import WELL_KNOWN
from ..gazetteer import MOST_CANDIDATES, MOST_NEARBY, Gazetteer, NameMatch
from ..names import word_list
from ..spots import covering
from . import wording
from .spans import PlaceSpan

RIVAL_M = 500
"""Two meanings that are further apart than this are different spots."""

_PARTICLES = {f" {word} " for word in word_list("particle")}
_LONGEST_PHRASE = 60
_NEIGHBOURHOOD_M = 5_000
_SAME_TOWN_M = 15_000
_OFF_THE_ROAD_M = 2_000


class Toponym(Struct, gc=False):
    """One name in a post, with the features that it may mean."""

    place: Place
    sure: Sequence[MapSpot]  # What has this very name, the best known first.
    match: NameMatch = NameMatch()
    doubtful: Sequence[MapSpot] = ()  # The same, but the place has other words, so it may be part of an unknown name.
    is_partial: bool = False
    is_added: bool = False  # See `PlaceSpan`.
    is_mark: bool = False
    used: bool = False

    @property
    def compass(self) -> str:
        return self.match.street.compass if self.match.street else ""

    @property
    def is_unknown(self) -> bool:
        return not (self.match.spots or (self.match.key and not self.match.roads_only))

    @property
    def is_plain(self) -> bool:
        """Whether it is simply a place that the condition is at."""
        return self.place.role != "toward" and not (self.is_road or self.is_mark)

    @property
    def is_well_known_area(self) -> bool:
        return bool(self.sure) and self.sure[0].is_well_known_area

    @property
    def is_road(self) -> bool:
        return bool(self.sure) and self.sure[0].kind == "road"

    def is_named_like(self, other: "Toponym") -> bool:
        one, two = self.match.street, other.match.street
        return bool(one and two and one.core == two.core and one.types & two.types)


def find_toponyms(
    gazetteer: Gazetteer, text: str, spans: Sequence[PlaceSpan], geotag: MapSpot | None
) -> tuple[list[Toponym], list[Place]]:
    """Return a post's toponyms, and the places that have words which mean nothing in the region."""
    toponyms: list[Toponym] = []
    unknown: list[Place] = []
    for span, matches, unexplained in _look_up_all(gazetteer, text, spans):
        if unexplained and not span.is_added:
            unknown.append(span.place)
        for match in matches:
            toponyms.append(Toponym(span.place, match.spots, match, (), unexplained, span.is_added, span.is_mark))
    for toponym in toponyms:
        if len(toponym.match.features) > MOST_CANDIDATES:
            plain = [other for other in toponyms if len(other.match.features) <= MOST_CANDIDATES]
            anchors = [*filter(None, [geotag]), *(spot for other in plain for spot in other.sure)]
            toponym.sure = _around(gazetteer.atlas, toponym.match.features, anchors) if anchors else toponym.sure
        if toponym.is_added and not toponym.is_mark:  # It was found as a road's name, not as a town's.
            toponym.sure = [spot for spot in toponym.sure if spot.kind == "road"]
        if toponym.is_partial:
            toponym.doubtful = [spot for spot in toponym.sure if spot.kind != "road"]
            toponym.sure = [spot for spot in toponym.sure if spot.kind == "road"]
    return toponyms, unknown


def _look_up_all(
    gazetteer: Gazetteer, text: str, spans: Sequence[PlaceSpan]
) -> Iterator[tuple[PlaceSpan, list[NameMatch], bool]]:
    """Look each place up, and join two that only a space or a "de" divides if the region knows them as one name."""
    held = None
    for span in spans:
        if held:
            before, place = held[0].place, span.place
            between = text[before.end : place.start]
            if (before.role == place.role if between == " " else between.lower() in _PARTICLES) and not span.is_mark:
                both = Place(before.start, place.end, before.role, before.level or place.level)
                if match := gazetteer.look_up_whole(words := text[both.start : both.end]):
                    held = PlaceSpan(both, words), [match], False
                    continue
            yield held
        held = span, *gazetteer.look_up(span.text)
    if held:
        yield held


def _around(atlas: Atlas, features: Sequence[int], anchors: Sequence[MapSpot]) -> list[MapSpot]:
    """Return the few namesakes, of perhaps hundreds of Station Roads, that are nearest to the anchors."""
    if len(features) > MOST_NEARBY and anchors:
        features = atlas.closest(features, anchors[:MOST_CANDIDATES], MOST_NEARBY)
    return [*map(atlas.spot, features[:MOST_CANDIDATES])]


def guesses(gazetteer: Gazetteer, toponym: Toponym, anchors: Sequence[MapSpot]) -> list[MapSpot]:
    """Return what a name may be short for. A well-known suburb's name means that suburb, and nothing else."""
    atlas, match = gazetteer.atlas, toponym.match
    is_settled = toponym.is_mark or toponym.is_well_known_area
    if is_settled or not (features := gazetteer.short_for(match.key, match.street, is_known=bool(toponym.sure))):
        return [*toponym.doubtful]
    found = [spot for spot in _around(atlas, features, anchors) if spot.kind == "road" or not match.roads_only]
    return [*toponym.doubtful, *(spot for spot in found if _may_be_its_type(atlas, toponym, spot))]


def lookalikes(gazetteer: Gazetteer, toponym: Toponym, roads: Sequence[MapSpot]) -> list[MapSpot]:
    """Return what lies on these roads and has nearly this name, for a name that the region does not know."""
    atlas, street = gazetteer.atlas, toponym.match.street
    roads = [road for road in roads[:MOST_NEARBY] if road.kind == "road" and road.feature >= 0]
    if not street or not roads or street.is_numbered or street.is_route:
        return []
    if (toponym.sure or toponym.is_added) and not street.types:
        return []
    # One word with no street word is as likely a suburb that the map lacks.
    if street.types or len(street.core) > 1:
        features = {side for road in roads for side in gazetteer.similar_side_roads(road.feature, street)}
    else:
        features = gazetteer.begun_by(street)
    return [spot for spot in _around(atlas, sorted(features), roads) if _may_be_its_type(atlas, toponym, spot)]


def _may_be_its_type(atlas: Atlas, toponym: Toponym, spot: MapSpot) -> bool:
    street = toponym.match.street
    if not street or not street.types or spot.kind != "road":
        return True
    return street.allows_type(atlas.street_name(spot.feature, street))


def quadrant_of(toponyms: Sequence[Toponym]) -> str:
    """Return the first quadrant of any of the roads, since "42 Ave and 9 St SE" writes it once for both."""
    return next((each.compass for each in toponyms if len(each.compass) == 2), "")


def misfit(atlas: Atlas, toponym: Toponym, spot: MapSpot, compass: str = "") -> float:
    """Return how far a road's name is from the post's, or infinity if their compass words are at odds.

    `compass` is a quadrant that the post gives elsewhere.
    """
    street = toponym.match.street
    if not street or spot.kind != "road" or spot.feature < 0 or street.is_route:
        return 0
    known = atlas.street_name(spot.feature, street)
    cost = (street.titles != known.titles) * (1 + bool(street.titles and known.titles)) + known.is_part / 4
    said, mapped = set(street.compass or compass), set(known.compass)
    if said == mapped:
        return cost
    if not said or not mapped:
        return cost + 1
    return cost + 0.5 if said < mapped or mapped < said else math.inf


def drop_contradicted(atlas: Atlas, text: str, toponym: Toponym, post: Sequence[Toponym]) -> None:
    """Forget the meanings of a small place that are far from all that the post names with it."""
    witnesses: list[MapSpot] = []
    for other in post:
        if other is toponym or not other.sure or other.is_partial or (other.is_road and other.place.role != "at"):
            continue
        first, second = sorted((toponym.place, other.place), key=lambda place: place.start)
        joint = wording.conjunction(text[first.end : second.start])
        is_listed = joint in ("list", "and") or (joint == "comma" and first.role == second.role)
        is_listed |= first.level != second.level
        if not is_listed and second.start - first.end <= _LONGEST_PHRASE:
            best_rank = WELL_KNOWN if other.place.role == "toward" else 0  # People head for big places from afar.
            witnesses += [spot for spot in other.sure if spot.kind != "town" and spot.rank >= best_rank]

    def is_borne_out(spot: MapSpot) -> bool:
        if spot.is_area:
            roads = [each for each in witnesses if each.kind == "road"]
            return spot.kind == "town" or min((atlas.distance(r, spot.centre) for r in roads), default=0) < _SAME_TOWN_M
        limits = {"road": _OFF_THE_ROAD_M}
        return any(atlas.distance(w, spot.centre) < spot.radius + limits.get(w.kind, _SAME_TOWN_M) for w in witnesses)

    if witnesses:
        toponym.sure = [spot for spot in toponym.sure if is_borne_out(spot)]


def choose(atlas: Atlas, toponym: Toponym, post: Sequence[Toponym], geotag: MapSpot | None) -> MapSpot | None:
    """Pick the namesake that is near the post's other places, else the one that is plainly best known, else none."""
    spots = toponym.sure
    if toponym.is_road and any(each.compass for each in post):
        quadrant = quadrant_of(post) if len(post) == 2 else ""
        spots = [spot for spot in spots if misfit(atlas, toponym, spot, quadrant) < math.inf]
    if len(spots) > 1 and geotag and (nearest := _plainly_nearest(atlas, spots, [geotag])):
        return nearest
    if len(spots) > 1 and (others := [other.sure[0] for other in post if len(other.sure) == 1]):
        near = [s for s in spots if min(_gap(s, other) for other in others) - s.radius <= _NEIGHBOURHOOD_M]
        if len(near) > 1 and near[0].rank == near[1].rank and (nearest := _plainly_nearest(atlas, near, others)):
            return nearest
        spots = near or spots
    if len(spots) < 2:
        return spots[0] if spots else None
    if toponym.is_road and (street := toponym.match.street):
        costs = [misfit(atlas, toponym, spot) for spot in spots]
        fitting = [spot for spot, cost in zip(spots, costs, strict=True) if cost == min(costs)]
        # A map cuts one road into its quadrants, its ramps, or the named parts of a route.
        parts = {(name.compass, name.is_part) for s in spots for name in [atlas.street_name(s.feature, street)]}
        if len(parts) > 1 or street.is_route:
            return covering(fitting[0], spots)
        spots = fitting
    best = spots[0]
    rivals = [spot for spot in spots[1:] if abs(spot.centre - best.centre) > best.radius + RIVAL_M]
    if all(best.rank <= WELL_KNOWN and (best.rank < rival.rank or best.radius > 3 * rival.radius) for rival in rivals):
        return best
    whole = covering(best, spots)
    is_cut_up = all(spot.kind == "road" and spot.rank <= WELL_KNOWN for spot in spots)
    return whole if is_cut_up and whole.radius <= best.radius + _NEIGHBOURHOOD_M else None


def _gap(spot: MapSpot, other: MapSpot) -> float:
    return abs(spot.centre - other.centre) - other.radius


def _plainly_nearest(atlas: Atlas, spots: Sequence[MapSpot], anchors: Sequence[MapSpot]) -> MapSpot | None:
    gaps = [min(atlas.distance(replace(s, radius=0), a.centre) - a.radius for a in anchors) for s in spots]
    nearest, second = sorted(gaps)[:2]
    return spots[gaps.index(nearest)] if max(nearest, 0) * 2 + RIVAL_M < second and nearest < _SAME_TOWN_M else None
