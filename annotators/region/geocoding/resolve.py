"""Resolves all the places of one post into spots on the map."""

from collections.abc import Sequence
from itertools import pairwise, permutations

from msgspec import Struct
from msgspec.structs import replace

from ....model.annotated import LEVEL_NUMBERS, Level
from ....pipeline.annotations import Place
from ..atlas import MapSpot
from ..file import WELL_KNOWN
from ..gazetteer import Gazetteer
from ..spots import holds, stretch
from . import spans, wording
from .headings import HEADINGS, away_from, direction_towards
from .meetings import Meeting, best_meeting
from .toponyms import RIVAL_M, Toponym, choose, drop_contradicted, find_toponyms, guesses

_UNSURE_M = 1_200
_FRAGMENT_M = 300
_CLOSE_CHARACTERS = 40


class Placement(Struct, gc=False):
    """A spot, with the part of the post that names it."""

    spot: MapSpot
    start: int
    end: int
    level: Level | None
    road: Toponym | None = None  # The road that it was found on, which other places may be on too.
    direction: str | None = None  # The way along its road to the place that the post says traffic is going to.


def resolve(
    gazetteer: Gazetteer,
    text: str,
    places: Sequence[Place],
    geotag: MapSpot | None = None,
    direction: str | None = None,
) -> tuple[list[Placement], list[Place]]:
    """Return the distinct spots of a post, and the places that are wholly or partly unknown.

    `direction` is the one that the post states, such as "northbound".
    """
    toponyms, unknown = find_toponyms(gazetteer, text, spans.mend(gazetteer, text, places), geotag)
    if len(toponyms) == 1 and len((only := toponyms[0]).sure) == 1 and only.is_plain:  # As most posts are.
        return [Placement(only.sure[0], only.place.start, only.place.end, only.place.level)], unknown
    may_be_known = any(each.sure for each in toponyms) or any(guesses(gazetteer, each, ()) for each in toponyms)
    found = _Resolver(gazetteer, text, toponyms, geotag, direction).placements() if may_be_known else []
    for toponym in toponyms:
        is_known = toponym.used or toponym.is_added or (toponym.sure and toponym.place.role == "toward")
        if not is_known and toponym.place not in unknown:
            unknown.append(toponym.place)
    return found, unknown


class _Resolver:
    """Places each of a post's toponyms once: as an end of a stretch, else in a pair that meets, else alone."""

    def __init__(
        self, gazetteer: Gazetteer, text: str, toponyms: list[Toponym], geotag: MapSpot | None, direction: str | None
    ) -> None:
        self.gazetteer, self.atlas, self.text = gazetteer, gazetteer.atlas, text
        self.toponyms, self.geotag, self.direction = toponyms, geotag, direction
        self.here = [toponym for toponym in toponyms if toponym.place.role != "toward"]
        self.has_road = any(toponym.is_road for toponym in self.here)

    def placements(self) -> list[Placement]:
        found: list[Placement] = []
        if len(self.here) > 1:
            if any(toponym.place.role != "at" for toponym in self.here):
                found += self.stretches()
            found += self.meetings()
        found += self.singles()
        found = _distinct(found) if len(found) > 1 else found
        if len(found) == 1 and len(self.here) < len(self.toponyms) and not self.direction:
            found[0].direction = self._direction_at(found[0].spot)
        return found

    def _direction_at(self, spot: MapSpot) -> str | None:
        """Return the way to the places that traffic is going to, if they are all the same way from a spot."""
        ends = [
            each
            for each in self.toponyms
            if each.place.role == "toward" and wording.is_headed_for(self.text, each.place)
        ]
        ways = {direction_towards(self.atlas, spot, end) if (end := self._choose(each)) else None for each in ends}
        return ways.pop() if len(ways) == 1 else None

    def _choose(self, toponym: Toponym) -> MapSpot | None:
        may_be_misplaced = self.has_road or not toponym.is_well_known_area
        if not may_be_misplaced and len(toponym.sure) == 1:
            return toponym.sure[0]
        if may_be_misplaced and len(self.toponyms) > 1 and toponym.place.role != "toward" and not toponym.is_road:
            drop_contradicted(self.atlas, self.text, toponym, self.toponyms)
        return choose(self.atlas, toponym, self.toponyms, self.geotag)

    def _meeting(self, first: Toponym, second: Toponym) -> Meeting | None:
        rest = (each for each in self.here if each.place is not first.place and each.place is not second.place)
        context = [self.geotag] if self.geotag else [each.sure[0] for each in rest if len(each.sure) == 1]
        return best_meeting(self.gazetteer, first, second, context)

    def stretches(self) -> list[Placement]:
        """Join each "from" with its "to", along a road that the post names if they are on one."""
        found: list[Placement] = []
        ends = [toponym for toponym in self.here if toponym.place.role != "at"]
        # In "from J3 (Ely) to J4 (Diss)", the towns only explain the numbers.
        marks = [toponym for toponym in ends if toponym.is_mark]
        for one, other in pairwise(marks if len(marks) > 1 else ends):
            if one.used or one.place.role == other.place.role:
                continue
            start, end = (one, other) if one.place.role == "from" else (other, one)
            roads = [each for each in self.here if each.place.role == "at" and _levels_agree(each.place, start.place)]
            for road in sorted(roads, key=lambda toponym: abs(toponym.place.start - start.place.start)):
                if spot := self._along(road, start, end):
                    found.append(_use(spot, start, end, road))
                    break
            else:
                first, last = self._choose(start), self._choose(end)
                if not first or not last or (start.is_mark and roads) or not _are_ends(first, last):
                    continue
                if spot := stretch(self.atlas, first, last):
                    found.append(_use(spot, start, end))
        return found

    def _along(self, road: Toponym, start: Toponym, end: Toponym) -> MapSpot | None:
        """Return the stretch of a named road. An end may be a side road, which stands for its crossing."""
        road = replace(road, sure=[spot for spot in road.sure if spot.kind == "road"], doubtful=())
        if not (first := self._meeting(road, start)) or not (last := self._meeting(road, end)):
            return None
        if first.one.kind != "road" or last.one.kind != "road":
            return None
        ends, main = (_end(first), _end(last)), min(first.one.feature, last.one.feature)
        if first.spot.is_crossing and abs(first.spot.centre - last.spot.centre) < _FRAGMENT_M / 10:
            return first.spot
        # The map may have the road in several parts, of which none runs the whole way.
        return stretch(self.atlas, *ends, main) or stretch(self.atlas, *ends, main, straight=True)

    def meetings(self) -> list[Placement]:
        """Join each place with the one before it, or with the road that the one before it was on."""
        found: list[Placement] = []
        here = [toponym for toponym in self.here if not toponym.used]
        before = None
        for toponym in here:
            if before and _levels_agree(before.place, toponym.place):
                self._join(before, toponym, found)
            # An unknown name does not part the places on either side of it.
            if toponym.used or not toponym.is_unknown or not before or before.is_unknown:
                before = toponym

        # "Bamba and Wella on Galle Road" names the road last.
        for toponym in here if found else ():
            if not toponym.used and toponym.sure and not toponym.is_road:
                passing = [each.road for each in found if each.road and _levels_agree(each, toponym.place)]
                if passing and (meeting := self._meeting(passing[-1], Toponym(toponym.place, toponym.sure))):
                    found.append(_use(meeting.spot, toponym))
        return found

    def _join(self, before: Toponym, toponym: Toponym, found: list[Placement]) -> None:
        """Add the spot where a place meets the one before it, unless the words make them a list."""
        last = found[-1] if before.used else None
        joint = wording.conjunction(self.text[before.place.end : toponym.place.start])
        if last and self._describes(toponym, last.spot, joint):
            toponym.used = True
            _widen(last, toponym.place)
            return
        is_missed = any(each.is_added and not each.is_mark for each in (before, toponym))
        if is_missed and not toponym.is_mark and not _are_close(before, toponym):
            return
        partner = last.road if last else before
        if not partner or not (meeting := self._meeting(partner, toponym)):
            return
        _, spot, one, other = meeting
        roads = (one.kind == "road") + (other.kind == "road")
        if roads == 2 and (spot.kind == "road" or partner.is_named_like(toponym)):  # One road, named twice.
            return
        is_further_road = last and roads == 2 and joint == "and"
        if is_further_road or self._is_list(before, toponym, roads):
            return
        # One end of a stretch, whose other end is unknown, says only roughly where it is.
        is_an_end = partner.place.role == "at" and toponym.place.role != "at"
        is_exact = spot.is_crossing or toponym.is_mark
        if is_exact and is_an_end and {each.place.role for each in self.here} >= {"from", "to"}:
            spot = replace(spot, radius=max(spot.radius, _UNSURE_M))
        heading = HEADINGS.get(self.direction or "", 0)
        if spot.is_crossing and (side := wording.side_of(self.text, toponym.place, heading)) is not None:
            spot = away_from(self.atlas, spot, one, side)
        found.append(_use(spot, toponym, partner))
        if roads:
            road, meaning = (partner, one) if one.kind == "road" else (toponym, other)
            found[-1].road = replace(road, sure=road.sure if meaning in road.sure else [meaning], doubtful=())

    def _is_list(self, before: Toponym, toponym: Toponym, roads: int) -> bool:
        """Tell whether two places, of which so many are roads, are named as two spots."""
        between = self.text[before.place.end : toponym.place.start]
        joint = wording.conjunction(between)
        if joint in ("none", "crossing") or roads == 1:
            return False
        if roads == 0:
            return between.strip() != ","
        if wording.speaks_of_a_corner(self.text):
            return False
        is_framed = wording.frames_a_list(self.text, before.place, toponym.place)
        return joint == "list" or is_framed or self._in_series(before)

    def _in_series(self, toponym: Toponym) -> bool:
        """Tell whether a road and the next are among three or more, as in "A, B and C"."""
        at = next(at for at, each in enumerate(self.here) if each is toponym)
        for trio in self.here[max(at - 1, 0) : at + 2], self.here[at : at + 3]:
            joints = [self.text[one.place.end : other.place.start].strip(" .") for one, other in pairwise(trio)]
            is_run = len(trio) == 3 and joints[0] == "," and joints[1].lower().lstrip(", ") in {"", *wording.AND}
            if is_run and joints[1] and all(each.is_road or not each.sure for each in trio):
                return True
        return False

    def _describes(self, toponym: Toponym, spot: MapSpot, joint: wording.Conjunction) -> bool:
        """Tell whether a further name only describes a spot that is found, as its suburb or a shop there does."""
        if joint in ("list", "and") or (joint == "comma" and not spot.is_crossing):
            return False
        return any(
            abs(other.centre - spot.centre) <= (other.radius * 1.5 if other.is_area else RIVAL_M)
            and other.radius >= spot.radius / 2
            for other in toponym.sure or guesses(self.gazetteer, toponym, [spot])
            if other.kind != "road"
        )

    def singles(self) -> list[Placement]:
        """Place each name that met no other."""
        found: list[Placement] = []
        road_end = None
        for toponym in self.here:
            place = toponym.place
            follows_road = road_end is not None and not self.text[road_end : place.start].strip()
            if toponym.used:
                road_end = place.end
            elif not self._stands_alone(toponym) or not (spot := self._meaning(toponym)):
                continue
            # A small name that is run together with a road, and is nowhere near it, is some other thing of that name.
            elif not (follows_road and spot.rank >= WELL_KNOWN):
                if spot.kind == "road":
                    road_end, spot = place.end, self._doubted(self._narrowed(spot), toponym)
                found.append(_use(spot, toponym))
        return found

    def _stands_alone(self, toponym: Toponym) -> bool:
        """Tell whether a name may be placed with no other name to confirm it."""
        if toponym.is_mark:
            return all(each.is_mark for each in self.here) and toponym.match.key.startswith("exit")
        return not toponym.is_added or all(each.is_added or each.is_mark for each in self.here)

    def _meaning(self, toponym: Toponym) -> MapSpot | None:
        """Return what a lone name means. Where no road is known, it may be a mall or a station less its last word."""
        if toponym.match.spots or toponym.is_partial or self.has_road:
            return self._choose(toponym)
        return self.gazetteer.landmark_called(self.text[toponym.place.start : toponym.place.end])

    def _doubted(self, road: MapSpot, toponym: Toponym) -> MapSpot:
        """Make a whole road vague if it is named with a place that is unknown, or with a road that it misses."""
        radius = _UNSURE_M if toponym.is_partial or toponym.is_added else 0
        for one, other in pairwise(self.here):
            beside = other if one is toponym else one if other is toponym else None
            if not beside or beside.is_added or not _are_close(one, other) or not _levels_agree(one.place, other.place):
                continue
            gaps = [self.atlas.distance(spot, road.centre) for spot in beside.sure if spot.kind == "road"]
            if (gaps or not beside.sure) and not self._is_list(one, other, 2):
                radius = max(radius, min(gaps, default=0), _UNSURE_M)
        return replace(road, radius=radius) if radius > road.radius and not road.line else road

    def _narrowed(self, road: MapSpot) -> MapSpot:
        """Cut a road down to the part between where someone came from and where they are heading."""
        ends = [spot for each in self.toponyms if each.place.role == "toward" and (spot := self._choose(each))]
        if len(ends) == 2 and road.feature >= 0 and all(end.kind != "road" for end in ends):
            return stretch(self.atlas, ends[0], ends[1], road.feature) or road
        # No main road is this short, so the map has only a fragment of it.
        is_fragment = road.rank <= WELL_KNOWN and road.radius < _FRAGMENT_M and not self.atlas.error_m
        return replace(road, radius=_UNSURE_M) if is_fragment else road


def _use(spot: MapSpot, first: Toponym, *others: Toponym) -> Placement:
    found = Placement(spot, first.place.start, first.place.end, first.place.level)
    first.used = True
    for toponym in others:
        toponym.used = True
        _widen(found, toponym.place)
    return found


def _widen(found: Placement, other: Place | Placement) -> None:
    found.start, found.end = min(found.start, other.start), max(found.end, other.end)
    if LEVEL_NUMBERS[other.level] > LEVEL_NUMBERS[found.level]:
        found.level = other.level


def _levels_agree(one: Place | Placement, other: Place) -> bool:
    return one.level == other.level or one.level is None or other.level is None


def _are_close(first: Toponym, second: Toponym) -> bool:
    return second.place.start - first.place.end <= _CLOSE_CHARACTERS


def _end(meeting: Meeting) -> MapSpot:
    _, spot, _, place = meeting
    is_on_the_road = place.kind in ("road", "junction")
    return MapSpot(place.name, "junction", spot.centre, spot.radius, place.rank) if is_on_the_road else place


def _are_ends(start: MapSpot, end: MapSpot) -> bool:
    """Tell whether two spots can be the ends of a stretch. A road can only if it is much shorter than the stretch."""
    return all(spot.kind != "road" or spot.radius <= abs(start.centre - end.centre) / 2 for spot in (start, end))


def _distinct(found: Sequence[Placement]) -> list[Placement]:
    """Drop repeats, and a whole road or an area that only says where another of the spots is."""
    by_name: dict[str, Placement] = {}
    for each in found:
        first = by_name.setdefault(each.spot.name, each)
        _widen(first, each)
        if first.spot.kind == "road" and each.spot.radius > first.spot.radius:
            first.spot = each.spot
    framing = {wide.spot.name for wide, narrow in permutations(by_name.values(), 2) if _frames(wide, narrow)}
    return [each for name, each in by_name.items() if name not in framing]


def _frames(wide: Placement, narrow: Placement) -> bool:
    if wide.level not in (None, narrow.level):
        return False
    outer, inner = wide.spot, narrow.spot
    if outer.feature == inner.road >= 0 or (outer.kind == "town" and holds(outer, inner)):
        return True
    is_inside = inner.radius * 2 < outer.radius and abs(inner.centre - outer.centre) <= outer.radius * 1.5
    # "Rua A, Centro, at Rua B" first gives Rua A in Centro.
    return inner.is_crossing and is_inside and (outer.is_area or (wide.start < narrow.end and narrow.start < wide.end))
