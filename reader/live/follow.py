"""Follows the live sources side by side: a thread for each, and one that publishes what they read."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

from ...model.posts import Post
from ...pipeline.errors import SetupError
from ...transport.health import Health, Outage, health_of
from ..publisher import Publisher
from .bluesky import Bluesky
from .clock import MINUTE, SECOND, Clock, Stopped
from .feed import Feed
from .merge import SLACK, Merge
from .recorder import Recorder
from .settings import BlueskySettings, Following, XSettings
from .state import Cursor, StateFile
from .x.api import token_from_environment
from .x.source import X


class Source(Protocol):
    @property
    def settings(self) -> Following: ...

    @property
    def feed(self) -> Feed: ...

    def follow(self) -> None:
        """Fills the feed until the clock is stopped. Raises a RoadpulseError when trying again is useless."""

    def hang_up(self) -> None:
        """Called from another thread, to end a read that could take long."""

    @property
    def health(self) -> Health: ...

    def status(self) -> dict[str, int]: ...


class Live:
    """`state` is the folder for cursors and the day's count of reads. `record` is a file to append posts to."""

    def __init__(
        self,
        x: XSettings | None,
        bluesky: BlueskySettings | None,
        *,
        state: Path,
        record: Path | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._clock = clock or Clock()
        self._changed = threading.Condition()
        self._sources: list[Source] = []
        self._failures: list[Exception] = []
        self._recording = Outage()
        if x and x.follows_something():
            token = token_from_environment()
            self._sources.append(X(x, token, self._feed("X", state), state / "x-reads.json", self._clock))
        if bluesky and bluesky.follows_something():
            self._sources.append(Bluesky(bluesky, self._feed("Bluesky", state), self._clock))
        if not self._sources:
            raise SetupError(
                "There is nothing to follow. In roadpulse.toml, list accounts or keywords under [bluesky], "
                "which needs no key, or under [x]."
            )
        self._recorder = Recorder(record) if record else None

    def run(self, publisher: Publisher, stop: threading.Event) -> None:
        """Blocks until `stop` is set or a source cannot go on. What was not published by then comes in the next run."""
        jobs = {source.feed.name: source.follow for source in self._sources}
        jobs["publisher"] = partial(self._publish, publisher)
        # Daemons, since a request or a full queue may hold one up for long, and none has anything to tidy.
        threads = [
            threading.Thread(target=self._guard, args=[job], name=name, daemon=True) for name, job in jobs.items()
        ]
        for thread in threads:
            thread.start()
        try:
            while not self._failures and not stop.wait(0.05):
                pass
        finally:
            self._clock.stopped.set()
            for source in self._sources:
                source.hang_up()
            for thread in threads:
                thread.join(0.5)
        if self._failures:
            raise self._failures[0]

    @property
    def health(self) -> Health:
        now = self._clock.now()
        found = [*self._recording.health.problems]
        for source in self._sources:
            feed = source.feed
            found += health_of(feed, feed.stored.outage, source).problems
            if not feed.connected:
                continue
            if feed.horizon and now - feed.horizon > SLACK:
                found.append(f"{feed.name} is catching up, {(now - feed.horizon) // MINUTE} minutes behind.")
            elif (silence := (now - feed.last_post) // MINUTE) >= source.settings.silence_minutes:
                found.append(f"{feed.name} has been silent for {silence} min. Check its accounts and keywords.")
        return Health(*found)

    def status(self) -> dict[str, dict[str, int]]:
        return {source.feed.name.lower(): self._status(source.feed) | source.status() for source in self._sources}

    def _status(self, feed: Feed) -> dict[str, int]:
        lag = max(self._clock.now() - (feed.horizon or feed.cursor.through), 0)
        counts = {name: feed.counts[name] for name in ("posts", "repeats", "unreadable", "failures")}
        return {"connected": int(feed.connected), **counts, "lag_seconds": lag // SECOND}

    def _feed(self, name: str, state: Path) -> Feed:
        stored = StateFile(state / f"{name.lower()}-cursor.json", Cursor(through=self._clock.now()))
        return Feed(name, stored, self._clock, self._changed)

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Stopped:
            pass
        except Exception as error:
            if not self._clock.stopped.is_set():
                self._failures.append(error)

    def _publish(self, publisher: Publisher) -> None:
        merge = Merge([source.feed for source in self._sources], self._clock.now())
        while True:
            self._clock.check()
            with self._changed:
                posts, cursors = merge.take(self._clock.now())
                if not posts:
                    self._changed.wait(0.1)
                    continue
                self._changed.notify_all()
            if self._recorder and posts[0].id:
                self._record(self._recorder, posts)
            publisher.publish(posts, sent=self._clock.now(), receipt=partial(_store, cursors) if cursors else None)

    def _record(self, recorder: Recorder, posts: list[Post]) -> None:
        """Comes before publishing, and waits for room, so that no cursor passes a post that the recording lacks."""
        while True:
            try:
                if not self._recording.health.ok:
                    recorder.mend()
                recorder.append(posts)
            except OSError as error:
                self._recording.note(f"Cannot record to {recorder.path}: {error.strerror}. Posts wait meanwhile.")
                self._clock.sleep(SECOND)
            else:
                self._recording.end()
                return


def _store(cursors: Mapping[Feed, Cursor]) -> None:
    for feed, cursor in cursors.items():
        feed.stored.save(cursor)
