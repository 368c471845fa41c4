"""Decides what each message is to the desk: new, a duplicate, an edit, a deletion or too late. It moves the clocks."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...model.annotated import AnnotatedPost, Level, Spot
from ...model.envelopes import Envelope
from ...model.posts import account_name, split_credit
from ...model.times import LAST_TIME, from_ms
from ...store import corrections, forgetting, inbox, posts
from ...store.database import Store
from ...store.inbox import Delivery
from ...store.log import Entry, EventRecord
from ...store.posts import Identity, PostRecord, fingerprint
from ...store.sql import Db
from ...store.state import Progress
from ..incidents.sightings import lifetime
from ..trust import Trust
from .clock import Timing
from .duplicates import SAME_WORDS_WITHIN, SeenPosts, is_edit, is_follow_up, is_over
from .last_words import is_outdated, last_word

_decode = msgspec.json.Decoder(AnnotatedPost).decode


class Segment(msgspec.Struct):
    """New entries for the log, and then maybe a post that changes what is stored: an edit or a deletion."""

    entries: list[Entry] = []
    counted: list[Entry] = []  # Those that the rules are to be fed.
    amendment: PostRecord | None = None


class _Opened(NamedTuple):
    record: PostRecord
    identity: Identity
    copied: str | None  # Whose words it copies with a typed "RT @name", if its poster may not credit others.


class Admission:
    """Sorts one transaction's worth of deliveries into `segments` for the log, and passes over duplicates.

    It writes nothing until `save`, so that receivers need not wait while it works.
    """

    def __init__(
        self, store: Store, deliveries: Mapping[int, Delivery], progress: Progress, trust: Trust, timing: Timing
    ) -> None:
        self.segments = [Segment()]
        self.shown: list[AnnotatedPost] = []
        """The new posts of authors who are not muted."""
        self.typed_credits = Counter[str]()
        """How many typed credits each account gave that did not count."""
        self._deliveries, self._progress, self._lateness = deliveries, progress, timing.lateness
        self._store, self._trust = store, trust
        self._failed: list[PostRecord] = []

        latest = {arrival: each.received if timing.live else LAST_TIME for arrival, each in deliveries.items()}
        opened = {
            arrival: [_open(envelope, latest[arrival], trust) for envelope in each.messages]
            for arrival, each in deliveries.items()
            if each.stream == inbox.POSTS
        }
        new = [each for some in opened.values() for each in some if each.identity.id]
        with store.borrow() as db:
            self._seen = SeenPosts(posts.lookalikes(db, [each.identity for each in new], SAME_WORDS_WITHIN))
            self._last_words = posts.last_words(db, {spot.id for each in new for spot in each.record.post.locations})
            self._forgotten = forgetting.marks_among(db, ((each.identity, each.copied) for each in new))
            self._key, self._muted = posts.end(db), set(corrections.muted(db))
        for arrival, delivery in deliveries.items():
            if arrival in opened:
                for each in opened[arrival]:
                    self._admit_post(each)
            else:
                self._admit_events(delivery, latest[arrival])

    def save(self, db: Db) -> None:
        """Take the deliveries out of the inbox, and store all but the segments."""
        inbox.remove(db, self._deliveries)
        missed = inbox.advance(db, (delivery.numbers for delivery in self._deliveries.values()))
        self._progress.missed = min(self._progress.missed + missed, 2**62)
        self._progress.failed += posts.set_aside(db, self._failed)
        posts.save_last_words(db, self._last_words)

    def _admit_events(self, delivery: Delivery, latest: int) -> None:
        progress, segment = self._progress, self.segments[-1]
        for time, attributes in delivery.messages:
            progress.clock = max(progress.clock, time := min(time, latest))
            late = progress.clock - time > self._lateness
            progress.late += late
            segment.entries.append(record := EventRecord(self._key, progress.clock, late, delivery.stream, attributes))
            if not late:
                segment.counted.append(record)

    def _admit_post(self, opened: _Opened) -> None:
        (record, identity, copied), progress = opened, self._progress
        post, kind = record.post, record.post.kind
        record.entered = progress.post_clock = max(progress.post_clock, record.time)
        progress.clock = max(progress.clock, record.time)
        if kind == "tick":
            return
        if post.deletes:
            gone = self._seen.remove(identity, whole_account=post.deletes == "account")
            self._forgotten |= forgetting.marks_of_deletion(post, record.time) | forgetting.marks_of_posts(gone)
            self._amend(record)
        elif self._forgotten and forgetting.is_marked(self._forgotten, identity, copied):
            progress.repeats += 1
        elif (earlier := self._seen.same_post(identity)) and kind != "failed" and is_edit(post, identity, earlier):
            self._admit_edit(record, identity, earlier.key)
        elif earlier or self._is_said_again(opened):
            progress.repeats += 1
        elif kind == "failed":
            self._failed.append(record)
        else:
            record.key = self._key = self._key + 1
            self._seen.add(identity._replace(key=record.key))
            self._add(record)
            if copied and record.account:
                self.typed_credits[record.account] += 1

    def _admit_edit(self, record: PostRecord, identity: Identity, key: int) -> None:
        post, earlier = record.post, self._version(key) if is_over(record.post) else None
        if earlier and not post.locations:  # Such as "Now cleared".
            record.post = replace(post, locations=[replace(spot, level=post.level) for spot in earlier.locations])
        if earlier and is_follow_up(record.post, earlier):
            record.key = self._key = self._key + 1
            self._add(record)
        else:
            record.key = key
            self._amend(record)
        self._seen.add(identity._replace(key=record.key))

    def _version(self, key: int) -> AnnotatedPost | None:
        """Return the post with this key as it now stands, whether it is stored yet or not."""
        for segment in reversed(self.segments):
            for entry in (segment.amendment, *segment.entries):
                if isinstance(entry, PostRecord) and entry.key == key:
                    return entry.post
        with self._store.borrow() as db:
            return next((record.post for record in posts.records(db, "key = ?", key)), None)

    def _is_said_again(self, opened: _Opened) -> bool:
        """Tell whether a post repeats recent words. They are news if said first-hand after word to the contrary."""
        record, identity, copied = opened
        if not (earlier := self._seen.same_words(identity, is_copy=copied is not None)):
            return False
        if copied or record.post.poster not in (None, record.post.author):
            return True
        # Some sources give times only to the minute, so the word to the contrary may bear the same time.
        return not any(
            earlier.created < last.changed or last.level != _level_at(spot, record.post)
            for spot in record.post.locations
            if (last := self._last_words.get(spot.id)) and earlier.created <= last.changed <= record.time
        )

    def _amend(self, record: PostRecord) -> None:
        self.segments[-1].amendment = record
        self.segments.append(Segment())

    def _add(self, record: PostRecord) -> None:
        post, progress, segment = record.post, self._progress, self.segments[-1]
        segment.entries.append(record)
        progress.posts += 1
        if post.report or post.planned:
            record.late = record.entered - record.time > max(self._lateness, lifetime(post))
            progress.late += record.late
        is_shown = record.account not in self._muted and record.relay not in self._muted
        if post.report and not post.planned:
            progress.reports += 1
            for spot in post.locations:
                if (last := self._last_words.get(spot.id)) and record.time < last.time:
                    if is_outdated(record, spot.level, last):
                        record.outdated = [*record.outdated, spot.id]
                elif is_shown:
                    self._last_words[spot.id] = last_word(record, _level_at(spot, post), last, self._trust)
        if is_shown:
            self.shown.append(post)
            if (post.report or post.planned) and not record.late:
                segment.counted.append(record)


def _level_at(spot: Spot, post: AnnotatedPost) -> Level | None:
    return "clear" if post.status == "over" and not spot.level else spot.level


def _open(envelope: Envelope, latest: int, trust: Trust) -> _Opened:
    """Return the post in an envelope, credited to whom it may be, and dated no later than `latest`."""
    time = max(0, min(envelope.posted, envelope.sent or latest, latest))
    try:
        post = _decode(envelope.line)
    except msgspec.ValidationError as error:  # A user's annotator gave a value of a wrong type.
        said = msgspec.json.decode(envelope.line)
        post = AnnotatedPost(id=str(said["id"]), text=str(said["text"]), error=f"Its result cannot be read: {error}")
    for spot in post.locations:
        if not (abs(spot.lat) <= 90 and abs(spot.lon) <= 180 and abs(spot.precision_m) < 2**31):
            post = replace(post, locations=[], error=f"{spot.name[:100]} is not on the earth.")
    account = account_name(post.author, post.source) if post.author else None
    named, words = split_credit(post.text)
    if post.point and post.source not in (None, "x"):  # Where people share a location, it is a part of what they say.
        words = f"{words} {post.point.lat} {post.point.lon}"
    mark, relay, copied = fingerprint(named or post.author, words or post.id), None, None
    if named and (other := account_name(named, post.source)) != account:
        # A platform's retweet that keeps the retweeter as its author comes only from a file that names no source.
        if (post.original_id and not post.source) or (account in trust.relays and post.poster in (None, post.author)):
            post, account, relay = replace(post, author=named), other, account or ""
        else:
            copied = other
    if not post.created_at:
        post = replace(post, created_at=from_ms(time))
    identity = Identity(0, post.source, post.id, post.original_id, account, envelope.posted, mark)
    return _Opened(PostRecord(0, account, relay, mark, envelope.posted, time, 0, False, (), post), identity, copied)
