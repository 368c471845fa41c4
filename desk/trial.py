"""Runs rules over the stored history in a process of their own, with limits on its time and memory."""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, msgpack

from ..store import log, state
from ..store.alerts import Alert
from ..store.database import Db, Store
from ..store.log import Entry
from ..transport.errors import RoadpulseError, UnavailableError
from ..transport.report import REPORT
from ..transport.times import to_ms
from . import recovery
from .admission import Progress
from .rules import Rules

SECONDS = 25.0
MEMORY = 1_000_000_000
SHOWN = 100

T = TypeVar("T")

_GRACE = 10  # Seconds for the process to start and to answer.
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


class _Prepared(Struct):
    position: int = 0
    clock: int = 0
    snapshot: bytes = b""
    stopped: str | None = None


class _Job(Struct):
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
        return _ask(_Job(str(store.path), text, trusted, SECONDS, MEMORY, (since, until)), Outcome)
    finally:
        _one_at_a_time.release()


def prepare(store: Store, text: str, trusted: Sequence[str]) -> tuple[int, int, bytes]:
    """A checkpoint of these rules at the log's end."""
    done = _ask(_Job(str(store.path), text, trusted, SECONDS, MEMORY, None), _Prepared)
    if done.stopped:
        raise RoadpulseError(f"The rules were not applied. {done.stopped}")
    return done.position, done.clock, done.snapshot


def _ask(job: _Job, kind: type[T]) -> T:
    command = [sys.executable, "-P", "-m", __name__]
    with suppress(subprocess.SubprocessError):
        limit = job.seconds + _GRACE
        done = subprocess.run(command, input=msgpack.encode(job), capture_output=True, timeout=limit, check=True)
        return msgpack.decode(done.stdout, type=kind)
    raise RoadpulseError("The rules took too much time or memory, and were ended. Make their windows or joins smaller.")


def _try(db: Db, rules: Rules, clock: int, span: tuple[int | None, int | None], outcome: Outcome) -> None:
    first = next((entries[0].time for _, entries in log.rows(db, 0) if entries), clock)
    since, until = max(span[0] or 0, first), clock + 1 if span[1] is None else min(span[1], clock + 1)
    outcome.since = outcome.until = since
    counts, last = Counter[str](), deque[Alert](maxlen=SHOWN)

    seen: dict[datetime, set[str]] = {}

    def is_new(alert: Alert) -> bool:
        """The store keeps one alert for a rule, a key and a time."""
        if alert.time not in seen:
            seen.clear()
        ids = seen.setdefault(alert.time, set())
        known = alert.id in ids
        ids.add(alert.id)
        return not known

    def reach(time: int) -> None:
        raised = [alert for alert in rules.take_alerts() if to_ms(alert.time) >= since and is_new(alert)]
        counts.update(alert.rule for alert in raised)
        last.extend(raised)
        outcome.total, outcome.by_rule, outcome.alerts = counts.total(), dict(counts), list(last)
        outcome.until = max(since, time + 1)

    for entries in recovery.heeded(db, log.before(db, since - recovery.memory(rules))):
        rules.feed(entry for entry in entries if entry.time < until)
        if entries[-1].time >= until:
            break
        reach(entries[-1].time)
    if clock:
        rules.advance(until - 1)
    reach(until - 1)
    outcome.complete = True


def _prepare(db: Db, rules: Rules, clock: int, done: _Prepared) -> None:
    recovery.catch_up(db, rules, clock)
    done.position, done.clock, done.snapshot = log.end(db), clock, recovery.snapshot(rules)
    # Queries that feed each other without end would stop the desk, and an empty log does not show them.
    where = {"place": "", "road": "", "lat": 0.0, "lon": 0.0, "precision_m": 1.0, "level": 4, "incident": "accident"}
    post = {"post_id": "", "original_id": None, "author": "", "posted": clock, "main": True, "outdated": False}
    rules.feed([Entry(clock, REPORT.name, post | where)])


def _main() -> None:
    job = msgpack.decode(sys.stdin.buffer.read(), type=_Job)
    answer = Outcome() if job.span else _Prepared()

    def out_of_time(*_: object) -> None:
        raise KeyboardInterrupt  # The engine turns any other exception within a function into null.

    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds := round(job.seconds) + _GRACE, seconds))  # Should the server die.
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (job.memory, job.memory))
    signal.signal(signal.SIGALRM, out_of_time)
    signal.setitimer(signal.ITIMER_REAL, job.seconds)
    try:
        with closing(Store(Path(job.store), create=False)) as store, store.read() as db:
            clock = (state.load(db, "progress", Progress) or Progress()).clock
            if isinstance(answer, _Prepared):
                _prepare(db, Rules(job.text, job.trusted), clock, answer)
            elif job.span:
                _try(db, Rules(job.text, job.trusted), clock, job.span, answer)
    except RoadpulseError as error:
        answer.stopped = str(error)
    except KeyboardInterrupt:
        answer.stopped = f"They were stopped after {job.seconds:g} seconds."
    except MemoryError:
        answer.stopped = "They were stopped when they had used up their memory."
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(msgpack.encode(answer))


if __name__ == "__main__":
    _main()
