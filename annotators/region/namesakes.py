"""One name for each spot, and one spot for each name, since rules count reports by name."""

from collections import Counter
from collections.abc import Sequence

from . import names, shapes
from .feature import WELL_KNOWN
from .merge import Entry
from .shapes import Shapes

_SAME_PLACE_M = 800
_NEIGHBOUR_M = 1_000
_LONGEST_MARK = 45


def name_apart(entries: Sequence[Entry], points: Shapes) -> None:
    """Renames entries, which come best known first. Each can still be looked up by the name that it had."""
    keys = [names.key(entry.name) for entry in entries]
    areas = [at for at, entry in enumerate(entries) if entry.kind in ("town", "suburb")]
    by_key: dict[str, list[Entry]] = {}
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
    marks = [at for at, entry in enumerate(entries) if _is_a_mark(entry) and counts[keys[at]] == 1]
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


def _is_a_mark(entry: Entry) -> bool:
    return entry.kind in ("junction", "landmark") and len(entry.name) <= _LONGEST_MARK


def _area_of(entry: Entry, areas: dict[str, list[Entry]]) -> Entry | None:
    """The suburb that a junction or a stop stands for: people say "Borella" and "Borella Junction" of one jam."""
    if entry.kind not in ("junction", "landmark"):
        return None
    words = names.words(entry.name)
    key = "".join(names.without(names.SPOT_WORDS, words) if entry.kind == "junction" else words)
    return next((area for area in areas.get(key, ()) if abs(area.centre - entry.centre) <= _SAME_PLACE_M), None)


def _rename(entry: Entry, name: str) -> None:
    if name != entry.name:
        entry.other_names.append(entry.name)
        entry.name = name
