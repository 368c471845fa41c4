"""Makes one feature of each real thing from its pieces and repeats, and gives each a name of its own."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from .. import names
from ..atlas import Plane, middle
from ..file import WELL_KNOWN, Kind
from . import shapes
from .features import USUAL, Feature
from .shapes import Course, Shapes

_GAP_M: dict[Kind, int] = {"road": 300, "junction": 400, "town": 3000, "suburb": 1500, "landmark": 300}
_MAIN_ROAD_GAP_M = 1200
_ADDRESS_M = 400
_SMALLEST_M = 60
_SAME_PLACE_M = 800
_NEIGHBOUR_M = 1_000
_LONGEST_MARK = 45
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class MergedFeature(Struct, gc=False):
    name: str
    other_names: list[str]
    kind: Kind
    rank: int
    centre: complex
    radius: int
    pieces: Sequence[Course] = ()  # A road as its source drew it.
    lines: Sequence[Course] = ()  # The same, joined and simplified.


def merged(features: Sequence[Feature], plane: Plane) -> list[MergedFeature]:
    entries = list(_grouped((feature for feature in features if not feature.is_address), plane))
    drawn = [entry for entry in entries if entry.lines]
    known = {names.key(name) for road in drawn for name in (road.name, *road.other_names)}
    streets = list(
        _grouped((each for each in features if each.is_address and names.key(each.name) not in known), plane)
    )
    if not streets:
        return entries
    # An address often spells the road beside it in another way.
    points = shapes.to_points(np.array([street.centre for street in streets]))
    beside = shapes.near(points, shapes.to_shapes([road.lines for road in drawn]), _ADDRESS_M)
    respelled = {street for street, road in beside if _forms(streets[street].name) & _forms(drawn[road].name)}
    return entries + [street for at, street in enumerate(streets) if at not in respelled]


def _forms(name: str) -> set[str]:
    words = names.words(name)
    return {"".join(words), *names.short_forms(words)}


def _grouped(features: Iterable[Feature], plane: Plane) -> Iterator[MergedFeature]:
    namesakes: dict[tuple[str, Kind], list[Feature]] = {}
    for feature in features:
        kind = "suburb" if feature.kind == "town" else feature.kind
        namesakes.setdefault((names.key(feature.name), kind), []).append(feature)
    for group in namesakes.values():
        if group[0].kind in ("town", "suburb"):
            group = _without_outlines(group, plane)
        drawn = [[np.array([plane.point(lat, lon) for lon, lat in line]) for line in each.lines] for each in group]
        best = min(group, key=_rank)
        gap = _MAIN_ROAD_GAP_M if best.kind == "road" and _rank(best) <= WELL_KNOWN else _GAP_M[best.kind]
        for cluster in shapes.clusters(shapes.to_shapes(drawn), gap) if len(group) > 1 else [[0]]:
            yield _entry([group[at] for at in cluster], [line for at in cluster for line in drawn[at]])


def _without_outlines(areas: Sequence[Feature], plane: Plane) -> list[Feature]:
    """Drop a town's border where the map also marks its centre, which is where people mean."""
    centres = [plane.point(*each.lines[0][0][::-1]) for each in areas if len(each.lines[0]) == 1]

    def holds_a_centre(area: Feature) -> bool:
        border = np.array([plane.point(lat, lon) for line in area.lines for lon, lat in line])
        return len(border) > 1 and any(
            abs(centre - border.mean()) <= np.abs(border - border.mean()).max() for centre in centres
        )

    return [area for area in areas if not holds_a_centre(area)]


def _tidy(name: str) -> str:
    return _BLANKS.sub(" ", name).strip()


def _rank(feature: Feature) -> int:
    return USUAL[feature.kind][0] if feature.rank is None else feature.rank


def _entry(features: Sequence[Feature], pieces: Sequence[Course]) -> MergedFeature:
    best = min(features, key=_rank)
    spellings = Counter(_tidy(feature.name) for feature in features)
    name = max(spellings, key=spellings.__getitem__)
    others = {_tidy(other) for feature in features for other in feature.other_names}
    points: list[complex] = [point for piece in pieces for point in piece.tolist()]
    courses = [piece for piece in pieces if len(piece) > 1] if best.kind == "road" else []
    lines = shapes.joined(courses) if courses else []
    if lines:
        centre = middle(lines[0].tolist())
    else:
        easts, norths = [point.real for point in points], [point.imag for point in points]
        centre = complex(min(easts) + max(easts), min(norths) + max(norths)) / 2
    extent = max(abs(point - centre) for point in points)
    has_outline = any(len(piece) > 1 for piece in pieces)
    least = best.radius_m or (_SMALLEST_M if has_outline else USUAL[best.kind][1])
    return MergedFeature(
        name, sorted(others), best.kind, _rank(best), centre, round(max(extent, least)), courses, lines
    )


def rename_namesakes(entries: Sequence[MergedFeature], points: Shapes) -> None:
    """Tell equal names apart. Entries come best known first, and each can still be looked up by its old name."""
    keys = [names.key(entry.name) for entry in entries]
    areas = [at for at, entry in enumerate(entries) if entry.kind in ("town", "suburb")]
    by_key: dict[str, list[MergedFeature]] = {}
    for at in areas:
        by_key.setdefault(keys[at], []).append(entries[at])
    hearts = {at: area for at, entry in enumerate(entries) if (area := _area_of(entry, by_key))}

    counts = Counter(key for at, key in enumerate(keys) if at not in hearts)
    repeated = [at for at, key in enumerate(keys) if counts[key] > 1 and at not in hearts]
    found = shapes.nearest(points[repeated], points[areas], itself=False)
    nearest = {repeated[at]: entries[areas[area]].name for at, area in found.items()}
    hints: dict[int, list[str]] = {}
    plain = set[str]()
    for at in repeated:
        hints[at] = [nearest[at]] if at in nearest and names.key(nearest[at]) != keys[at] else []
        # The best known keeps its name plain, unless it is too small for everyone to mean that one.
        if keys[at] not in plain and entries[at].rank <= WELL_KNOWN:
            hints[at] = []
        plain.add(keys[at])

    # Those that a suburb does not tell apart, such as a shop's branches, go by a neighbour that has no namesake.
    alike = Counter((keys[at], *hints[at]) for at in repeated)
    vague = [at for at in repeated if alike[keys[at], *hints[at]] > 1 and entries[at].rank > WELL_KNOWN]
    marks = [at for at, entry in enumerate(entries) if entry.kind in ("junction", "landmark") and counts[keys[at]] == 1]
    marks = [at for at in marks if len(entries[at].name) <= _LONGEST_MARK]
    for at, mark in shapes.nearest(points[vague], points[marks], _NEIGHBOUR_M).items():
        hints[vague[at]].append(f"near {entries[marks[mark]].name}")

    taken: Counter[str] = Counter()
    for at in repeated:
        name = f"{entries[at].name} ({', '.join(hints[at])})" if hints[at] else entries[at].name
        key = names.key(name)
        taken[key] += 1
        _rename(entries[at], name if taken[key] == 1 else f"{name} ({taken[key]})")
    for at, area in hearts.items():
        _rename(entries[at], area.name)
        entries[at].kind = area.kind


def _area_of(entry: MergedFeature, areas: dict[str, list[MergedFeature]]) -> MergedFeature | None:
    """Return the suburb that a junction or a stop stands for: "Borella" and "Borella Junction" are one jam."""
    if entry.kind not in ("junction", "landmark"):
        return None
    words = names.words(entry.name)
    key = "".join(names.without(names.SPOT_WORDS, words) if entry.kind == "junction" else words)
    return next((area for area in areas.get(key, ()) if abs(area.centre - entry.centre) <= _SAME_PLACE_M), None)


def _rename(entry: MergedFeature, name: str) -> None:
    if name != entry.name:
        entry.other_names.append(entry.name)
        entry.name = name
