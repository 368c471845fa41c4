"""Options that several commands share. Each one overrides a setting of roadpulse.toml."""

import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
from msgspec import Struct, structs

from ..app.settings import ReceiverSettings, load
from ..transport.broker.settings import Broker

Command = Callable[..., Any]
S = TypeVar("S", bound=Struct)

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


class _Override(NamedTuple):
    setting: str
    type: Any
    metavar: str | None
    help: str


_PORT = click.IntRange(0, 65535)
_OPTIONAL_TABLES: dict[str, Struct] = {"broker": Broker(), "receivers": ReceiverSettings()}
_OVERRIDES = {
    "region": _Override("region", str, "NAME|PATH|none", "Where the posts are from: colombo, a region file, or none."),
    "aliases": _Override("aliases", FILE, None, "Other names for the region's places."),
    "models": _Override("pipeline.models", EXISTING_FILE, None, "The file that `roadpulse train` made."),
    "workers": _Override("pipeline.workers", NumberOr(int, "auto", "auto"), None, "Processes that annotate."),
    "store": _Override("store", FILE, None, "The SQLite file that keeps reports and alerts."),
    "rules": _Override("desk.rules", EXISTING_FILE, None, "A SiddhiQL file to run in place of the default rules."),
    "host": _Override("web.host", str, "ADDRESS", "The dashboard's address. Off loopback it needs ROADPULSE_TOKEN."),
    "port": _Override("web.port", _PORT, "PORT", "The dashboard's port: 8080, or 0 for any."),
    "http_port": _Override("receivers.http_port", _PORT, "PORT", "The port for HTTP and SOAP events: 9763."),
    "thrift_port": _Override("receivers.thrift_port", _PORT, "PORT", "The port for Thrift: 7611. Its TLS is 100 up."),
    "broker": _Override("broker.url", str, "URL", "The ActiveMQ to go through, as stomp://host:port."),
}

ANNOTATING = ("region", "aliases", "models", "workers")
SERVING = ("store", "rules", "host", "port")

speed_option = click.option(
    "--speed", type=NumberOr(float, "max", math.inf), help="How many times faster than it happened."
)
via_option = click.option(
    "--via", type=click.Choice(["http", "soap", "thrift"]), default="http", help="How events reach the CEP."
)
record_option = click.option("--record", type=FILE, help="Add each live post to this file, for `replay`.")


def configured(*names: str) -> Callable[[Command], Command]:
    """Gives a command --config and these options, and hands it the outcome as `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_settings(*, config: Path | None, **values: Any) -> Any:
            settings = load(config)
            for name in names:
                if (value := values.pop(name)) is not None:
                    settings = _replaced(settings, _OVERRIDES[name].setting, value)
            return command(settings=settings, **values)

        for name in reversed(names):
            _, kind, metavar, explanation = _OVERRIDES[name]
            click.option(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=explanation)(with_settings)
        return click.option("--config", type=EXISTING_FILE, help="Settings: ./roadpulse.toml by default.")(
            with_settings
        )

    return decorate


def given(name: str) -> bool:
    """Whether the user typed this option, as against a setting in the file."""
    return click.get_current_context().params[name] is not None


def _replaced(table: S, setting: str, value: object) -> S:
    name, _, inner = setting.partition(".")
    if inner:
        value = _replaced(getattr(table, name) or _OPTIONAL_TABLES[name], inner, value)
    return type(table)(**structs.asdict(table) | {name: value})
