"""Turns OpenStreetMap's tags into features: named roads and places, each with a kind and a rank."""

import math
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from ..file import Kind

Line = Sequence[tuple[float, float]]
"""Longitudes and latitudes."""

USUAL: dict[Kind, tuple[int, int]] = {
    "road": (3, 1000),
    "junction": (3, 100),
    "town": (1, 2000),
    "suburb": (2, 1000),
    "landmark": (4, 150),
}
"""The rank, and the radius in metres, of something whose source gives only its kind and a point."""

ROAD_RANKS = {
    "motorway": 0, "trunk": 1, "primary": 2, "secondary": 3, "tertiary": 4,
    "unclassified": 5, "residential": 5, "living_street": 5, "service": 5, "road": 5, "busway": 5,
}  # fmt: skip
PLACES: dict[str, tuple[Kind, int, int]] = {
    "city": ("town", 0, 6000),
    "town": ("town", 1, 2000),
    "borough": ("suburb", 1, 2500),
    "suburb": ("suburb", 2, 1000),
    "village": ("suburb", 2, 1000),
    "quarter": ("suburb", 3, 700),
    "neighbourhood": ("suburb", 3, 500),
    "hamlet": ("suburb", 4, 500),
    "locality": ("suburb", 4, 500),
    "square": ("landmark", 3, 150),
}
LANDMARK_KEYS = (
    "amenity", "shop", "tourism", "leisure", "historic", "office", "healthcare", "military", "aeroway",
    "public_transport", "man_made", "landuse", "building",
)  # fmt: skip
STRUCTURE_KEYS = ("bridge:name", "tunnel:name")
_STREET_KEYS = ("addr:street", "addr:street:corner", "addr2:street")
_DISTANCE = re.compile(r"(\d+)(?:[.,]0+)?\s*(?:km|(mi))?")
_WELL_KNOWN = {
    "amenity": ("hospital", "university", "bus_station"),
    "shop": ("mall",),
    "railway": ("station",),
    "leisure": ("stadium",),
    "aeroway": ("aerodrome",),
    "man_made": ("bridge",),
}
# A main road that an extract shows as shorter than this goes on beyond the extract's edge.
_SHORTEST_MAIN_ROAD_M = 1200
_STATION = re.compile("station|terminal|terminus|halt", re.IGNORECASE)
_NAME_KEY = re.compile(r"((alt|old|short|loc|official|int|nat|reg)_)?name(:abbr|:acronym|:[a-z]{2,3}([-_]\w+)?)?")


class Feature(Struct, gc=False):
    name: str
    kind: Kind
    lines: Sequence[Line]  # A road's course or a piece of it. For anything else, a point or an outline.
    other_names: Sequence[str] = ()
    rank: int | None = None
    radius_m: int | None = None
    is_address: bool = False  # A road that is known only as the street of a place at this point.
    origin: str = ""  # Its file and its line or number there, for errors. OpenStreetMap's need none.


def from_tags(tags: Mapping[str, str], lines: Sequence[Line], *, is_line: bool) -> list[Feature]:
    """Return all that one tagged thing tells of: itself, the bridge or tunnel that it is, and its address's streets."""
    itself = _feature(tags, lines, is_line)
    found = [itself] if itself else []
    if is_line and "highway" in tags:
        called = (name.strip() for key in STRUCTURE_KEYS for name in tags.get(key, "").split(";"))
        found += [Feature(name, "landmark", lines, (), 3) for name in called if name]
    return found + (addresses(tags, itself) if itself else [])


def _feature(tags: Mapping[str, str], lines: Sequence[Line], is_line: bool) -> Feature | None:
    """Return the feature, or None for what has no name or is of no use on the road, such as a footpath or a border."""
    called = spellings(tags)
    if called and tags.get("railway") in ("station", "halt") and called[0].isascii() and not _STATION.search(called[0]):
        called.insert(0, f"{called[0]} Station")
    highway = (tags.get("highway") or tags.get("area:highway", "")).partition(";")[0].removesuffix("_link")
    refs = [ref.strip() for ref in tags.get("ref", "").split(";") if ref.strip()]
    if highway in ROAD_RANKS and (is_line or any(len(line) > 1 for line in lines)) and "place" not in tags:
        if not is_line or tags.get("area") == "yes" or "area:highway" in tags:
            lines = kerbs(lines)
        called += [f"Highway {ref}" if ref.isdigit() else ref for ref in refs]
        kind, rank = "road", ROAD_RANKS[highway]
        radius = _SHORTEST_MAIN_ROAD_M if rank <= 2 else None
    elif highway == "motorway_junction":
        rank = 3 if called else 4
        called += [f"Exit {ref}" for ref in refs]
        kind, radius = "junction", 400
    elif highway == "milestone" and (mark := _DISTANCE.fullmatch(tags.get("distance") or tags.get("pk", ""))):
        called = [f"{'mile' if mark[2] else 'km'} {mark[1]}"]
        kind, rank, radius = "junction", 5, 500
    elif tags.get("place") in PLACES:
        kind, rank, radius = PLACES[tags["place"]]
    elif not is_line and ("junction" in tags or highway in ("traffic_signals", "mini_roundabout")):
        kind, rank, radius = "junction", 3, None
    elif any(tags.get(key) in values for key, values in _WELL_KNOWN.items()):
        kind, rank, radius = "landmark", 3, None
    elif highway == "bus_stop" or tags.get("railway") == "halt" or any(key in tags for key in LANDMARK_KEYS):
        kind, rank, radius = "landmark", 5 if "shop" in tags else 4, None
    else:
        return None
    return Feature(called[0], kind, lines, called[1:], rank, radius) if called else None


def addresses(tags: Mapping[str, str], place: Feature) -> list[Feature]:
    """Return the street of a landmark's address, which is all that an extract of main roads tells of a side street."""
    streets = [tags[key].strip() for key in _STREET_KEYS if key in tags and place.kind == "landmark" and place.lines]
    return [
        Feature(street, "road", [place.lines[0][:1]], (), 5, _SHORTEST_MAIN_ROAD_M, True)
        for street in streets
        if street
    ]


def kerbs(outlines: Sequence[Line]) -> list[Line]:
    """Cut the outlines of a road that is drawn as an area at its two ends, which makes them two carriageways."""
    sides: list[Line] = []
    for outline in outlines:
        first = max(range(len(outline)), key=lambda at: math.dist(outline[at], outline[0]))
        ring = list(dict.fromkeys([*outline[first:], *outline[:first]]))
        last = max(range(len(ring)), key=lambda at: math.dist(ring[at], ring[0]))
        # Each stops short of the other, or they would be joined into a ring again.
        sides += [side for side in (ring[: last + 1], ring[last + 1 :]) if len(side) > 1]
    return sides or list(outlines)


def spellings(tags: Mapping[str, str]) -> list[str]:
    """Return every name, the main one first."""
    keys = sorted((key for key in tags if _NAME_KEY.fullmatch(key)), key=lambda key: (key != "name", key != "name:en"))
    return [name.strip() for key in keys for name in tags[key].split(";") if name.strip()]
