"""Gives each report its incidents. It is plain logic on values, with no clock or thread of its own."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from hashlib import blake2b

from ...store.incidents import Link
from ...store.posts import PostRecord
from ..trust import Trust
from .footprints import Footprint, footprint
from .matching import ALONGSIDE, CAUSE_REACHES, LINGER, are_opposite, gap, nearest
from .sightings import MINUTE, Sighting, sightings
from .track import Track

QUOTA, QUOTA_SPAN = 3, 30 * MINUTE
"""An account that is not trusted counts for this many jams, and as many other incidents, within this time."""

_CAUSE_WITHIN = 90 * MINUTE


class Tracker:
    """Holds the open incidents, and those that have just ended. Its work for a report depends on those nearby."""

    def __init__(self, trust: Trust, tracks: Iterable[Track] = ()) -> None:
        self.trust = trust
        self.tracks: dict[str, Track] = {}
        self._changed: dict[str, Track] = {}
        self._links: list[Link] = []
        # Tracks by (whether they are jams, a spot's id or a road or a cell or a witness). It may list too many.
        self._index: defaultdict[tuple[bool, Hashable], set[str]] = defaultdict(set)
        self._keys: defaultdict[str, set[tuple[bool, Hashable]]] = defaultdict(set)
        self._due: list[tuple[int, str]] = []
        for track in tracks:
            self.put(track)
        self._changed.clear()

    def add(self, record: PostRecord, reuse: Mapping[str, str] | None = None) -> list[tuple[Sighting, Track]]:
        """Give a report's sightings to their incidents, and return them with those.

        `reuse` has ids for new incidents to take, by type.
        """
        placed: list[tuple[Sighting, Track]] = []
        for seen in sightings(record, self.trust):
            here, is_jam = footprint(seen.spot), seen.type == "jam"
            track = self._match(seen, here)
            if track is None:
                if seen.claim == "ended" or (is_jam and seen.spot.id in record.outdated):
                    continue
                name = (reuse or {}).get(seen.type) or _new_id(seen)
                while name in self.tracks:  # A moved post may come back to where it began an incident.
                    name = _new_id(seen, name)
                track = Track(name, seen.type, seen.spot, record.time)
            if seen.claim == "happening":
                seen.counted = seen.counted and self._is_within_quota(seen, track)
                if is_jam and track.cause is None:
                    seen.cause = self._cause(seen, here, placed)
            expires = track.expires
            track.add(seen)
            self._file(track, here, seen.person, is_due_sooner=not 0 < expires <= track.expires)
            self._links.append(Link(track.id, record.key, seen.rank, seen.type, seen.claim, +seen.counted, seen.cause))
            placed.append((seen, track))
        return placed

    def advance(self, time: int) -> Iterator[Track]:
        """End the incidents that silence has ended by this time, and yield each."""
        while self._due and self._due[0][0] <= time:
            due, name = heapq.heappop(self._due)
            if (track := self.tracks.get(name)) is None:
                continue
            if due >= _due(track):
                self._changed[name] = track
                if track.ended is not None:
                    self.drop(name)
                    continue
                track.end("expired", track.expires)
                yield track
            heapq.heappush(self._due, (_due(track), name))

    def take_changes(self) -> tuple[list[Track], list[Link]]:
        """Return the tracks that have changed or been let go since the last call, and the new sightings' links."""
        taken = list(self._changed.values()), self._links
        self._changed, self._links = {}, []
        return taken

    def put(self, track: Track) -> None:
        """Hold a track that was stored, or worked out again."""
        self.drop(track.id)
        for spot, _ in track.marks.values():
            self._file(track, footprint(spot), "", is_due_sooner=track.id not in self.tracks)
        self._list(track, [("by", person) for person in track.witnesses])

    def drop(self, name: str) -> None:
        self.tracks.pop(name, None)
        for key in self._keys.pop(name, ()):
            self._index[key].discard(name)
            if not self._index[key]:
                del self._index[key]

    def _match(self, seen: Sighting, here: Footprint) -> Track | None:
        """Return the incident that a sighting is about. Most are on the very spot, which is quick to find."""
        is_jam, spot = seen.type == "jam", seen.spot
        on_spot = [track for track in self._listed(is_jam, [spot.id]) if track.ended is None and spot.id in track.marks]
        return _nearest_of(on_spot, seen, here) or _nearest_of(
            self._listed(is_jam, [spot.id, ("road", spot.road), *here.nearby]), seen, here
        )

    def _cause(self, seen: Sighting, here: Footprint, placed: list[tuple[Sighting, Track]]) -> str | None:
        """Return the incident behind a jam: the one that its post names, or the nearest on its side of the road."""
        if placed and placed[0][1].type != "jam" and placed[0][1].is_active:
            return placed[0][1].id
        found = [
            (metres, track.id)
            for track in self._listed(False, here.nearby)
            if track.is_active
            and seen.record.time - track.updated < _CAUSE_WITHIN
            and not are_opposite(track.direction, seen.record.post.direction)
            and not footprint(track.spot).vague
            and (metres := nearest(track, here, CAUSE_REACHES.get(track.type, ALONGSIDE))) is not None
        ]
        return min(found)[1] if found else None

    def _is_within_quota(self, seen: Sighting, track: Track) -> bool:
        if seen.trusted or track.witnesses.get(seen.person, (0, False))[1]:
            return True
        others, since = 0, seen.record.entered - QUOTA_SPAN
        listed = self._index.get((seen.type == "jam", ("by", seen.person)), ())
        for other in map(self.tracks.__getitem__, listed):
            others += other is not track and other.witnesses.get(seen.person, (0,))[0] > since
            if others >= QUOTA:
                return False
        return True

    def _listed(self, is_jam: bool, keys: Iterable[Hashable]) -> Iterator[Track]:
        names = set[str]()
        for key in keys:
            names.update(self._index.get((is_jam, key), ()))
        return map(self.tracks.__getitem__, names)

    def _file(self, track: Track, here: Footprint, person: str, *, is_due_sooner: bool) -> None:
        self.tracks[track.id] = self._changed[track.id] = track
        self._list(track, [here.spot.id, ("by", person), *here.cells])
        if here.spot.road:
            self._list(track, [("road", here.spot.road)])
        if is_due_sooner:
            heapq.heappush(self._due, (_due(track), track.id))

    def _list(self, track: Track, keys: Iterable[Hashable]) -> None:
        is_jam, listed = track.type == "jam", self._keys[track.id]
        for key in keys:
            if (entry := (is_jam, key)) not in listed:
                listed.add(entry)
                self._index[entry].add(track.id)
        if len(listed) > 1000:  # An incident that never ends would be listed under ever more people.
            self.put(track)


def _nearest_of(tracks: Iterable[Track], seen: Sighting, here: Footprint) -> Track | None:
    """Return the nearest incident that a sighting may be about: an open one if there is any, and then the latest."""
    found = [
        (track.ended is not None, metres, -track.updated, track.id, track)
        for track in tracks
        if (metres := gap(track, seen, here)) is not None
    ]
    return min(found)[-1] if found else None


def _due(track: Track) -> int:
    """Return when an open track expires, or an ended one is let go."""
    return track.expires if track.ended is None else track.ended + LINGER


def _new_id(seen: Sighting, taken: str = "") -> str:
    """Return an id that is the same in every run. It starts with the time, so indexes grow at their ends."""
    record = seen.record
    said = repr((record.post.id, record.fingerprint, seen.type, seen.spot.id, seen.rank, taken))
    return f"{record.time // 1000:08x}{blake2b(said.encode(), digest_size=5).hexdigest()}"
