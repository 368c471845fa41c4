"""Options that several commands share."""

import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, get_args

import click

from ..annotators.multilingual import Effort
from ..app.settings import READING_OPTIONS, load, with_options
from ..reader.recordings import Recordings
from ..reader.recordings.columns import FIELDS

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class NumberOr(click.ParamType[Any]):
    """A number above 0, or one word."""

    def __init__(self, number: type[float], word: str, meaning: object) -> None:
        self.name = f"N|{word}"
        self._number, self._word, self._meaning = number, word, meaning

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == self._word:
            return self._meaning
        try:
            if 0 < (number := self._number(value)) < 1e12:
                return number
        except ValueError:
            pass
        return self.fail(f"give a number above 0, or {self._word}.", param, ctx)


_PORT = click.IntRange(0, 65535)
_OVERRIDES: dict[str, tuple[Any, str | None, str]] = {  # The type, metavar and help of each of the settings' `OPTIONS`.
    "region": (str, "NAME|PATH|none", "Where the posts are from: colombo, a region file, or none."),
    "aliases": (FILE, None, "Other names for the region's places."),
    "models": (EXISTING_FILE, None, "The file that `roadpulse train` made."),
    "words": (EXISTING_FILE, None, "Your own words, a line each, such as: traffucked = heavy"),
    "effort": (click.Choice(get_args(Effort)), None, "Which models read a post. fast reads only English."),
    "workers": (NumberOr(int, "auto", "auto"), None, "Processes that annotate."),
    "store": (FILE, None, "The SQLite file that keeps reports and alerts."),
    "rules": (EXISTING_FILE, None, "A SiddhiQL file. With @app:defaults, it adds to the default rules."),
    "relay": (str, "NAME", 'An account whose typed "RT @name" credits that name. Repeatable.'),
    "host": (str, "ADDRESS", "The dashboard's address. Off loopback it needs ROADPULSE_TOKEN."),
    "port": (_PORT, "PORT", "The dashboard's port: 8080, or 0 for any."),
    "http_port": (_PORT, "PORT", "The port for HTTP and SOAP events: 9763."),
    "thrift_port": (_PORT, "PORT", "The port for Thrift: 7611. Its TLS is 100 up."),
    "broker": (str, "URL", "The ActiveMQ to go through, as stomp://host:port."),
}

ANNOTATING = ("region", "aliases", "models", "words", "effort", "workers")
SERVING = ("store", "rules", "relay", "host", "port")

speed_option = click.option(
    "--speed", type=NumberOr(float, "max", math.inf), help="How many times faster than it happened."
)
via_option = click.option(
    "--via",
    type=click.Choice(["direct", "http", "soap", "thrift"]),
    default="direct",
    help="How results reach the rules.",
)
record_option = click.option("--record", type=FILE, help="Add each live post to this file, for `replay`.")


def configured(*names: str) -> Callable[[Command], Command]:
    """Give a command --config and these options. It gets the outcome as one parameter, `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_settings(*, config: Path | None, **values: Any) -> Any:
            settings = with_options(
                load(config), **{name: None if (v := values.pop(name)) == () else v for name in names}
            )
            return command(settings=settings, **values)

        for name in reversed(names):
            kind, metavar, explanation = _OVERRIDES[name]
            flag = f"--{name.replace('_', '-')}"
            click.option(flag, type=kind, metavar=metavar, multiple=name == "relay", help=explanation)(with_settings)
        return click.option("--config", type=EXISTING_FILE, help="Settings: ./roadpulse.toml by default.")(
            with_settings
        )

    return decorate


def given() -> dict[str, object]:
    """Return the options that the user typed, as against the settings in the file."""
    return {name: value for name, value in click.get_current_context().params.items() if value not in (None, ())}


class Inputs(NamedTuple):
    """The recordings that a command is to read."""

    files: tuple[str, ...]
    options: dict[str, Any]  # For `Recordings`.

    @property
    def given(self) -> bool:
        return bool(self.files or self.options["sql"] or self.options["query"])

    def open(self, default_timezone: str | None) -> Recordings:
        if not self.given:
            raise click.UsageError("Give a FILE of posts, - for standard input, or --sql with --query.")
        return Recordings(self.files, default_timezone=default_timezone, **self.options)


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {field.strip().lower(): name for field, _, name in (pair.partition("=") for pair in pairs)}
    if not all(field in FIELDS and name for field, name in columns.items()):
        raise click.BadParameter(f"write FIELD=NAME, as in text=Body. The fields are {', '.join(FIELDS)}.")
    return columns


_INPUT_OPTIONS = [
    click.argument("files", nargs=-1, metavar="FILE…"),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        callback=_columns,
        help=f"The column that holds a field, as in text=Body. Fields: {', '.join(FIELDS)}.",
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", help="The files' encoding, if it is not UTF-8."),
    click.option("--timezone", metavar="ZONE", help="The zone of times that have none. Default: the region's."),
    click.option(
        "--day-first/--month-first", default=None, help="How to read 03/04/2021, if no other date in the file tells."
    ),
    click.option("--sql", metavar="URL", help="A database to read, such as sqlite:///posts.db."),
    click.option("--query", metavar="SELECT", help="The query that gives its posts."),
]


def input_options(command: Command) -> Command:
    """Give a command FILE… and the options that say how to read it. It gets them as one parameter, `inputs`."""

    @wraps(command)
    def with_inputs(*args: Any, **options: Any) -> Any:
        inputs = Inputs(options.pop("files"), {name: options.pop(name) for name in READING_OPTIONS})
        return command(*args, inputs=inputs, **options)

    for option in reversed(_INPUT_OPTIONS):
        with_inputs = option(with_inputs)
    return with_inputs
