"""One entry for each real thing, from features that repeat it or hold a piece of it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from . import names, shapes
from .feature import USUAL, WELL_KNOWN, Feature, Kind
from .geometry import Plane, middle
from .shapes import Course

_GAP_M: dict[Kind, int] = {"road": 300, "junction": 400, "town": 3000, "suburb": 1500, "landmark": 300}
_MAIN_ROAD_GAP_M = 1200
_ADDRESS_M = 400
_SMALLEST_M = 60
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class Entry(Struct, gc=False):
    name: str
    other_names: list[str]
    kind: Kind
    rank: int
    centre: complex
    radius: int
    pieces: Sequence[Course] = ()  # A road as its source drew it.
    lines: Sequence[Course] = ()  # The same, joined and simplified.


def merged(features: Sequence[Feature], plane: Plane) -> list[Entry]:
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


def _grouped(features: Iterable[Feature], plane: Plane) -> Iterator[Entry]:
    namesakes: dict[tuple[str, Kind], list[Feature]] = {}
    for feature in features:
        kind = "suburb" if feature.kind == "town" else feature.kind
        namesakes.setdefault((names.key(feature.name), kind), []).append(feature)
    for group in namesakes.values():
        drawn = [[np.array([plane.point(lat, lon) for lon, lat in line]) for line in each.lines] for each in group]
        best = min(group, key=_rank)
        gap = _MAIN_ROAD_GAP_M if best.kind == "road" and _rank(best) <= WELL_KNOWN else _GAP_M[best.kind]
        for cluster in shapes.clusters(shapes.to_shapes(drawn), gap) if len(group) > 1 else [[0]]:
            yield _entry([group[at] for at in cluster], [line for at in cluster for line in drawn[at]])


def _tidy(name: str) -> str:
    return _BLANKS.sub(" ", name).strip()


def _rank(feature: Feature) -> int:
    return USUAL[feature.kind][0] if feature.rank is None else feature.rank


def _entry(features: Sequence[Feature], pieces: Sequence[Course]) -> Entry:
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
    return Entry(name, sorted(others), best.kind, _rank(best), centre, round(max(extent, least)), courses, lines)
