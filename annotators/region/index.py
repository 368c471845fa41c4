"""From a name, as people write it, to the features that may bear it."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain
from zlib import crc32

from msgspec import Struct, msgpack
from rapidfuzz.distance import OSA

from . import names
from .file import KINDS, WELL_KNOWN, FeatureColumns, MultiMap, RegionFile

INDEX_VERSION = 1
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


def index_names(features: FeatureColumns) -> StoredIndex:
    """Build the index of all the features' names."""
    full: dict[str, list[int]] = {}
    bare: dict[str, list[int]] = {}
    kinds = [KINDS[kind] for kind in features.kinds]
    openings: set[str] = set()
    well_known: set[str] = set()
    trunks: set[int] = set()
    forms, owners = array("I"), array("I")
    for feature, (kind, rank) in enumerate(zip(kinds, features.ranks, strict=True)):
        spellings = features.names[feature], *features.other_names[feature].split("\t")
        spelled = {"".join(name): name for name in map(names.words, spellings) if name}
        for key, name in spelled.items():
            full.setdefault(key, []).append(feature)
            openings.update(accumulate(name[:-1]))
        if rank <= WELL_KNOWN:
            well_known.update(spelled)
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
    for key, roads in bare.items():
        # A town keeps its name to itself, but a station shares it with the avenue that it is called after.
        if key not in full:
            full[key] = roads
        elif all(kinds[feature] == "landmark" for feature in full[key]):
            full[key] = sorted([*full[key], *(road for road in roads if road in trunks)])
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
    )


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _short_hash(key: str) -> int:
    return _hash(key.removesuffix("s") if len(key) > _CLIPPED else key)


def _bare_forms(road: Sequence[str]) -> set[str]:
    """Return what a main road is called with no other hint: "Baseline", or an acronym too long to be chance."""
    stem = road[:-1] if road[-1] in names.ROAD_WORDS else ()
    forms = {form for form in names.acronyms(road) if len(form) > 3 or form[-1].isdigit()}
    return forms | {"".join(stem)} if names.is_distinctive(stem) else forms


class NameIndex:
    """Finds features by their names. A key is a name's normalised words, joined; a slot is a key's number."""

    def __init__(self, region: RegionFile) -> None:
        is_current = region.index_version == INDEX_VERSION
        stored = msgpack.decode(region.index, type=StoredIndex) if is_current else index_names(region.features)
        self._well_known = bisect_right(region.features.ranks, WELL_KNOWN)  # They come first.
        self.keys = stored.keys
        self.slots = dict.fromkeys(stored.openings, -1)  # -1 is for words that only begin a name.
        self.slots.update(zip(stored.keys, range(len(stored.keys)), strict=True))
        self._starts = memoryview(stored.starts).cast("I")
        self._features = memoryview(stored.features).cast("I")
        self._short_forms, self._skeletons = stored.short_forms, stored.skeletons

    def at(self, slot: int) -> Sequence[int]:
        return self._features[self._starts[slot] : self._starts[slot + 1]]

    def exact(self, key: str) -> Sequence[int]:
        slot = self.slots.get(key, -1)
        return self.at(slot) if slot >= 0 else ()

    def shortened(self, key: str) -> Sequence[int]:
        return self._short_forms[_short_hash(key)]

    def misspelled(self, name: Sequence[str]) -> Sequence[int]:
        """Return the features of the one name that sounds like this or is one edit away. Two that fit give none."""
        core = "".join(names.without(names.GENERIC, name))
        if len(core) < _SHORTEST_RESPELLED or not core.isalpha():
            return ()
        sound = names.sound("".join(name))
        is_long = len(core) >= _SHORTEST_MISTYPED
        alike = [self._skeletons[_hash(skeleton)] for skeleton in names.skeletons(sound, clipped=is_long)]
        fits: list[dict[int, int]] = [{}, {}]
        for slot in {slot for slots in alike if len(slots) <= _MOST_LOOKALIKES for slot in slots}:
            edits = OSA.distance(sound, names.sound(self.keys[slot]), score_cutoff=1)
            if edits == 0 or (edits == 1 and self._is_typo(name, core, slot)):
                fits[edits][self.at(slot)[0]] = slot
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
