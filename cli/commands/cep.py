"""`roadpulse cep`: checks a SiddhiQL app, or runs it over a file of events."""

import sys
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from ...cep import App, AppError, EventError
from ...cep.errors import unknown_stream
from ...cep.events import typed
from ...model.errors import RoadpulseError
from ...transport.stream import Event

MAX_LINE = 1_000_000
FORM = '{"stream": "Name", "time": milliseconds, "event": {"attribute": value, …}}'

APP = click.argument("app_file", metavar="APP", type=click.Path(exists=True, dir_okay=False, path_type=Path))


class EventLine(msgspec.Struct, forbid_unknown_fields=True):
    time: int
    stream: str | None = None
    event: dict[str, Any] | list[Any] | None = None


@click.group()
def cep() -> None:
    """Check or run a SiddhiQL app alone."""


@cep.command()
@APP
@click.option("--python", is_flag=True, help="Print the Python that the app compiles to.")
def check(app_file: Path, python: bool) -> None:
    """Check an app, and list its streams."""
    app = load(app_file, None)
    if python:
        click.echo(app.source)
        return
    for name, stream in app.streams.items():
        attributes = ", ".join(f"{attribute} {kind}" for attribute, kind in stream.attributes)
        click.echo(f"{'in ' if name in app.inputs else 'out'} {name} ({attributes})")


@cep.command(epilog=f"\b\nA line of EVENTS, and of the output:\n  {FORM}\nA line with only a time moves the clock.")
@APP
@click.argument("events", type=click.File("rb"))
@click.option("--stream", "-s", "shown", multiple=True, help="Print this stream. By default, all that the app makes.")
@click.option("--start", type=int, help="The time at which the app starts. By default, that of the first line.")
@click.option("--until", type=int, help="Move the clock to this time after the last line, to close open windows.")
def run(app_file: Path, events: BinaryIO, shown: tuple[str, ...], start: int | None, until: int | None) -> None:
    """Run an app over EVENTS, a JSON Lines file or - for standard input, and print the events that it makes."""
    app = load(app_file, start)
    is_live = not events.seekable()

    def show(made: list[tuple[str, Event]]) -> None:
        for stream, (time, *values) in made:
            named = {name: value for (name, _), value in zip(app.streams[stream].attributes, values, strict=True)}
            sys.stdout.buffer.write(msgspec.json.encode({"stream": stream, "time": time, "event": named}) + b"\n")
        if is_live:
            sys.stdout.buffer.flush()

    app.subscribe_merged(shown or [name for name in app.streams if name not in app.inputs], show)
    for number, text in enumerate(iter(lambda: events.readline(MAX_LINE + 1), b""), 1):
        try:
            feed(app, text)
        except EventError as error:
            raise RoadpulseError(f"{getattr(events, 'name', 'input')}, line {number}: {error}") from error
    if until is not None:
        app.advance(until)


def load(path: Path, start: int | None) -> App:
    try:
        return App(path.read_text(encoding="utf-8-sig"), start)
    except UnicodeDecodeError as error:
        raise RoadpulseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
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
