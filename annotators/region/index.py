"""From a name, as people write it, to the features that may bear it."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

from msgspec import Struct
from rapidfuzz.distance import OSA

from . import names
from .feature import WELL_KNOWN, Kind
from .table import Pairs, Table, hashed, pairs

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
    short_forms: Pairs  # To features.
    skeletons: Pairs  # To keys.


def index_names(features: Iterable[tuple[Sequence[str], int, Kind]]) -> StoredIndex:
    """Takes each feature's names, rank and kind, the best known first."""
    full: dict[str, list[int]] = {}
    bare: dict[str, list[int]] = {}
    kinds: list[Kind] = []
    openings: set[str] = set()
    well_known: set[str] = set()
    trunks: set[int] = set()
    forms, owners = array("I"), array("I")
    for feature, (spellings, rank, kind) in enumerate(features):
        spelled = {"".join(name): name for name in map(names.words, spellings) if name}
        for key, name in spelled.items():
            full.setdefault(key, []).append(feature)
            openings.update(accumulate(name[:-1]))
        if rank <= WELL_KNOWN:
            well_known.update(spelled)
        kinds.append(kind)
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
    bones, slots = array("I"), array("I")
    for slot, key in enumerate(known):
        if len(key) >= _SHORTEST_RESPELLED:
            found = sorted(map(hashed, names.skeletons(names.sound(key), clipped=key in well_known)))
            bones.extend(found)
            slots.extend([slot] * len(found))
    return StoredIndex(
        keys=list(known),
        openings=sorted(openings - known.keys()),
        starts=array("I", accumulate(map(len, known.values()), initial=0)).tobytes(),
        features=array("I", chain.from_iterable(known.values())).tobytes(),
        short_forms=pairs(forms, owners),
        skeletons=pairs(bones, slots),
    )


def _short_hash(key: str) -> int:
    return hashed(key.removesuffix("s") if len(key) > _CLIPPED else key)


def _bare_forms(road: Sequence[str]) -> set[str]:
    """What a main road is called with no other hint: "Baseline", or an acronym too long to be chance."""
    stem = road[:-1] if road[-1] in names.ROAD_WORDS else ()
    forms = {form for form in names.acronyms(road) if len(form) > 3 or form[-1].isdigit()}
    return forms | {"".join(stem)} if names.says_something(stem) else forms


class NameIndex:
    def __init__(self, stored: StoredIndex, well_known: int) -> None:
        """The features that are well known come first, and this is how many they are."""
        self._well_known = well_known
        self.keys = stored.keys
        self.slots = dict.fromkeys(stored.openings, -1)
        """Each key's place in `keys`, or -1 for words that only begin a name."""
        self.slots.update(zip(stored.keys, range(len(stored.keys)), strict=True))
        self._starts = memoryview(stored.starts).cast("I")
        self._features = memoryview(stored.features).cast("I")
        self._short_forms = Table(stored.short_forms)
        self._skeletons = Table(stored.skeletons)

    def at(self, slot: int) -> Sequence[int]:
        return self._features[self._starts[slot] : self._starts[slot + 1]]

    def best_known(self, slot: int) -> int:
        return self._features[self._starts[slot]]

    def exact(self, key: str) -> Sequence[int]:
        slot = self.slots.get(key, -1)
        return self.at(slot) if slot >= 0 else ()

    def shortened(self, key: str) -> Sequence[int]:
        return self._short_forms[_short_hash(key)]

    def misspelled(self, name: Sequence[str]) -> Sequence[int]:
        """The one name that sounds like this or is one slip away. Two that fit are as good as none."""
        core = "".join(names.without(names.GENERIC, name))
        if len(core) < _SHORTEST_RESPELLED or not core.isalpha():
            return ()
        sound = names.sound("".join(name))
        is_long = len(core) >= _SHORTEST_MISTYPED
        alike = [self._skeletons[hashed(bones)] for bones in names.skeletons(sound, clipped=is_long)]
        fits: list[dict[int, int]] = [{}, {}]
        for slot in {slot for slots in alike if len(slots) <= _MOST_LOOKALIKES for slot in slots}:
            slips = OSA.distance(sound, names.sound(self.keys[slot]), score_cutoff=1)
            if slips == 0 or (slips == 1 and self._is_slip(name, core, slot)):
                fits[slips][self.best_known(slot)] = slot
        best = fits[0] or fits[1]
        return self.at(best.popitem()[1]) if len(best) == 1 else ()

    def _is_slip(self, name: Sequence[str], core: str, slot: int) -> bool:
        """Whether a difference of one sound is likelier a mistake than another place."""
        key, known_key = "".join(name), self.keys[slot]
        written, known = names.consonants(names.sound(key)), names.consonants(names.sound(known_key))
        if written == known and len(core) >= _SHORTEST_MISTYPED:
            return True
        if self.best_known(slot) >= self._well_known or OSA.distance(key, known_key, score_cutoff=1) > 1:
            return False
        if written == known:
            return len(key) >= _SHORTEST_MISHEARD
        # One consonant in place of another is how real names differ, as Welisara and Welipara do.
        return len(core) >= _SHORTEST_MISTYPED and (len(key) != len(known_key) or sorted(key) == sorted(known_key))
