"""Keeps the stored incidents in step with the tracker, and works them out again after a correction."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import msgpack
from msgspec.structs import replace

from ...model.incidents import Action, IncidentType, TrackedIncident
from ...model.times import LAST_TIME, to_ms
from ...store import corrections, forgetting, incidents, posts, state
from ...store.database import Store
from ...store.incidents import IncidentFilter
from ...store.posts import PostRecord
from ...store.sql import EACH, Db, insert, listed
from ..trust import Trust
from . import announcements
from .matching import LINGER, continues
from .sightings import PLANNED_LIFETIME, Sighting, lifetime, sighting, sightings
from .track import Track
from .tracker import QUOTA, Tracker

_AT_ONCE = 200
_BACKFILL_STEP = 5000
_TAKEN_BACK = "taken back"  # The name in `state` of `Tracker.taken_back`.
_decode = msgpack.Decoder(Track).decode


def load_tracker(db: Db, trust: Trust) -> Tracker:
    tracks = list(map(_decode, incidents.tracks(db)))
    announcements.recall(db, tracks)
    tracker = Tracker(trust, tracks)
    tracker.taken_back = state.load(db, _TAKEN_BACK, dict[int, list[int]]) or {}
    return tracker


def save(db: Db, tracker: Tracker) -> list[TrackedIncident]:
    """Store what has changed in the tracker, and return those incidents."""
    tracks, links, explained = tracker.take_changes()
    changed = [track.to_incident() for track in tracks]
    incidents.save(db, changed)
    incidents.save_tracks(db, {t.id: msgpack.encode(t) if t.id in tracker.tracks else None for t in tracks})
    incidents.add_links(db, links)
    query = "UPDATE sightings SET cause = ? WHERE incident = ? AND claim = 'happening'"
    db.executemany(query, [(jam.cause, jam.id) for jam in explained])
    return changed


def rework(db: Db, tracker: Tracker, names: Iterable[str], clock: int) -> list[Track]:
    """Work these incidents out again from their posts and actions, with their alerts. Return those still current.

    Of very many, as when a busy account is muted, the older ones are left to `rework_stale`.
    """
    names = _put_off_old(db, tracker, names)
    query = f"SELECT DISTINCT incident FROM sightings WHERE cause IN {EACH} ORDER BY incident"
    caused = dict.fromkeys(name for (name,) in db.execute(query, (listed(names),)))
    tracks: list[Track] = []
    for some in [name for name in names if name not in caused], caused:  # A jam looks up whether its cause stands.
        tracks += _refold(db, tracker, some, clock)
        for name in some:
            if name not in tracker.tracks:
                _close_empty(db, name, clock)
    for name in dict.fromkeys([*names, *caused]):
        announcements.reconcile(db, name)
    announcements.recall(db, tracks)
    return current(tracks, clock)


def current(tracks: Iterable[Track], clock: int) -> list[Track]:
    """Return the incidents that are open or have just ended, oldest first."""
    return sorted((it for it in tracks if it.ended is None or it.ended + LINGER > clock), key=lambda it: it.id)


def retrack(
    db: Db, tracker: Tracker, keys: Sequence[int], clock: int, *, changed: bool = False, dropped: bool = False
) -> list[Track]:
    """Follow a correction of these posts. If their words or places have `changed`, they are matched anew.

    An incident that only such a post had reported keeps its id, and so moves with it. Posts that are `dropped` leave
    their incidents, and join none.
    """
    links = incidents.links(db, "post", keys)
    names, linked = _put_off_old(db, tracker, (link.incident for link in links)), {link.post for link in links}
    if changed:
        db.execute(f"DELETE FROM sightings WHERE post IN {EACH}", (listed(keys),))
    ended = list(incidents.each(db, IncidentFilter(ids=names, statuses=["cleared", "withdrawn"]))) if names else []
    _refold(db, tracker, names, clock)
    for incident in ended:
        names += _rejoin(db, tracker, incident, clock)
    # A post that came while its author was muted has no incident yet. It gets one if it is still current.
    wanted = () if dropped else keys if changed else set(keys) - linked
    since = 0 if changed else clock - PLANNED_LIFETIME
    for record in posts.records(db, f"key IN {EACH} AND time >= ? AND {posts.COUNTED}", listed(wanted), since):
        if record.key in linked or clock - record.time <= lifetime(record.post):
            own = [link for link in links if link.post == record.key]
            left = {link.type: link.incident for link in own if not incidents.links(db, "incident", [link.incident])}
            counted: list[IncidentType] = [link.type for link in own if link.counted and link.claim != "ended"]
            placed = {track.id: track.type for _, track in tracker.add(record, left, counted)}
            save(db, tracker)
            names += placed
            for name, type in placed.items():
                if type in left and left[type] not in placed:  # It has turned out to be one that was known.
                    incidents.merge(db, left[type], name)
    announcements.reconcile_others(db, keys)
    return rework(db, tracker, names, clock)


def amend(db: Db, tracker: Tracker, record: PostRecord) -> tuple[list[Track], set[str]]:
    """Follow an edit or a deletion at the source. Return the incidents that it changed, and the deleted posts' ids."""
    clock, deleted = record.entered, set[str]()
    if record.post.deletes:
        _, gone, names = forgetting.follow_deletion(db, record.post, record.time)
        tracker.take_back((seen for each in gone for seen in _reported(each, tracker)), clock)
        changed, deleted = rework(db, tracker, names, clock), {each.post.id for each in gone}
    else:
        is_spent = _take_back_edited(db, tracker, record)
        changed = retrack(db, tracker, corrections.edit(db, record), clock, changed=True, dropped=is_spent)
    if tracker.taken_back:
        state.save(db, _TAKEN_BACK, tracker.taken_back)
    return changed, deleted


def rework_stale(db: Db, tracker: Tracker, clock: int) -> bool:
    """Work out some of the incidents that were put off. Return whether there were any."""
    names = [name for (name,) in db.execute("SELECT id FROM stale_incidents ORDER BY id DESC LIMIT ?", (_AT_ONCE,))]
    db.execute(f"DELETE FROM stale_incidents WHERE id IN {EACH}", (listed(names),))
    rework(db, tracker, names, clock)
    return bool(names)


def has_stale(db: Db) -> bool:
    return db.execute("SELECT 1 FROM stale_incidents").fetchone() is not None


def open_at(db: Db, trust: Trust, time: int) -> list[TrackedIncident]:
    """Return the incidents that were open or planned at a time, as they were then."""
    names = incidents.ids(db, IncidentFilter(since=time, until=time + 1))
    tracks = (_fold(db, name, trust, time, until=time) for name in names)
    return [track.to_incident() for track in tracks if track and track.ended is None]


def backfill(store: Store, trust: Trust) -> bool:
    """Give the posts of a migrated store their incidents, and return whether it was one.

    It goes in steps, and carries on if it was interrupted.
    """
    with store.read() as db:
        start, end, tracker = state.load(db, incidents.UNTRACKED, int), posts.end(db), load_tracker(db, trust)
    for after in () if start is None else range(start, end + 1, _BACKFILL_STEP):
        with store.write(durable=False) as db:
            for record in posts.records(db, f"key > ? AND key <= ? AND {posts.COUNTED}", after, after + _BACKFILL_STEP):
                for _ in tracker.advance(record.entered):
                    pass
                tracker.add(record)
            save(db, tracker)
            state.save(db, incidents.UNTRACKED, after + _BACKFILL_STEP)
            if after + _BACKFILL_STEP > end:
                announcements.adopt(db, since=0)
                hidden = db.execute(f"SELECT key FROM posts WHERE NOT ({posts.SHOWN})")
                announcements.reconcile_others(db, [key for (key,) in hidden])
                db.execute("DELETE FROM state WHERE name = ?", (incidents.UNTRACKED,))
        if after % (20 * _BACKFILL_STEP) == 0:
            logging.getLogger(__name__).info("Finding the incidents of %s stored posts.", f"{end - after:,}")
    return start is not None


def _put_off_old(db: Db, tracker: Tracker, names: Iterable[str]) -> list[str]:
    """Return the incidents to work out now: those that the tracker holds, and the latest of the rest."""
    names = sorted(set(names))  # An id starts with its time.
    old = [name for name in names if name not in tracker.tracks][:-_AT_ONCE]
    insert(db, "IGNORE INTO stale_incidents", "id", [(name,) for name in old])
    return sorted(set(names).difference(old))


def _take_back_edited(db: Db, tracker: Tracker, edit: PostRecord) -> bool:
    """Count what an edit takes back. Return whether its author has done that too often for the post to count."""

    def said(seen: Sighting) -> tuple[object, ...]:
        return seen.type, seen.claim, seen.spot.id, seen.record.post.direction

    (old,) = posts.records(db, "key = ?", edit.key) or [edit]
    before, now = _reported(old, tracker), _reported(replace(edit, time=old.time), tracker)  # It keeps its time.
    kept = set(map(said, now))
    withdrawn = [seen for seen in before if said(seen) not in kept]
    tracker.take_back(withdrawn, edit.entered)
    is_new = bool(withdrawn) or not incidents.links(db, "post", [edit.key])
    return is_new and any(tracker.times_taken_back(seen) >= QUOTA for seen in now)


def _reported(record: PostRecord, tracker: Tracker) -> list[Sighting]:
    return sightings(record, tracker.trust) if record.post.kind in ("report", "planned") else []


def _rejoin(db: Db, tracker: Tracker, was: TrackedIncident, clock: int) -> list[str]:
    """If an incident had wrongly ended, merge into it those that were started in its place. Return their ids."""
    # A withdrawal is dated by the last post before it, which may have started another incident in its own right.
    ended, merged = to_ms(was.ended or was.started) + (was.status == "withdrawn"), list[str]()
    while (track := tracker.tracks.get(was.id)) and track.status != "cleared":
        if not (later := min((it.id for it in tracker.tracks.values() if continues(it, track, ended)), default=None)):
            break
        incidents.merge(db, later, was.id)
        merged.append(later)
        _refold(db, tracker, [later, was.id], clock)
    return merged


def _refold(db: Db, tracker: Tracker, names: Iterable[str], clock: int) -> list[Track]:
    """Replace these incidents in the tracker and the store. Return those that some post still bears out."""
    tracks: list[Track] = []
    for name in dict.fromkeys(names):
        tracker.drop(name)
        incidents.save_tracks(db, {name: None})
        if track := _fold(db, name, tracker.trust, clock):
            tracker.put(track)
            tracks.append(track)
            save(db, tracker)
    return tracks


def _fold(db: Db, name: str, trust: Trust, clock: int, until: int = LAST_TIME) -> Track | None:
    """Return what follows from an incident's posts and actions, or None if no post that counts has reported it."""
    links = defaultdict[int, list[incidents.Link]](list)
    for link in incidents.links(db, "incident", [name]):
        links[link.post].append(link)
    steps: list[tuple[int, int, Sighting | Action]] = [
        (after_post, 1, action)
        for action, after_post, _ in incidents.actions(db, "incident", name)
        if not action.undone and to_ms(action.time) <= until
    ]
    # A cause may have been merged into another, withdrawn or forgotten since.
    query = f"SELECT id, coalesce(merged_into, id) FROM incidents WHERE id IN {EACH} AND status != 'withdrawn'"
    causes = dict(db.execute(query, (listed({link.cause for some in links.values() for link in some if link.cause}),)))
    for record in posts.records(db, f"key IN {EACH} AND time <= ? AND {posts.COUNTED}", listed(links), until):
        for link in links[record.key]:
            seen = sighting(record, link.rank, link.type, link.claim, trust)
            seen.counted, seen.cause = bool(link.counted) or seen.trusted, causes.get(link.cause)
            steps.append((record.key, 0, seen))
    track = None
    for *_, step in sorted(steps, key=lambda step: step[:2]):
        if isinstance(step, Sighting):
            if track is None and step.claim != "ended":
                track = Track(name, step.type, step.spot, step.record.time)
            if track:
                track.add(step)
        elif track:
            track.apply(step)
    if track and track.ended is None and track.expires <= clock:
        track.end("expired", track.expires)
    return track


def _close_empty(db: Db, name: str, clock: int) -> None:
    """End an incident that no post bears out. With no post and no alert left, nothing of it stays."""
    status = "iif(merged_into IS NULL, 'withdrawn', 'merged')"
    db.execute(
        f"UPDATE incidents SET status = {status}, ended = min(coalesce(ended, ?1), ?1) WHERE id = ?2", (clock, name)
    )
    used = "SELECT 1 FROM sightings WHERE incident = ?1 UNION ALL SELECT 1 FROM alerts WHERE incident_id = ?1"
    if db.execute(
        f"DELETE FROM incidents WHERE id = ?1 AND merged_into IS NULL AND NOT EXISTS ({used})", (name,)
    ).rowcount:
        db.execute("DELETE FROM actions WHERE incident = ?", (name,))
