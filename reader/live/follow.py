"""Follows the live sources side by side: a thread for each, and one that publishes what they read."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ...model.posts import Post
from ...pipeline.errors import SetupError
from ...transport.health import Health, Outage, health_of
from ..publisher import Publisher
from .merge import SourceMerger, is_behind
from .settings import SourceSettings
from .source import MINUTE, SECOND, Clock, SourceContext
from .state import Recorder, SourceCursor


class Live:
    """Follows the sources whose settings are given.

    `state` is the folder for their cursors, and `record` a file to append the posts to.
    """

    def __init__(
        self, *settings: SourceSettings | None, state: Path, record: Path | None = None, clock: Clock | None = None
    ) -> None:
        self._clock = clock or Clock()
        self._changed = threading.Condition()
        self._sources = {
            SourceContext(each.name, each.title, state, self._clock, self._changed): each
            for each in settings
            if each and each.follows_something()
        }
        if not self._sources:
            raise SetupError(
                "There is nothing to follow. In roadpulse.toml, list accounts or keywords under [bluesky], "
                "which needs no key, or under [x]."
            )
        self._jobs = {source.title: partial(source.retry, each.open(source)) for source, each in self._sources.items()}
        self._recorder = Recorder(record) if record else None
        self._recording = Outage()
        self._failures: list[Exception] = []

    def run(self, publisher: Publisher, stop: threading.Event) -> None:
        """Publish posts until `stop` is set or a source cannot go on. What is left over comes in the next run."""
        merger = SourceMerger(list(self._sources), self._clock.now())
        jobs = {**self._jobs, "publisher": partial(self._publish, merger, publisher)}
        # Daemons, since a request or a full queue may hold one up for long, and none has anything to tidy.
        threads = [threading.Thread(target=self._repeat, args=[jobs[name]], name=name, daemon=True) for name in jobs]
        for thread in threads:
            thread.start()
        try:
            while not self._failures and not stop.wait(0.05):
                pass
        finally:
            self._clock.stopped.set()
            for source in self._sources:
                source.on_stop.close()
            for thread in threads:
                thread.join(0.5)
        if self._failures:
            raise self._failures[0]

    @property
    def health(self) -> Health:
        return Health(*health_of(self._recording, *self._sources).problems, *map(self._slowness, self._sources))

    def status(self) -> dict[str, dict[str, int]]:
        """Return each source's numbers, by its name."""
        return {
            source.name: {
                "connected": int(source.connected),
                **source.counts,
                "lag_seconds": self._lag(source) // SECOND,
            }
            | {name: gauge() for name, gauge in source.gauges.items()}
            for source in self._sources
        }

    def _lag(self, source: SourceContext) -> int:
        return max(self._clock.now() - (source.watermark or source.cursor.through), 0)

    def _slowness(self, source: SourceContext) -> str | None:
        now = self._clock.now()
        if source.connected and source.watermark and is_behind(source, now):
            return f"{source.title} is catching up, {self._lag(source) // MINUTE} minutes behind."
        if (
            source.connected
            and (silence := (now - source.last_post) // MINUTE) >= self._sources[source].silence_minutes
        ):
            return f"{source.title} has been silent for {silence} min. Check its accounts and keywords."
        return None

    def _repeat(self, job: Callable[[], None]) -> None:
        try:
            while not self._clock.stopped.is_set():
                job()
        except Exception as error:
            if not self._clock.stopped.is_set():
                self._failures.append(error)

    def _publish(self, merger: SourceMerger, publisher: Publisher) -> None:
        with self._changed:
            posts, cursors = merger.take(self._clock.now())
            if not posts:
                self._changed.wait(0.1)
                return
            self._changed.notify_all()
        if self._recorder and posts[0].id:
            self._record(self._recorder, posts)
        publisher.publish(posts, sent=self._clock.now(), receipt=partial(_store, cursors) if cursors else None)

    def _record(self, recorder: Recorder, posts: list[Post]) -> None:
        """Record posts, and wait for room if need be, so that no cursor passes a post that it lacks."""
        while True:
            try:
                if not self._recording.health.ok:
                    recorder.mend()
                recorder.append(posts)
                return self._recording.end()
            except OSError as error:
                self._recording.note(f"Cannot record to {recorder.path}: {error.strerror}. Posts wait meanwhile.")
                self._clock.sleep(SECOND)


def _store(cursors: Mapping[SourceContext, SourceCursor]) -> None:
    for source, cursor in cursors.items():
        source.stored.save(cursor)
