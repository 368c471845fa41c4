"""What a command does at the terminal: it waits for Ctrl-C, draws progress, and keeps data apart from messages."""

import io
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import BinaryIO

from ..app.flows import freeze_heap
from ..app.system import System
from ..desk.desk import Desk
from .main import say

_MANY_CREDITS = 10
_FEW_LOCATED = 0.3
_INTERRUPTS = signal.SIGINT, signal.SIGTERM


def wait(stop: threading.Event, done: Callable[[], object] = bool) -> bool:
    """Wait until `done` or `stop`. Return False if the user interrupted, by Ctrl-C or SIGTERM, before then."""
    freeze_heap()
    signals: list[int] = []
    # Afterwards the usual handlers are back, so a second Ctrl-C does not wait for a clean stop.
    before = {number: signal.signal(number, lambda got, _: signals.append(got)) for number in _INTERRUPTS}
    try:
        while not (signals or done() or stop.wait(0.05)):
            pass
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return not signals


def wait_with_bar(
    stop: threading.Event,
    done: Callable[[], object],
    posts: Callable[[], int],
    share: Callable[[], float | None],
    *,
    bar: bool = True,
) -> bool:
    """Wait as `wait` does. On a terminal, show the count of `posts` and the `share` that is done."""
    if not (bar and sys.stderr.isatty()):
        return wait(stop, done)
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), "{task.fields[posts]:,} posts", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as shown:
        task = shown.add_task("", total=None, posts=0)

        def update() -> object:
            fraction = share()
            shown.update(task, completed=fraction, total=None if fraction is None else 1, posts=posts())
            return done()

        return wait(stop, update)


@contextmanager
def data_output() -> Generator[BinaryIO]:
    """Yield standard output, and send all else that is written there, even by C or a child, to standard error.

    The caller flushes what it writes. The file is not closed, as that would wait for a thread that is stuck in a write.
    """
    output = sys.stdout.buffer
    with ExitStack() as stack:
        with suppress(io.UnsupportedOperation):  # A program that calls us may have put a buffer in its place.
            data, messages = sys.stdout.fileno(), sys.stderr.fileno()
            output = os.fdopen(os.dup(data), "wb", closefd=False)
            os.dup2(messages, data)
            stack.callback(os.dup2, output.fileno(), data)
        with redirect_stdout(sys.stderr):
            yield output


def report_skipped(skipped: Mapping[str, int]) -> None:
    for reason, count in skipped.items():
        say(f"Skipped {count:,}: {reason}.")


def report_pipeline(system: System, desk: Desk | None = None) -> None:
    """Say what the annotators have read, and how long each part took."""
    stats, region = system.stats, system.region
    where = f"in the region {region.name}" if region else "with no region"
    say(f"Read {stats.read:,}, reports {stats.reports:,}, located {stats.located:,} {where}, failed {stats.failed:,}.")
    if stats.unread:
        languages = ", ".join(f"{code} {count:,}" for code, count in stats.unread.most_common(5))
        is_fast = system.settings.pipeline.effort == "fast"
        mend = "--effort fast reads only English" if is_fast else "`roadpulse train --multilingual` teaches a language"
        say(f"Could not read the language of {stats.unread.total():,} (most of them: {languages}). {mend}.")
    if seconds := dict(stats.seconds) | ({"desk": desk.seconds} if desk else {}):
        say("Time: " + ", ".join(f"{name} {spent:.2f} s" for name, spent in seconds.items()) + ".")
    if desk and not region and stats.reports:
        say("With no region, reports have no place, and so make no incidents. `roadpulse region build` makes one.")
    if region and stats.named and stats.located < _FEW_LOCATED * stats.named:
        say(
            f"Few of the places named are in {region.name}. If these posts are from elsewhere, build its region with "
            '`roadpulse region build city.region --place "CITY"`, and pass --region city.region.'
        )


def report_desk(desk: Desk) -> None:
    """Say what the store holds, and what the rules have missed."""
    done = desk.progress
    say(f"Into the store so far: reports {done.reports:,}, alerts {done.alerts:,}, repeats {done.repeats:,}.")
    if done.late:
        say(f"{done.late:,} were no longer current when they came. They are stored, and raised nothing.")
    if done.missed:
        say(f"{done.missed:,} messages were awaited for too long, and the rules went on without them.")
    for account, count in desk.typed_credits.most_common(1):
        if count >= _MANY_CREDITS:
            say(
                f'{account} typed "RT @name" in {count:,} posts, which count as its own word. If it passes on '
                f"other people's reports, add --relay {shlex.quote(account)}, or list it in relays under [desk]."
            )
