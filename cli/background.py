"""Long jobs run on threads, so that the main one is free to draw progress and to hear Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ..model.errors import RoadpulseError

_GRACE = 5.0  # Seconds for a job to end. One that cannot be woken is left behind; it has acknowledged nothing.


@contextmanager
def running(stop: threading.Event, *jobs: Callable[[], object]) -> Generator[None]:
    """A job that fails sets `stop`, and its error is raised on leaving. Leaving sets `stop` too."""
    failures: list[BaseException] = []

    def guarded(job: Callable[[], object]) -> None:
        try:
            job()
        except BaseException as error:
            if not (stop.is_set() and isinstance(error, RoadpulseError)):  # Or else it only says that it was stopped.
                failures.append(error)
            stop.set()

    threads = [threading.Thread(target=guarded, args=[job], daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_GRACE)
    if failures:
        raise failures[0]


def wait(stop: threading.Event, done: Callable[[], object] = bool) -> bool:
    """Waits until `done` or `stop`. Returns False if the user interrupted, by Ctrl-C or SIGTERM, before then."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True

    # Afterwards the usual handlers are back, so a second Ctrl-C does not wait for a clean stop.
    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        while not (interrupted or done() or stop.wait(0.05)):
            pass
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return not interrupted
