"""Runs rules over the stored history in a process of their own, with limits on its time and memory.

Run as a program, this module reads a job from standard input, and writes the answer to standard output.
"""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct, json, msgpack

from ...cep import Limits
from ...model.alerts import Alert
from ...model.annotated import AnnotatedPost, Spot
from ...model.errors import RoadpulseError, UnavailableError
from ...model.times import to_ms
from ...store import log, state
from ...store.database import Store
from ...store.log import Position
from ...store.posts import PostRecord
from ...store.sql import Db
from .. import recovery
from ..language import Language, Tables
from ..trust import Trust
from .comparison import Comparison, RuleChanges
from .engine import Rules

SECONDS = 25.0
MEMORY = 1_000_000_000
MAX_ROWS, MAX_ANSWER_BYTES = 10_000, 10_000_000
_SHOWN = 100
_GRACE_SECONDS = 10  # For the process to start and to answer.

_one_at_a_time = threading.Lock()


class BacktestResult(Struct, kw_only=True):
    """The alerts that rules would have raised, and how those differ from what the running rules would have raised.

    `stopped` says why, if `since` and `until` cover less than was asked.
    """

    total: int = 0
    by_rule: dict[str, int] = {}
    alerts: list[Alert] = []
    changes: dict[str, RuleChanges] = {}
    complete: bool = False
    stopped: str | None = None
    since: int = 0
    until: int = 0


class _Job(Struct):
    store: str
    text: str
    running: str
    safe_mode: bool  # Of the running rules.
    trust: Trust
    language: Tables
    seconds: float
    memory: int
    span: tuple[int | None, int | None] | None  # None asks for a checkpoint, and not for alerts.
    result: BacktestResult
    checkpoint: tuple[Position, bytes] | None = None
    query: str | None = None  # This asks for `rows`, as JSON, in place of either.
    rows: bytes = b""


def run(store: Store, text: str, running: Rules, since: int | None = None, until: int | None = None) -> BacktestResult:
    """Count the alerts that these rules would have raised in place of the running ones, and compare the two."""
    with _alone():
        return _ask(store, text, running, (since, until)).result


def query(store: Store, text: str, running: Rules, query: str) -> bytes:
    """Run a read-only on-demand query on what these rules hold at the end of the log. Return its rows as JSON."""
    with _alone():
        done = _ask(store, text, running, None, query)
    if done.result.stopped:
        raise RoadpulseError(done.result.stopped)
    return done.rows


def prepare(store: Store, text: str, running: Rules) -> tuple[Position, bytes] | None:
    """Return a checkpoint of these rules at the end of the log, or raise if they are too costly to run."""
    done = _ask(store, text, running, None)
    if done.result.stopped:
        raise RoadpulseError(f"The rules were not applied. {done.result.stopped}")
    return done.checkpoint


@contextmanager
def _alone() -> Generator[None]:
    if not _one_at_a_time.acquire(blocking=False):
        raise UnavailableError("Other rules are being tried or queried. Try again when that has ended.")
    try:
        yield
    finally:
        _one_at_a_time.release()


def _ask(
    store: Store, text: str, running: Rules, span: tuple[int | None, int | None] | None, query: str | None = None
) -> _Job:
    Rules(text)  # A mistake is raised here, with its line.
    setting = running.text, running.safe_mode, running.trust, running.language.tables
    job = msgpack.encode(_Job(str(store.path), text, *setting, SECONDS, MEMORY, span, BacktestResult(), query=query))
    with suppress(subprocess.SubprocessError):
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=job, capture_output=True, timeout=SECONDS + _GRACE_SECONDS, check=True)
        return msgpack.decode(done.stdout, type=_Job)
    raise RoadpulseError("The rules took too much time or memory, and were ended. Make their windows or joins smaller.")


def _compare(
    db: Db, rules: Rules, running: Rules, clock: int, span: tuple[int | None, int | None], result: BacktestResult
) -> None:
    """Feed both rules in step, and fill in the result as they go, so that it holds what was covered if they stop."""
    result.since = result.until = since = max(span[0] or 0, log.first_time(db) or clock)
    until = clock if span[1] is None else min(span[1] - 1, clock)
    start = log.before(db, since - max(rules.lookback, running.lookback))  # One start, so incidents get the same ids.
    counts, last, comparison = Counter[str](), deque[Alert](maxlen=_SHOWN), Comparison()
    baseline = None if running.expansion.text == rules.expansion.text else _raised(db, running, start, until)
    try:
        for time, raised in _raised(db, rules, start, until):
            if baseline:
                comparison.add(raised, next(baseline)[1])
            new = [alert for alert in raised if to_ms(alert.time) >= since]
            counts.update(alert.rule for alert in new)
            last.extend(new)
            result.total, result.by_rule, result.alerts = counts.total(), dict(counts), list(last)
            result.until = max(since, time + 1)
    finally:
        result.changes = comparison.changes(since)
    result.complete = True


def _raised(db: Db, rules: Rules, start: Position, until: int) -> Iterator[tuple[int, list[Alert]]]:
    """As `recovery.replay`, but with each alert once: the store keeps one for a rule, a key and a time."""
    known = set[str]()
    for time, raised in recovery.replay(db, rules, start, until, until):
        first = {alert.id: alert for alert in reversed(raised) if alert.id not in known}
        known = {alert.id for alert in raised} or known
        yield time, [alert for alert in raised if first.get(alert.id) is alert]


def _checkpoint(db: Db, rules: Rules, clock: int) -> tuple[Position, bytes]:
    recovery.catch_up(db, rules)
    checkpoint = log.end(db), rules.snapshot()
    # Queries that feed each other without end would cost the desk its alerts, and an empty log does not show them.
    crash = AnnotatedPost(id="1", text="", report=True, incident="accident", locations=[Spot("", 0, 0, 1, "heavy")])
    rules.feed([PostRecord(0, None, None, 0, clock, clock, clock, False, (), crash)])
    return checkpoint


def _rows(db: Db, rules: Rules, query: str) -> bytes:
    recovery.catch_up(db, rules)
    rows = rules.query(query, Limits(max_rows=MAX_ROWS))
    answer = json.encode([dict(zip((name for name, _ in rows.columns), row, strict=True)) for row in rows])
    if len(answer) > MAX_ANSWER_BYTES:
        raise RoadpulseError(f"The answer is over {MAX_ANSWER_BYTES:,} bytes. Select less, or add a limit.")
    return answer


def _limit(job: _Job) -> None:
    """Limit this process's time and memory. Windows cannot, so there the server ends it when its time is up."""

    def out_of_time(*_: object) -> None:
        raise KeyboardInterrupt  # The engine turns any other exception within a function into null.

    if sys.platform != "win32":
        import resource

        os.nice(10)
        seconds = round(job.seconds) + _GRACE_SECONDS
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # Should the server die.
        with suppress(ValueError):  # macOS has no such limit.
            resource.setrlimit(resource.RLIMIT_AS, (job.memory, job.memory))
        signal.signal(signal.SIGALRM, out_of_time)
        signal.setitimer(signal.ITIMER_REAL, job.seconds)


def _main() -> None:
    job = msgpack.decode(sys.stdin.buffer.read(), type=_Job)
    _limit(job)
    try:
        with closing(Store(Path(job.store), "read")) as store, store.read() as db:
            clock, rules = state.progress(db).clock, Rules(job.text, job.trust, Language(job.language))
            if job.span:
                running = Rules(job.running, job.trust, rules.language, safe_mode=job.safe_mode)
                _compare(db, rules, running, clock, job.span, job.result)
            elif job.query is not None:
                job.rows = _rows(db, rules, job.query)
            else:
                job.checkpoint = _checkpoint(db, rules, clock)
    except RoadpulseError as error:
        job.result.stopped = str(error)
    except KeyboardInterrupt:
        job.result.stopped = f"They were stopped after {job.seconds:g} seconds."
        if not job.span and job.query is None:
            job.result.stopped += " They are fed the past first: shorten their windows or their @retentionPeriod."
    except MemoryError:
        job.result.stopped = "They were stopped when they had used up their memory."
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(msgpack.encode(job))


if __name__ == "__main__":
    _main()
