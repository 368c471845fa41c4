"""Suggests places for a name that someone is typing."""

import heapq

from . import names, streets
from .atlas import MapSpot, readable
from .gazetteer import Gazetteer

_MOST_SEARCHED = 5_000


def suggest(gazetteer: Gazetteer, text: str, limit: int) -> list[MapSpot]:
    """Return what someone who has typed this much may mean. Names that start with the typed letters come first."""
    words, atlas, index = names.words(text), gazetteer.atlas, gazetteer.index
    if not words:
        return []
    key, typed, street = "".join(words), _letters(text), streets.parse(words)
    core = "".join(street.core)

    def starting_with(letters: str) -> list[int]:
        return heapq.nsmallest(10 * limit, index.starting_with(letters, _MOST_SEARCHED))

    # "Gall Rd" is the start of a name, and its type.
    begun = starting_with(core) if street.types else []
    begun = [each for each in begun if any(street.types & name.types for name in atlas.street_names(each))]
    matches, _ = gazetteer.look_up(text)
    inexact = [
        *begun,
        *index.streets([street.key])[:limit],
        *index.misspelled(words),
        *index.shortened(key)[:limit],
    ]
    aliased = gazetteer.aliases.get(key, ())
    spots = [
        *map(atlas.spot, [*index.exact(key)[:limit], *starting_with(key), *starting_with(typed)]),
        *(matches[0].spots if len(matches) == 1 else ()),
        *map(atlas.spot, inexact),
    ]
    starts = typed, core if street.types else typed
    spots.sort(key=lambda spot: [not _letters(readable(spot.name)).startswith(start) for start in starts])
    distinct: dict[str, MapSpot] = {}
    for spot in [*aliased, *spots]:
        distinct.setdefault(spot.name, spot)
    return list(distinct.values())[:limit]


def _letters(text: str) -> str:
    return "".join(names.WORD.findall(names.fold(text)))
