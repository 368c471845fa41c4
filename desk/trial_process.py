"""The process that `trial` starts. It reads a job from standard input, and writes its answer to standard output."""

import os
import signal
import sys
from collections import Counter, deque
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from msgspec import msgpack

from ..model.errors import RoadpulseError
from ..model.times import to_ms
from ..pipeline.report_stream import REPORT
from ..store import log, state
from ..store.alerts import Alert
from ..store.database import Db, Store
from ..store.log import Entry
from . import recovery
from .admission import Progress
from .rules import Rules
from .trial import GRACE, SHOWN, Job, Outcome, Prepared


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

    for entries in recovery.heeded(db, log.before(db, since - recovery.memory(rules)), clock):
        rules.feed(entry for entry in entries if entry.time < until)
        if entries[-1].time >= until:
            break
        reach(entries[-1].time)
    if clock:
        rules.advance(until - 1)
    reach(until - 1)
    outcome.complete = True


def _prepare(db: Db, rules: Rules, clock: int, done: Prepared) -> None:
    recovery.catch_up(db, rules, clock)
    done.position, done.clock, done.snapshot = log.end(db), clock, recovery.snapshot(rules)
    # Queries that feed each other without end would cost the desk its alerts, and an empty log does not show them.
    where = {"place": "", "road": "", "lat": 0.0, "lon": 0.0, "precision_m": 1.0, "level": 4, "incident": "accident"}
    post = {"post_id": "", "original_id": None, "author": "", "posted": clock, "main": True, "outdated": False}
    rules.feed([Entry(clock, REPORT.name, post | where)])


def _limit(job: Job) -> None:
    """Windows has none of these limits, so there the server ends this process when its time is up."""

    def out_of_time(*_: object) -> None:
        raise KeyboardInterrupt  # The engine turns any other exception within a function into null.

    if sys.platform != "win32":
        import resource

        os.nice(10)
        seconds = round(job.seconds) + GRACE
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # Should the server die.
        with suppress(ValueError):  # macOS has no such limit.
            resource.setrlimit(resource.RLIMIT_AS, (job.memory, job.memory))
        signal.signal(signal.SIGALRM, out_of_time)
        signal.setitimer(signal.ITIMER_REAL, job.seconds)


def _main() -> None:
    job = msgpack.decode(sys.stdin.buffer.read(), type=Job)
    answer = Outcome() if job.span else Prepared()

    _limit(job)
    try:
        with closing(Store(Path(job.store), create=False)) as store, store.read() as db:
            clock = (state.load(db, "progress", Progress) or Progress()).clock
            if isinstance(answer, Prepared):
                _prepare(db, Rules(job.text, job.trusted), clock, answer)
            elif job.span:
                _try(db, Rules(job.text, job.trusted), clock, job.span, answer)
    except RoadpulseError as error:
        answer.stopped = str(error)
    except KeyboardInterrupt:
        answer.stopped = f"They were stopped after {job.seconds:g} seconds."
    except MemoryError:
        answer.stopped = "They were stopped when they had used up their memory."
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(msgpack.encode(answer))


if __name__ == "__main__":
    _main()
