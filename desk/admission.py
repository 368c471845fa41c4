"""Decides what each message is to the desk: new, a duplicate, or too late. It also moves the clock."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from ..model.annotated import AnnotatedPost
from ..model.envelopes import Envelope
from ..model.posts import account_name, split_credit
from ..model.times import LAST_TIME, from_ms
from ..store import corrections, inbox, log, posts
from ..store.database import Store
from ..store.inbox import Delivery
from ..store.log import Entry, EventRecord
from ..store.posts import Identity, LastWord, PostRecord
from ..store.sql import Db
from ..store.state import Progress
from .duplicates import SAME_WORDS_WITHIN, SeenPosts, fingerprint

_decode = msgspec.json.Decoder(AnnotatedPost).decode


class Admission:
    """One transaction's worth of deliveries, by arrival.

    It writes nothing until `save`, so that receivers need not wait while it and the rules work.
    """

    def __init__(
        self, store: Store, deliveries: Mapping[int, Delivery], progress: Progress, *, live: bool, lateness: int
    ) -> None:
        self.counted: list[Entry] = []
        """What the rules are to be fed."""
        self.shown: list[AnnotatedPost] = []
        """The new posts of authors who are not muted."""
        self._deliveries, self._progress, self._lateness = deliveries, progress, lateness
        self._entries: list[Entry] = []
        self._failed: list[PostRecord] = []

        latest = {arrival: each.received if live else LAST_TIME for arrival, each in deliveries.items()}
        opened = {
            arrival: [_open(envelope, latest[arrival]) for envelope in each.messages]
            for arrival, each in deliveries.items()
            if each.stream == inbox.POSTS
        }
        new = [pair for pairs in opened.values() for pair in pairs if pair[1].id]
        with store.borrow() as db:
            self._seen = SeenPosts(posts.lookalikes(db, [identity for _, identity in new], SAME_WORDS_WITHIN))
            self._last_words = posts.last_words(db, {spot.id for record, _ in new for spot in record.post.locations})
            self._key, self._muted = posts.end(db), set(corrections.muted(db))
        for arrival, delivery in deliveries.items():
            if arrival in opened:
                for record, identity in opened[arrival]:
                    self._admit_post(record, identity)
            else:
                self._admit_events(delivery, latest[arrival])

    def save(self, db: Db) -> None:
        """Move the deliveries from the inbox to the log."""
        inbox.remove(db, self._deliveries)
        missed = inbox.advance(db, (delivery.numbers for delivery in self._deliveries.values()))
        self._progress.missed = min(self._progress.missed + missed, 2**62)
        self._progress.failed += posts.set_aside(db, self._failed)
        log.append(db, self._entries)
        posts.save_last_words(db, self._last_words)

    def _admit_events(self, delivery: Delivery, latest: int) -> None:
        progress = self._progress
        for time, attributes in delivery.messages:
            progress.clock = max(progress.clock, time := min(time, latest))
            late = progress.clock - time > self._lateness
            progress.late += late
            self._entries.append(record := EventRecord(self._key, progress.clock, late, delivery.stream, attributes))
            if not late:
                self.counted.append(record)

    def _admit_post(self, record: PostRecord, identity: Identity) -> None:
        progress, kind = self._progress, record.post.kind
        record.entered = progress.clock = max(progress.clock, record.time)
        if kind == "tick":
            return
        if identity in self._seen:
            progress.repeats += 1
        elif kind == "failed":
            self._failed.append(record)
        else:
            self._seen.add(identity)
            record.key = self._key = self._key + 1
            self._entries.append(record)
            progress.posts += 1
            if kind == "report":
                self._note_report(record)
            if record.account not in self._muted:
                self.shown.append(record.post)
                if kind != "other" and not record.late:
                    self.counted.append(record)

    def _note_report(self, record: PostRecord) -> None:
        record.late = record.entered - record.time > self._lateness
        self._progress.reports += 1
        self._progress.late += record.late
        for spot in record.post.locations:
            if (last := self._last_words.get(spot.id)) and record.time < last.time:
                record.outdated = [*record.outdated, spot.id]
            else:
                self._last_words[spot.id] = LastWord(record.time, spot.level)


def _open(envelope: Envelope, latest: int) -> tuple[PostRecord, Identity]:
    """Return the post in an envelope, credited to whoever first wrote its words, and dated no later than `latest`."""
    time = max(0, min(envelope.posted, envelope.sent or latest, latest))
    try:
        post = _decode(envelope.line)
    except msgspec.ValidationError as error:  # A user's annotator gave a value of a wrong type.
        said = msgspec.json.decode(envelope.line)
        post = AnnotatedPost(id=str(said["id"]), text=str(said["text"]), error=f"Its result cannot be read: {error}")
    credited, words = split_credit(post.text)
    if credited or not post.created_at:
        post = replace(post, author=credited or post.author, created_at=post.created_at or from_ms(time))
    account, mark = post.author and account_name(post.author), fingerprint(post.author, words or post.id)
    identity = Identity(post.source, post.id, post.original_id, account, envelope.posted, mark)
    return PostRecord(0, account, mark, envelope.posted, time, 0, False, (), post), identity
