"""`roadpulse cep`: checks a SiddhiQL app, runs it over a file of events, or queries what it then holds."""

import sys
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from ...cep import App, AppError, EventError
from ...cep.errors import unknown_stream
from ...cep.events import typed
from ...desk.rules import lint
from ...desk.rules.contract import CHANGES
from ...desk.rules.expansion import Expansion
from ...model.errors import RoadpulseError
from ...transport.stream import Attribute, Event

MAX_LINE = 1_000_000
FORM = '{"stream": "Name", "time": milliseconds, "event": {"attribute": value, …}}'

APP = click.argument("app_file", metavar="APP", type=click.Path(exists=True, dir_okay=False, path_type=Path))
EVENTS = click.argument("events", type=click.File("rb"))
START = click.option("--start", type=int, help="The time at which the app starts. By default, that of the first line.")
UNTIL = click.option("--until", type=int, help="Move the clock to this time after the last line, to close windows.")


class EventLine(msgspec.Struct, forbid_unknown_fields=True):
    time: int
    stream: str | None = None
    event: dict[str, Any] | list[Any] | None = None


@click.group()
def cep() -> None:
    """Check, run or query a SiddhiQL app alone."""


@cep.command()
@APP
@click.option("--python", is_flag=True, help="Print the Python that the app compiles to.")
def check(app_file: Path, python: bool) -> None:
    """Check an app, and list its streams. If it is a desk's rules, warn of what is probably not meant."""
    app = load(app_file, None)
    for warning in lint.warnings(Expansion(read(app_file))) if app.inputs.keys() & {"Report", CHANGES} else ():
        click.echo(f"Warning: {app_file}, {warning}", err=True)
    if python:
        click.echo(app.source)
        return
    for name, stream in app.streams.items():
        attributes = ", ".join(f"{attribute} {kind}" for attribute, kind in stream.attributes)
        click.echo(f"{'in ' if name in app.inputs else 'out'} {name} ({attributes})")


@cep.command(epilog=f"\b\nA line of EVENTS, and of the output:\n  {FORM}\nA line with only a time moves the clock.")
@APP
@EVENTS
@click.option("--stream", "-s", "shown", multiple=True, help="Print this stream. By default, all that the app makes.")
@START
@UNTIL
def run(app_file: Path, events: BinaryIO, shown: tuple[str, ...], start: int | None, until: int | None) -> None:
    """Run an app over EVENTS, a JSON Lines file or - for standard input, and print the events that it makes."""
    app = load(app_file, start)
    is_live = not events.seekable()

    def show(made: list[tuple[str, Event]]) -> None:
        for stream, (time, *values) in made:
            write_line({"stream": stream, "time": time, "event": by_name(app.streams[stream].attributes, values)})
        if is_live:
            sys.stdout.buffer.flush()

    app.subscribe_merged(shown or [name for name in app.streams if name not in app.inputs], show)
    play(app, events, until)


@cep.command()
@APP
@EVENTS
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@START
@UNTIL
def query(app_file: Path, events: BinaryIO, queries: tuple[str, ...], start: int | None, until: int | None) -> None:
    """Run an app over EVENTS, as `run` does, and then print the rows of each on-demand QUERY as JSON Lines.

    A query reads a table, a named window or an aggregation, as in "from Latest on level >= 3 select road".
    """
    app, rehearsal = load(app_file, start), load(app_file, start)
    for text in queries:
        rehearsal.query(text)  # So that a mistake shows before the events are read.
    play(app, events, until)
    for rows in map(app.query, queries):
        for row in rows:
            write_line(by_name(rows.columns, row))


def by_name(attributes: Sequence[Attribute], values: Sequence[Any]) -> dict[str, Any]:
    return {name: value for (name, _), value in zip(attributes, values, strict=True)}


def write_line(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def play(app: App, events: BinaryIO, until: int | None) -> None:
    for number, text in enumerate(iter(lambda: events.readline(MAX_LINE + 1), b""), 1):
        try:
            feed(app, text)
        except EventError as error:
            raise RoadpulseError(f"{getattr(events, 'name', 'input')}, line {number}: {error}") from error
    if until is not None:
        app.advance(until)


def read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise RoadpulseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def load(path: Path, start: int | None) -> App:
    try:
        return Expansion(read(path)).compile(start)
    except AppError as error:
        raise RoadpulseError(f"{path}, {error}") from error


def feed(app: App, text: bytes) -> None:
    if len(text) > MAX_LINE:
        raise EventError(f"A line may have at most {MAX_LINE:,} bytes.")
    if not (text := text.removeprefix(BOM_UTF8).strip()):
        return
    try:
        line = msgspec.json.decode(text, type=EventLine)
    except (ValueError, RecursionError) as error:
        raise EventError(f"{error}. A line is UTF-8 JSON: {FORM}") from error
    if line.event is None and line.stream is None:
        app.advance(line.time)
        return
    name = next(iter(app.inputs)) if line.stream is None and len(app.inputs) == 1 else line.stream
    if name is None or line.event is None:
        raise EventError(f"Give both a stream and an event: {FORM}")
    if name not in app.streams:
        raise unknown_stream(name, app.streams)
    app.send(name, [typed(line.time, line.event, app.streams[name])])
