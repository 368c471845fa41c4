"""The wall clock, in milliseconds, and waits that end when the run does."""

import threading
from itertools import count

from ...model.times import now_ms
from ...transport.health import doubling

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Stopped(Exception):
    """Unwinds a source's thread at the end of the run."""


class Clock:
    def __init__(self) -> None:
        self.stopped = threading.Event()

    def now(self) -> int:
        return now_ms()

    def sleep(self, span: int) -> None:
        """Goes by the wall clock, so that a wait does not outlast a laptop's nap."""
        end = self.now() + span
        while (left := end - self.now()) > 0:
            self.stopped.wait(min(left, 100) / SECOND)
            self.check()

    def check(self) -> None:
        if self.stopped.is_set():
            raise Stopped


class Backoff:
    """The waits that X asks for after each kind of failure. They suit Jetstream too."""

    def __init__(self) -> None:
        self.network = (min(250 * step, 16 * SECOND) for step in count(1))
        self.http = doubling(5 * SECOND, 320 * SECOND)
        self.rate_limit = doubling(MINUTE, 16 * MINUTE)  # X's limits are for 15 minutes.
