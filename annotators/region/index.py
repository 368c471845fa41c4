"""Builds and searches the index of a region's names: exact, shortened and misspelled."""

import logging
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import accumulate, chain
from zlib import crc32

from msgspec import DecodeError, Struct, msgpack
from platformdirs import user_cache_path
from rapidfuzz import process
from rapidfuzz.distance import OSA

from . import names, streets
from .atlas import readable
from .file import KINDS, WELL_KNOWN, FeatureColumns, MultiMap, RegionFile, write_whole

log = logging.getLogger(__name__)

SMALLEST_CACHED = 10_000
INDEX_VERSION = 4
"""A region whose index has another version is indexed again as it loads."""

_SHORTEST_RESPELLED = 5
_SHORTEST_MISHEARD = 7
_SHORTEST_MISTYPED = 8
_MOST_LOOKALIKES = 200
_CLIPPED = 5


class StoredIndex(Struct):
    keys: list[str]
    openings: list[str]  # The first words of longer names.
    starts: bytes  # Where each key's features start in `features`.
    features: bytes
    short_forms: MultiMap  # To features.
    skeletons: MultiMap  # To keys.
    streets: MultiMap  # From a street's core, alone and with each of its types, to roads, squares and bridges.
    road_words: list[str]  # The keys of those cores, and of each word in them.


def index_names(features: FeatureColumns) -> StoredIndex:
    """Build the index of all the features' names."""
    full: dict[str, list[int]] = {}
    bare: dict[str, list[int]] = {}
    kinds = [KINDS[kind] for kind in features.kinds]
    openings: set[str] = set()
    well_known: set[str] = set()
    road_words: set[str] = set()
    trunks: set[int] = set()
    forms, owners, cores, roads = (array("I") for _ in range(4))
    for feature, (kind, rank) in enumerate(zip(kinds, features.ranks, strict=True)):
        spelled, shown = _spellings(features.names[feature], features.other_names[feature].split("\t"))
        for key, name in (spelled | shown).items():
            full.setdefault(key, []).append(feature)
            openings.update(accumulate(name[:-1]))
        if rank <= WELL_KNOWN:
            well_known.update(spelled)
        as_streets = [name for name in spelled.values() if kind == "road" or name[0] in streets.STRUCTURES]
        if parsed := [*map(streets.parse, as_streets)]:
            road_words.update(*(street.word_keys() for street in parsed))
            hashes = sorted({_hash(key) for street in parsed for key in street.index_keys()})
            cores.extend(hashes)
            roads.extend([feature] * len(hashes))
        if rank <= WELL_KNOWN and kind == "road":
            for key in {key for name in spelled.values() for key in _bare_forms(name)}:
                bare.setdefault(key, []).append(feature)
        short = {form for name in spelled.values() for form in names.short_forms(name)}
        if rank < WELL_KNOWN and kind == "road":
            trunks.add(feature)
            short.update(name[0][:_CLIPPED] for name in spelled.values() if len(name[0]) >= 2 * _CLIPPED)
        hashes = sorted(set(map(_short_hash, short)))
        forms.extend(hashes)
        owners.extend([feature] * len(hashes))

    for key, bearers in full.items():
        # Bus stops take the names of their roads.
        if len(bearers) > 1 and any(kinds[feature] == "road" for feature in bearers):
            full[key] = [feature for feature in bearers if kinds[feature] != "landmark"]
    for key, bearers in bare.items():
        # A town keeps its name to itself, but a station shares it with the avenue that it is called after.
        if key not in full:
            full[key] = bearers
        elif all(kinds[feature] == "landmark" for feature in full[key]):
            full[key] = sorted([*full[key], *(road for road in bearers if road in trunks)])
    known = dict(sorted(full.items()))
    skeletons, slots = array("I"), array("I")
    for slot, key in enumerate(known):
        if len(key) >= _SHORTEST_RESPELLED:
            found = sorted(map(_hash, names.skeletons(names.sound(key), clipped=key in well_known)))
            skeletons.extend(found)
            slots.extend([slot] * len(found))
    return StoredIndex(
        keys=list(known),
        openings=sorted(openings - known.keys()),
        starts=array("I", accumulate(map(len, known.values()), initial=0)).tobytes(),
        features=array("I", chain.from_iterable(known.values())).tobytes(),
        short_forms=MultiMap.of(forms, owners),
        skeletons=MultiMap.of(skeletons, slots),
        streets=MultiMap.of(cores, roads),
        road_words=sorted(road_words),
    )


def _spellings(name: str, others: list[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the words, by key, of a feature's own names, and of those that only tell it from its namesakes."""
    is_renamed = name.endswith(")") and any(name.startswith(f"{other} (") for other in others)
    own = others if is_renamed else [name, *others]
    own = [*own, *(names.with_digraphs(each) for each in own if not each.isascii())]
    return _by_key(own), _by_key([name, readable(name)]) if is_renamed else {}


def _by_key(spellings: Sequence[str]) -> dict[str, list[str]]:
    return {"".join(words): words for words in map(names.words, spellings) if words}


def _stored_index(region: RegionFile) -> StoredIndex:
    """Return the region's index. That of another release is made anew, and cached if that takes long."""
    if region.index_version == INDEX_VERSION:
        return msgpack.decode(region.index, type=StoredIndex)
    if len(region.features.names) < SMALLEST_CACHED:
        return index_names(region.features)
    digest = sha256(msgpack.encode(region.features)).hexdigest()
    path = user_cache_path("roadpulse") / f"{digest}.index{INDEX_VERSION}"
    with suppress(OSError, DecodeError):
        return msgpack.decode(path.read_bytes(), type=StoredIndex)
    log.info("Indexing the region %s, which another release built.", region.name)
    index = index_names(region.features)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, msgpack.encode(index))
    return index


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _short_hash(key: str) -> int:
    return _hash(key.removesuffix("s") if len(key) > _CLIPPED else key)


def _bare_forms(road: Sequence[str]) -> set[str]:
    """Return what a main road is called with no other hint: "Baseline", or an acronym too long to be chance."""
    stem = road[:-1] if road[-1] in names.ROAD_WORDS else road[1:] if road[0] in streets.BEFORE else ()
    forms = {form for form in names.acronyms(road) if len(form) > 3 or form[-1].isdigit()}
    return forms | {"".join(stem)} if names.is_distinctive(stem) else forms


class NameIndex:
    """Finds features by their names. A key is a name's normalised words, joined; a slot is a key's number."""

    def __init__(self, region: RegionFile) -> None:
        stored = _stored_index(region)
        self._well_known = bisect_right(region.features.ranks, WELL_KNOWN)  # They come first.
        self.keys = stored.keys
        self.slots = dict.fromkeys(stored.openings, -1)  # -1 is for words that only begin a name.
        self.slots.update(zip(stored.keys, range(len(stored.keys)), strict=True))
        self.road_words = frozenset(stored.road_words)
        self._starts = memoryview(stored.starts).cast("I")
        self._features = memoryview(stored.features).cast("I")
        self._short_forms, self._skeletons, self._streets = stored.short_forms, stored.skeletons, stored.streets

    def at(self, slot: int) -> Sequence[int]:
        return self._features[self._starts[slot] : self._starts[slot + 1]]

    def exact(self, key: str) -> Sequence[int]:
        slot = self.slots.get(key, -1)
        return self.at(slot) if slot >= 0 else ()

    def shortened(self, key: str) -> Sequence[int]:
        return self._short_forms[_short_hash(key)]

    def streets(self, keys: Sequence[str]) -> list[int]:
        """Return the roads under any of a `StreetName`'s keys."""
        found: set[int] = set()
        for key in keys:
            found.update(self._streets[_hash(key)])
        return sorted(found)

    def starting_with(self, key: str, most: int) -> set[int]:
        """Return the features of the first names, up to `most`, that start with these letters."""
        first = bisect_left(self.keys, key)
        last = min(bisect_left(self.keys, key + "\U0010ffff"), first + most)
        return set(self._features[self._starts[first] : self._starts[last]])

    def misspelled(self, name: Sequence[str]) -> Sequence[int]:
        """Return the features of the one name that sounds like this or is one edit away. Two that fit give none."""
        core = "".join(names.without(names.GENERIC, name))
        if len(core) < _SHORTEST_RESPELLED or not core.isalpha():
            return ()
        sound = names.sound("".join(name))
        is_long = len(core) >= _SHORTEST_MISTYPED
        alike = [self._skeletons[_hash(skeleton)] for skeleton in names.skeletons(sound, clipped=is_long)]
        if not (near := list({slot for slots in alike if len(slots) <= _MOST_LOOKALIKES for slot in slots})):
            return ()
        fits: list[dict[int, int]] = [{}, {}]
        sounds = names.sound(" ".join([self.keys[slot] for slot in near])).split()  # One call is far quicker than many.
        for _, edits, at in process.extract(sound, sounds, scorer=OSA.distance, score_cutoff=1, limit=None):
            if edits == 0 or self._is_typo(name, core, near[at]):
                fits[int(edits)][self.at(near[at])[0]] = near[at]
        best = fits[0] or fits[1]
        return self.at(best.popitem()[1]) if len(best) == 1 else ()

    def _is_typo(self, name: Sequence[str], core: str, slot: int) -> bool:
        """Tell whether a difference of one sound is likelier a mistake than another place."""
        key, known_key = "".join(name), self.keys[slot]
        written, known = names.consonants(names.sound(key)), names.consonants(names.sound(known_key))
        if written == known and len(core) >= _SHORTEST_MISTYPED:
            return True
        if self.at(slot)[0] >= self._well_known or OSA.distance(key, known_key, score_cutoff=1) > 1:
            return False
        if written == known:
            return len(key) >= _SHORTEST_MISHEARD
        # One consonant in place of another is how real names differ, as Welisara and Welipara do.
        return len(core) >= _SHORTEST_MISTYPED and (len(key) != len(known_key) or sorted(key) == sorted(known_key))
