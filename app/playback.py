"""Plays a recording through the whole pipeline, for `replay`, `demo` and `roadpulse.replay`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ..desk.processor import Changes
from ..model.alerts import Alert
from ..reader.publisher import Publisher
from ..reader.recordings import Recordings
from ..reader.replay import Replay
from .screen import Screen
from .settings import with_options
from .system import System


class Playback:
    """Wires a recording to a desk. Nothing moves until `jobs` are run.

    It uses the store and the broker only if they are among the `options` given, or it would disturb a live desk.
    """

    def __init__(
        self,
        system: System,
        recordings: Recordings,
        pace: Replay,
        options: Mapping[str, object],
        via: str = "direct",
        to: Sequence[str] = (),
    ) -> None:
        if not options.get("store"):
            folder = system.enter_context(TemporaryDirectory(prefix="roadpulse-"))
            system.settings = with_options(system.settings, store=Path(folder, "replay.db"))
        broker = system.settings.broker if options.get("broker") else None
        self.system, self.recordings, self.pace = system, recordings, pace
        self.desk = system.open_desk(live=False)
        batches = recordings.in_time_order()
        batches = chain(list(islice(batches, 1)), batches)  # It reads and sorts them all, so a bad file fails here.
        if to and options.get("store"):  # The desk refuses what its store has forgotten, but a copy would not.
            batches = map(Screen(system.settings), batches)
        pace.resume_at = self.desk.progress.clock
        producer, reader = system.open_queue(broker and broker.for_replay(), patient=False)
        self._publisher = Publisher(producer)
        pipeline = system.open_pipeline(reader, [system.connect(self.desk, via), *system.open_consumers(to)])
        self.jobs = pipeline, partial(pace.play, batches, self._publisher, system.stop)

    def on_alerts(self, receive: Callable[[Sequence[Alert]], object]) -> None:
        """Call `receive` with the alerts raised so far, and then, on the desk's thread, with each new batch."""
        is_first = True

        def watcher(changes: Changes) -> None:
            nonlocal is_first
            # A desk may announce something as it starts, as after a change of rules.
            new, is_first = self.desk.own_alerts() if is_first else () if changes.whole else changes.alerts, False
            if new:
                receive(new)

        self.desk.watch(watcher)

    def finished(self) -> bool:
        """Tell whether every post has been through the rules, and every alert has been sent."""
        return (
            self.pace.finished
            and self.system.stats.read >= self.pace.posts
            and self.desk.has_processed(self._publisher.run, self._publisher.count)
            and (self.system.notifier is None or self.system.notifier.caught_up())
        )
