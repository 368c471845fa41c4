"""Has rules run over the stored history in a process of their own, with limits on its time and memory."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct, msgpack

from ..model.errors import RoadpulseError, UnavailableError
from ..store.alerts import Alert
from ..store.database import Store
from .rules import Rules

SECONDS = 25.0
MEMORY = 1_000_000_000
SHOWN = 100
GRACE = 10  # Seconds for the process to start and to answer.

T = TypeVar("T")

_one_at_a_time = threading.Lock()


class Outcome(Struct, kw_only=True):
    """`since` and `until` are what was covered, and `stopped` says why if that is not all that was asked for."""

    total: int = 0
    by_rule: dict[str, int] = {}
    alerts: list[Alert] = []
    complete: bool = False
    stopped: str | None = None
    since: int = 0
    until: int = 0


class Prepared(Struct):
    position: int = 0
    clock: int = 0
    snapshot: bytes = b""
    stopped: str | None = None


class Job(Struct):
    store: str
    text: str
    trusted: Sequence[str]
    seconds: float
    memory: int
    span: tuple[int | None, int | None] | None  # None asks for the rules' state, not for their alerts.


def run(store: Store, text: str, trusted: Sequence[str], since: int | None = None, until: int | None = None) -> Outcome:
    """The alerts that these rules would have raised: how many, and the last of them."""
    Rules(text)
    if not _one_at_a_time.acquire(blocking=False):
        raise UnavailableError("Other rules are being tried. Try again when that has ended.")
    try:
        return _ask(Job(str(store.path), text, trusted, SECONDS, MEMORY, (since, until)), Outcome)
    finally:
        _one_at_a_time.release()


def prepare(store: Store, text: str, trusted: Sequence[str]) -> tuple[int, int, bytes]:
    """A checkpoint of these rules at the log's end."""
    done = _ask(Job(str(store.path), text, trusted, SECONDS, MEMORY, None), Prepared)
    if done.stopped:
        raise RoadpulseError(f"The rules were not applied. {done.stopped}")
    return done.position, done.clock, done.snapshot


def _ask(job: Job, kind: type[T]) -> T:
    command = [sys.executable, "-P", "-m", f"{__package__}.trial_process"]
    with suppress(subprocess.SubprocessError):
        limit = job.seconds + GRACE
        done = subprocess.run(command, input=msgpack.encode(job), capture_output=True, timeout=limit, check=True)
        return msgpack.decode(done.stdout, type=kind)
    raise RoadpulseError("The rules took too much time or memory, and were ended. Make their windows or joins smaller.")
