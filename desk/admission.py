"""Decides what each delivery is to the rules: new, a repeat, or too late. It also keeps their clock."""

from collections.abc import Mapping

import msgspec

from ..pipeline.report_stream import REPORT
from ..store import inbox, log, posts
from ..store.database import Db, Store
from ..store.inbox import Delivery
from ..store.log import Entry
from ..store.posts import Post
from .limits import LAST_TIME
from .messages import Message, by_post, message
from .repeats import SAME_WORDS_WITHIN, Seen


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


class Admission:
    """One transaction's worth of deliveries, by arrival. `posts` and `entries` are what is new in them.

    It writes nothing until `save`, so that receivers need not wait while it and the rules work.
    """

    def __init__(
        self, store: Store, deliveries: Mapping[int, Delivery], progress: Progress, *, live: bool, lateness: int
    ) -> None:
        self.posts: dict[int, Post] = {}
        self.entries: list[Entry] = []
        self._deliveries = deliveries
        self._progress = progress
        self._lateness = lateness
        self._failed: list[Post] = []

        latest = [delivery.received if live else LAST_TIME for delivery in deliveries.values()]
        parts = [
            [message(events, until) for events in by_post(delivery.events)] if delivery.stream == REPORT.name else []
            for delivery, until in zip(deliveries.values(), latest, strict=True)
        ]
        arrived = [each.post for part in parts for each in part if each.post]
        places = {event.place for part in parts for each in part for event in each.events if event.place}
        with store.borrow() as db:
            self._seen = Seen(posts.lookalikes(db, arrived, SAME_WORDS_WITHIN))
            self._reported = posts.last_reported(db, places)
            self._key = posts.end(db)
        for delivery, until, part in zip(deliveries.values(), latest, parts, strict=True):
            if delivery.stream == REPORT.name:
                self._admit_posts(part)
            else:
                self._admit_events(delivery, until)

    def save(self, db: Db, position: int) -> None:
        """`position` is where the log ends."""
        inbox.remove(db, self._deliveries)
        missed = inbox.pass_over(db, (delivery.stretch for delivery in self._deliveries.values()))
        self._progress.missed = min(self._progress.missed + missed, 2**62)
        self._progress.failed += posts.set_aside(db, self._failed)
        posts.add(db, self.posts, position)
        posts.note_reported(db, self._reported)
        log.append(db, position, self.entries)

    def _admit_events(self, delivery: Delivery, latest: int) -> None:
        progress = self._progress
        for time, values in delivery.events:
            progress.clock = max(progress.clock, time := min(time, latest))
            late = progress.clock - time > self._lateness
            progress.late += late
            self.entries.append(Entry(progress.clock, delivery.stream, values, late=late))

    def _admit_posts(self, messages: list[Message]) -> None:
        progress, seen = self._progress, self._seen
        for each in messages:
            if each.time > progress.clock:
                progress.clock = each.time
            if (post := each.post) is None:
                continue
            if post in seen:
                progress.repeats += 1
            elif post.kind == "failed":
                self._failed.append(post)
            else:
                seen.add(post)
                self._key += 1
                self.posts[self._key] = post
                progress.posts += 1
                if post.kind == "report":
                    self._enter(each, post)

    def _enter(self, report: Message, post: Post) -> None:
        progress, time, main = self._progress, post.time, True
        late = progress.clock - time > self._lateness
        progress.reports += 1
        progress.late += late
        for event in report.events:
            place = event.place or None
            outdated = place is not None and time < self._reported.get(place, 0)
            if place and not outdated:
                self._reported[place] = time
            values = {
                "post_id": post.id,
                "original_id": post.original_id,
                "author": post.author,
                "posted": time,
                "place": place,
                "road": event.road,
                "lat": place and event.lat,
                "lon": place and event.lon,
                "precision_m": place and event.precision_m,
                "level": event.level,
                "incident": event.incident,
                "main": main,
                "outdated": outdated,
            }
            values = report.fields | values if report.fields else values
            self.entries.append(Entry(progress.clock, REPORT.name, values, self._key, late))
            main = False
