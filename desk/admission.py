"""Decides what each delivery is to the rules: new, a repeat, or too late. It also keeps their clock."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import msgspec

from ..store import inbox, log, posts
from ..store.database import Db
from ..store.inbox import Delivery
from ..store.log import Entry
from ..store.posts import Identity, StoredPost
from ..transport.line import Cause, Line, Spot, credit
from ..transport.report import LEVEL_NAMES, REPORT, Report
from ..transport.times import from_ms
from .repeats import SAME_WORDS_WITHIN, Seen, fingerprint

_LAST_TIME = 253_370_764_800_000  # The year 9999, after which a time has no date.
_LINES = msgspec.json.Decoder(Line)


class Progress(msgspec.Struct):
    """How far the desk has come, over all of a store's runs."""

    clock: int = 0
    posts: int = 0
    reports: int = 0
    failed: int = 0
    repeats: int = 0
    late: int = 0
    missed: int = 0  # Messages that were given up on.
    alerts: int = 0


class _Message(NamedTuple):
    events: list[Report]
    time: int
    identity: Identity | None  # None for a tick.
    line: str = ""
    fields: Mapping[str, Any] = {}


class Admission:
    """One transaction's worth of deliveries. `lines` and `entries` are what was new in them."""

    def __init__(self, db: Db, progress: Progress, *, live: bool, lateness: int) -> None:
        self.lines: list[str] = []
        self.entries: list[Entry] = []
        self._db = db
        self._progress = progress
        self._live = live
        self._lateness = lateness

    def admit(self, deliveries: Sequence[Delivery]) -> None:
        messages: list[_Message] = []
        for delivery in deliveries:
            if delivery.stretch.run:
                self._progress.missed = min(self._progress.missed + inbox.pass_over(self._db, delivery.stretch), 2**62)
            latest = delivery.received if self._live else _LAST_TIME
            if delivery.stream == REPORT.name:
                messages += (_message(events, latest) for events in _by_post(delivery.events))
                continue
            self._admit_posts(messages)
            messages = []
            for time, values in delivery.events:
                late = self._pass_time(min(time, latest))
                self._progress.late += late
                self.entries.append(Entry(self._progress.clock, delivery.stream, values, late=late))
        self._admit_posts(messages)
        log.append(self._db, self.entries)

    def _admit_posts(self, messages: Sequence[_Message]) -> None:
        if not messages:
            return
        db, progress = self._db, self._progress
        seen = Seen(posts.lookalikes(db, [m.identity for m in messages if m.identity], SAME_WORDS_WITHIN))
        reported = posts.last_reported(db, {event.place for m in messages for event in m.events if event.place})
        first_key = posts.next_key(db)
        new: list[StoredPost] = []
        for events, time, identity, line, fields in messages:
            late = self._pass_time(time)
            if identity is None:
                continue
            if identity in seen:
                progress.repeats += 1
                continue
            kind, author = events[0].kind, events[0].author and events[0].author.lower()
            if kind == "failed":
                progress.failed += posts.set_aside(db, identity, author, line)
                continue
            seen.add(identity)
            post = StoredPost(first_key + len(new), identity, time, kind, author, line)
            new.append(post)
            progress.posts += 1
            if kind != "report":
                continue
            progress.reports += 1
            progress.late += late
            for event in events:
                outdated = time < reported.get(event.place or "", 0)
                if event.place and not outdated:
                    reported[event.place] = time
                values = {**fields, **_values(event, post), "main": event is events[0], "outdated": outdated}
                self.entries.append(Entry(progress.clock, REPORT.name, values, post.key, late))
        posts.add(db, new)
        posts.note_reported(db, reported)
        self.lines += (post.line for post in new)

    def _pass_time(self, time: int) -> bool:
        """Moves the clock up to this time, and tells whether the time is too far behind it."""
        self._progress.clock = max(self._progress.clock, time)
        return self._progress.clock - time > self._lateness


def _by_post(rows: Sequence[Any]) -> list[list[Report]]:
    messages: list[list[Report]] = []
    for event in map(Report._make, rows):
        if messages and not event.details and event.post_id and event.post_id == messages[-1][0].post_id:
            messages[-1].append(event)
        else:
            messages.append([event])
    return messages


def _message(events: list[Report], latest: int) -> _Message:
    first = events[0]
    time = max(0, min(first.posted, first.meta_sent or latest, latest))
    if first.kind == "tick":
        return _Message(events, time, None)
    line = _line(events, time)
    line.author, words = credit(line.author, line.text)
    identity = Identity(line.id, line.original_id, first.posted, fingerprint(line.author, words or line.id))
    return _Message(events, time, identity, msgspec.json.encode(line).decode(), line.fields)


def _line(events: list[Report], time: int) -> Line:
    first = events[0]
    try:
        line = _LINES.decode(first.details)
    except (msgspec.MsgspecError, RecursionError):
        # Another program's events need bring no details.
        line = Line(id=first.post_id, author=first.author, text="", original_id=first.original_id)
        line.report, line.planned = first.kind in ("report", "planned"), first.kind == "planned"
        line.level = LEVEL_NAMES[max(event.level for event in events)]
        line.incident = next((cause for cause in get_args(Cause) if cause == first.incident), None)
        line.locations = [
            Spot(e.place, e.lat, e.lon, round(e.precision_m), LEVEL_NAMES[e.level], e.road) for e in events if e.place
        ]
    line.created_at = line.created_at or from_ms(time)
    return line


def _values(event: Report, post: StoredPost) -> dict[str, Any]:
    lat, lon, precision = (event.lat, event.lon, event.precision_m) if event.place else (None, None, None)
    return {
        "post_id": post.identity.id,
        "original_id": post.identity.original_id,
        "author": post.author,
        "posted": post.time,
        "place": event.place or None,
        "road": event.road,
        "lat": lat,
        "lon": lon,
        "precision_m": precision,
        "level": event.level,
        "incident": event.incident,
    }
