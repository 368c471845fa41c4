"""What a user sees of a run on standard error: a bar while it lasts, and a report at its end."""

import sys
import threading
from collections.abc import Callable, Mapping

import click

from ..annotators.region import Region
from ..pipeline.run import RunStats
from .background import wait

_FEW_LOCATED = 0.3


def watch(
    stop: threading.Event,
    done: Callable[[], object],
    posts: Callable[[], int],
    share: Callable[[], float | None],
    *,
    bar: bool = True,
) -> bool:
    """As `wait`, with a bar for as long as it takes when someone is looking."""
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


def say(message: str) -> None:
    click.echo(message, err=True)


def report_skipped(skipped: Mapping[str, int]) -> None:
    for reason, count in skipped.items():
        say(f"Skipped {count:,}: {reason}.")


def report(stats: RunStats, region: Region | None, more_seconds: Mapping[str, float] | None = None) -> None:
    where = f"in the region {region.name}" if region else "with no region"
    say(f"Read {stats.read:,}, reports {stats.reports:,}, located {stats.located:,} {where}, failed {stats.failed:,}.")
    if seconds := {**stats.seconds, **(more_seconds or {})}:
        say("Time: " + ", ".join(f"{name} {spent:.2f} s" for name, spent in seconds.items()) + ".")
    if region and stats.named and stats.located < _FEW_LOCATED * stats.named:
        say(
            f"Few of the places named are in {region.name}. If these posts are from elsewhere, build its region with "
            '`roadpulse region build city.region --place "CITY"`, and pass --region city.region.'
        )
