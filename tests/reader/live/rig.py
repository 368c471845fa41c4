"""A clock that tests move, and a run of `Live` into a queue that they can hold up."""

import threading

from roadpulse.reader.live.follow import Live
from roadpulse.reader.live.source import DAY, HOUR, Clock
from roadpulse.reader.publisher import Publisher
from tests.programs import eventually

MIDNIGHT = 20_000 * DAY


class HandClock:
    """Stands still until it is moved, or until a source sleeps for no longer than `skips`."""

    def __init__(self):
        self.time = MIDNIGHT + 6 * HOUR
        self.skips = 0
        self.sleeps = []

    def now(self):
        return self.time

    def for_a_run(self):
        hand = self

        class RunClock(Clock):
            def now(self):
                return hand.time

            def sleep(self, span):
                end = hand.time + span
                hand.sleeps.append(span)
                if span <= hand.skips:
                    hand.time = end
                while hand.time < end and not self.stopped.wait(0.005):
                    pass
                self.check()

        return RunClock()

    def next_poll(self, seconds=60):
        """Waits until a source that polls is asleep, and lets it poll once more."""
        polls = len(eventually(lambda: self.sleeps))
        self.time += seconds * 1000
        eventually(lambda: len(self.sleeps) > polls)


class Run:
    def __init__(self, sources, clock, **options):
        self.live = Live(*sources, clock=clock.for_a_run(), **options)
        self.messages = []
        self.receipts = []
        self.gives_receipts = True
        self.open = threading.Event()
        self.open.set()
        self.blocked = False
        self.error = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def start(self):
        self._thread.start()
        return self

    def stop(self):
        self._stop.set()
        self._thread.join()

    def send(self, messages, receipt=None):
        self.blocked = not self.open.is_set()
        self.open.wait()
        if receipt and self.gives_receipts:
            receipt()
        elif receipt:
            self.receipts.append(receipt)
        self.messages += messages

    @property
    def posts(self):
        return [message.post for message in self.messages if message.post.id]

    @property
    def ticks(self):
        return [message.post.created_at for message in self.messages if not message.post.id]

    def texts(self, count):
        """Waits for so many posts."""
        eventually(lambda: self.error or len(self.posts) >= count)
        assert not self.error
        return [post.text for post in self.posts]

    def connected(self):
        eventually(lambda: self.error or all(source["connected"] for source in self.live.status().values()))
        assert not self.error
        return self

    def problem(self, words):
        return eventually(lambda: next((problem for problem in self.live.health.problems if words in problem), None))

    def failure(self):
        self._thread.join()
        return str(self.error)

    def _run(self):
        try:
            self.live.run(Publisher(self), self._stop)
        except Exception as error:
            self.error = error
