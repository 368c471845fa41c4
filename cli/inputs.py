"""The FILE… argument and the options that say how to read it, for every command that takes recorded posts."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from ..reader.recordings import Recordings
from ..reader.recordings.columns import FIELDS


@dataclass(frozen=True)
class Inputs:
    files: tuple[str, ...] = ()
    columns: dict[str, str] | None = None
    encoding: str = "utf-8"
    timezone: str | None = None
    day_first: bool | None = None
    sql: str | None = None
    query: str | None = None

    @property
    def given(self) -> bool:
        return bool(self.files or self.sql or self.query)

    def open(self, default_timezone: str | None) -> Recordings:
        if not self.given:
            raise click.UsageError("Give a FILE of posts, - for standard input, or --sql with --query.")
        return Recordings(
            self.files,
            timezone=self.timezone,
            default_timezone=default_timezone,
            columns=self.columns,
            encoding=self.encoding,
            day_first=self.day_first,
            sql=self.sql,
            query=self.query,
        )


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {field.strip().lower(): name for field, _, name in (pair.partition("=") for pair in pairs)}
    if not all(field in FIELDS and name for field, name in columns.items()):
        raise click.BadParameter(f"write FIELD=NAME, as in text=Body. The fields are {', '.join(FIELDS)}.")
    return columns


_OPTIONS = [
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


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the argument and the options to a command, which gets them as one parameter, `inputs`."""

    @wraps(command)
    def with_inputs(*args: Any, **options: Any) -> Any:
        inputs = Inputs(**{field.name: options.pop(field.name) for field in fields(Inputs)})
        return command(*args, inputs=inputs, **options)

    for option in reversed(_OPTIONS):
        with_inputs = option(with_inputs)
    return with_inputs
