"""Follows the live sources side by side: a thread for each, and one that publishes what they read."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...model.posts import Post
from ...pipeline.errors import SetupError
from ...transport.health import Health, Outage, health_of
from ..publisher import Publisher
from .merge import SourceMerger, is_behind
from .recorder import Recorder
from .source import MINUTE, SECOND, Clock, LiveSource, SourceContext, StoredIds
from .submissions import Submissions

_ERASING_SHARE = 100  # Erasing reads the whole recording, so it gets only a hundredth of the time.


class Live:
    """Follows the sources whose settings are given.

    `state` is the folder for their cursors, and `record` a file to append the posts to. `stored_ids` tells them which
    posts' deletions matter, and `screen` returns those of some posts that may go on. Without `ticks`, another process
    says that time has passed.
    """

    def __init__(
        self,
        *settings: LiveSource | None,
        state: Path,
        record: Path | None = None,
        stored_ids: StoredIds | None = None,
        screen: Callable[[list[Post]], list[Post]] = list,
        ticks: bool = True,
        clock: Clock | None = None,
    ) -> None:
        self._clock, self._ticks, self._screen = clock or Clock(), ticks, screen
        self._changed = threading.Condition()
        self._sources = {
            SourceContext(each.name, each.title, state, self._clock, self._changed, stored_ids): each
            for each in settings
            if each and each.follows_something()
        }
        if not self._sources:
            raise SetupError(
                "There is nothing to follow. In roadpulse.toml, list accounts or keywords under [bluesky], "
                "which needs no key, or set up another source. `roadpulse init -` shows them all."
            )
        self._services = [source for source, each in self._sources.items() if not isinstance(each, Submissions)]
        self.titles = [source.title for source in self._services or self._sources]
        self._jobs: list[Callable[[], None]] = []
        for source, each in self._sources.items():
            self._jobs += [partial(source.run, job) for job in [each.open(source), *source.side_jobs]]
        self._recorder = Recorder(record) if record else None
        self._recording, self._erasing = Outage(), Outage()
        if self._recorder:
            self._jobs.append(partial(self._erase_deleted, self._recorder))
        self._failures: list[Exception] = []

    def run(self, publisher: Publisher, stop: threading.Event) -> None:
        """Publish posts until `stop` is set. What is left over comes in the next run.

        A source that fails is tried again, and stops nothing. Only when every service refuses its settings from the
        start does this raise SetupError.
        """
        merger = SourceMerger(list(self._sources), self._clock.now(), ticks=self._ticks)
        jobs = [*self._jobs, partial(self._publish, merger, publisher)]
        # Daemons, since a request or a full queue may hold one up for long, and none has anything to tidy.
        threads = [threading.Thread(target=self._repeat, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            while not self._failures and not stop.wait(0.05):
                if (refusals := [source.refusal or "" for source in self._services]) and all(refusals):
                    raise SetupError(" ".join(refusals))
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
        return Health(
            *health_of(self._recording, self._erasing, *self._sources).problems, *map(self._slowness, self._sources)
        )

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
        now, most = self._clock.now(), self._sources[source].silence_minutes
        if source.connected and source.watermark and is_behind(source, now):
            return f"{source.title} is catching up, {self._lag(source) // MINUTE} minutes behind."
        if source.connected and most and (silence := (now - source.last_post) // MINUTE) >= most:
            return f"{source.title} has been silent for {silence} min. Check what it follows."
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
            posts, checkpoint = merger.take(self._clock.now())
            if not (posts or checkpoint):
                self._changed.wait(0.1)
                return
            self._changed.notify_all()
        posts = self._screen(posts)
        if self._recorder and posts and posts[0].id:
            self._record(self._recorder, posts)
        publisher.publish(posts, sent=self._clock.now(), receipt=checkpoint.commit if checkpoint else None)

    def _record(self, recorder: Recorder, posts: list[Post]) -> None:
        """Record posts, trying again while the disk is full, so that no cursor passes an unrecorded post."""
        while True:
            try:
                if not self._recording.health.ok:
                    recorder.mend()
                recorder.append(posts)
                return self._recording.end()
            except OSError as error:
                self._recording.note(f"Cannot record to {recorder.path}: {error.strerror}. Posts wait meanwhile.")
                self._clock.sleep(SECOND)

    def _erase_deleted(self, recorder: Recorder) -> None:
        if not recorder.has_deletions.wait(0.1):
            return
        recorder.has_deletions.clear()
        began = time.thread_time()
        try:
            with suppress(FileNotFoundError):  # It was moved away, to start anew.
                recorder.erase_deleted()
            self._erasing.end()
        except OSError as error:
            self._erasing.note(f"Cannot erase deleted posts from {recorder.path}: {error.strerror}.")
            recorder.has_deletions.set()
        self._clock.stopped.wait(1 + _ERASING_SHARE * (time.thread_time() - began))
