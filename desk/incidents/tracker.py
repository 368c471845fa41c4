"""Gives each report its incidents. It is plain logic on values, with no clock or thread of its own."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b

from ...model.incidents import IncidentType
from ...store.incidents import Link
from ...store.posts import PostRecord, digest
from ..trust import Trust
from .footprints import NO_GAP, Footprint, Grid, footprint
from .matching import CAUSE_AFTER, EVENT, JAM, TAILBACK, explains, fits
from .sightings import LIFETIMES, MINUTE, Sighting, sightings
from .track import Track

QUOTA, QUOTA_SPAN = 3, 30 * MINUTE
"""An account that is not trusted counts for this many jams, and as many other incidents, within this time."""

_MOST_CLEARED = 8  # At one spot. Others are let go early, so that a flood of jams and clears fills no memory.
_FEW_SIGHTINGS = 1000
_NOWHERE: set[Footprint] = set()


class Tracker:
    """Holds the open incidents, and those that have lately ended. Its work for a report depends on those nearby."""

    def __init__(self, trust: Trust, tracks: Iterable[Track] = ()) -> None:
        self.trust = trust
        self.tracks: dict[str, Track] = {}
        self.taken_back: dict[int, list[int]] = {}
        """The times of sightings that were deleted or edited away, by a mark of whose quota they still use up."""
        self.explained: list[Track] = []
        """The jams that a later incident has turned out to be the cause of, since `take_changes`."""
        self._changed: dict[str, Track] = {}
        self._links: list[Link] = []
        self._jams, self._others = Grid[Track](), Grid[Track]()
        self._reindex()
        self._last_expiry = 0
        for track in tracks:
            self.put(track)
        self._changed.clear()

    def add(
        self, record: PostRecord, reuse: Mapping[str, str] | None = None, counted: list[IncidentType] | None = None
    ) -> list[tuple[Sighting, Track]]:
        """Give a report's sightings to their incidents, and return them with those.

        For a post that is matched anew, `reuse` has ids for new incidents to take, by type. `counted` has the types of
        its sightings that were within the quota, and so still are. It is used up.
        """
        placed: list[tuple[Sighting, Track]] = []
        for seen in sightings(record, self.trust):
            here, is_jam = footprint(seen.spot), seen.type == "jam"
            for track in self._match(seen, here) or self._start(seen, here, reuse or {}):
                if counted and seen.type in counted:
                    counted.remove(seen.type)
                elif seen.counted and not seen.trusted and (seen.claim != "ended" or self.taken_back):
                    seen.counted = self._is_within_quota(seen, track)
                if is_jam and seen.claim == "happening":
                    seen.cause = track.cause or self._cause(seen, here, placed)
                due, may_explain = _due(track), not (is_jam or track.is_credible)
                track.add(seen)
                if may_explain and track.is_credible:
                    self._explain_jams(track, here)
                self._file(track, is_due_sooner=not 0 < due <= _due(track))
                if seen.claim == "ended" and track.ended is not None:
                    self._drop_older_than(track)
                self._reported[is_jam, seen.person].add(track.id)
                link = Link(track.id, record.key, seen.rank, seen.type, seen.claim, +seen.counted, seen.cause)
                self._links.append(link)
                placed.append((seen, track))
        self._until_reindex -= len(placed)
        if self._until_reindex < 0:  # Much of what is indexed may by now be of tracks that are gone.
            self._reindex()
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
                self._file(track, is_due_sooner=False)
                yield track
            heapq.heappush(self._due, (_due(track), name))

    def take_changes(self) -> tuple[list[Track], list[Link], list[Track]]:
        """Return the tracks that changed or were let go since the last call, the new links, and `explained`."""
        taken = list(self._changed.values()), self._links, self.explained
        self._changed, self._links, self.explained = {}, [], []
        return taken

    def put(self, track: Track) -> None:
        """Hold a track that was stored, or worked out again."""
        self.drop(track.id)
        self._file(track, is_due_sooner=True)
        for person in track.witnesses:
            self._reported[track.type == "jam", person].add(track.id)

    def drop(self, name: str) -> None:
        if track := self.tracks.pop(name, None):
            self._grid(track).file(name, track, set())

    def take_back(self, withdrawn: Iterable[Sighting], clock: int) -> None:
        """Count sightings that were deleted or edited away. Posting and deleting by turns would escape the quota."""
        since = clock - max(LIFETIMES.values())
        self.taken_back = {mark: times for mark, times in self.taken_back.items() if max(times) > since}
        for seen in withdrawn:
            if seen.record.time > since and not seen.trusted:
                times = self.taken_back.setdefault(_quota_mark(seen), [])
                times[:] = [*times, seen.record.time][-10 * QUOTA :]

    def times_taken_back(self, seen: Sighting) -> int:
        """Return how many such sightings its author has taken back, of about its time."""
        return sum(abs(then - seen.record.time) < QUOTA_SPAN for then in self.taken_back.get(_quota_mark(seen), ()))

    def _match(self, seen: Sighting, here: Footprint) -> list[Track]:
        """Return the nearest incident that a sighting may be about: an open one if any, and then the latest.

        A word that a spot is clear is about all that are open there, such as the jams on both sides of the road.
        """
        grid, reach = (self._jams, JAM) if seen.type == "jam" else (self._others, EVENT)
        # Most are on the very spot, which is quick to find.
        if found := {(-it.updated, it.id) for it in grid.on_spot(here) if it.ended is None and fits(it, seen, NO_GAP)}:
            if seen.claim == "ended" and seen.type in ("jam", "other"):
                return [self.tracks[name] for _, name in sorted(found)]
            return [self.tracks[min(found)[-1]]]
        near = grid.near(here, reach)
        if seen.record.time < self._last_expiry:  # It is late, and may have kept one of those open.
            expired = (it for it in self.tracks.values() if it.status == "expired" and self._grid(it) is grid)
            near += [(here.gaps[footprint(spot)], it) for it in expired for spot, _ in it.marks.values()]
        ranks = [(it.ended is not None, gap.metres, -it.updated, it.id) for gap, it in near if fits(it, seen, gap)]
        return [self.tracks[min(ranks)[-1]]] if ranks else []

    def _start(self, seen: Sighting, here: Footprint, reuse: Mapping[str, str]) -> list[Track]:
        """Return a new incident for a sighting, unless that ends one, or is of a jam that newer word has replaced."""
        is_outdated = seen.type == "jam" and seen.spot.id in seen.record.outdated
        # If a jam is open on its very spot and it did not join that, the newer word was of the other carriageway.
        if seen.claim == "ended" or (is_outdated and not any(it.is_active for it in self._jams.on_spot(here))):
            return []
        name = reuse.get(seen.type) or _new_id(seen)
        while name in self.tracks:  # A moved post may come back to where it began an incident.
            name = _new_id(seen, name)
        return [Track(name, seen.type, seen.spot, seen.record.time, happened=seen.claim == "happening")]

    def _cause(self, seen: Sighting, here: Footprint, placed: list[tuple[Sighting, Track]]) -> str | None:
        """Return the incident behind a jam: the one that its post names, or the nearest on its side of the road."""
        if placed and placed[0][1].type != "jam" and placed[0][1].is_credible:
            return placed[0][1].id
        jam = seen.spot, seen.record.time, seen.record.post.direction
        found = [(gap.metres, it.id) for gap, it in self._others.near(here, TAILBACK) if explains(it, gap, *jam)]
        return min(found)[1] if found else None

    def _explain_jams(self, cause: Track, here: Footprint) -> None:
        """Give a new incident to the jams behind it that have no cause. People often see a queue before its cause."""
        found = {
            jam.id: jam
            for gap, jam in self._jams.near(here, JAM)
            if jam.cause is None
            and jam.is_active
            and cause.started - jam.started <= CAUSE_AFTER
            and explains(cause, gap, jam.spot, jam.started, jam.direction)
        }
        for name, jam in sorted(found.items()):
            jam.cause, self._changed[name] = cause.id, jam
            self.explained.append(jam)

    def _is_within_quota(self, seen: Sighting, track: Track) -> bool:
        lately = self.times_taken_back(seen) if self.taken_back else 0
        if seen.claim == "ended" or not (names := self._reported[seen.type == "jam", seen.person]):
            return lately < QUOTA
        if track.witnesses.get(seen.person, (0, False))[1]:
            return True
        time, gone = seen.record.time, list[str]()
        for name in names:
            if (other := self.tracks.get(name)) is None or (witness := other.witnesses.get(seen.person)) is None:
                gone.append(name)
            elif other is not track and abs(witness[0] - time) < QUOTA_SPAN and (lately := lately + 1) >= QUOTA:
                break
        names.difference_update(gone)
        return lately < QUOTA

    def _drop_older_than(self, cleared: Track) -> None:
        """Let go of all but the latest incidents that have cleared at the same spot as this one."""
        here = self._grid(cleared).on_spot(footprint(cleared.spot))
        ended = sorted({(it.ended, it.id) for it in here if it.ended is not None and it is not cleared})
        for _, name in ended[: 1 - _MOST_CLEARED]:
            self._changed[name] = self.tracks[name]
            self.drop(name)

    def _reindex(self) -> None:
        """Index the tracks by when they are due, and by who has reported them: jams under True, others under False."""
        self._due = sorted((_due(track), track.id) for track in self.tracks.values())
        self._reported = defaultdict[tuple[bool, str], set[str]](set)
        for track in self.tracks.values():
            for person in track.witnesses:
                self._reported[track.type == "jam", person].add(track.id)
        self._until_reindex = _FEW_SIGHTINGS + sum(len(track.witnesses) for track in self.tracks.values())

    def _grid(self, track: Track) -> Grid[Track]:
        return self._jams if track.type == "jam" else self._others

    def _file(self, track: Track, *, is_due_sooner: bool) -> None:
        self.tracks[track.id] = self._changed[track.id] = track
        if track.status == "expired":  # Only a late report can be about it, so it stays out of the others' way.
            places, self._last_expiry = _NOWHERE, max(self._last_expiry, track.expires)
        else:
            places = {footprint(spot) for spot, _ in track.marks.values()}
        self._grid(track).file(track.id, track, places)
        if is_due_sooner:
            heapq.heappush(self._due, (_due(track), track.id))


def _quota_mark(seen: Sighting) -> int:
    """Return a one-way mark of a person's quota for sightings like this one."""
    return digest(seen.type == "jam", seen.person)


def _due(track: Track) -> int:
    """Return when an open track expires, or an ended one is let go since no report of it could still be current."""
    return track.expires if track.ended is None else track.ended + LIFETIMES[track.type]


def _new_id(seen: Sighting, taken: str = "") -> str:
    """Return an id that is the same in every run. It starts with the time, so indexes grow at their ends."""
    record = seen.record
    said = repr((record.post.id, record.fingerprint, seen.type, seen.spot.id, seen.rank, taken))
    return f"{record.time // 1000:08x}{blake2b(said.encode(), digest_size=5).hexdigest()}"
