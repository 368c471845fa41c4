"""The FILE… argument and the options that say how to read it, for every command that takes recorded posts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from ..reader.recordings import Recordings


@dataclass(frozen=True)
class Inputs:
    files: tuple[str, ...]
    timezone: str | None

    @property
    def given(self) -> bool:
        return bool(self.files)

    def open(self, default_timezone: str | None) -> Recordings:
        if not self.given:
            raise click.UsageError("Name a FILE of posts, or - for standard input.")
        return Recordings(self.files, timezone=self.timezone or default_timezone)


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    @click.argument("files", nargs=-1, metavar="FILE…")
    @click.option("--timezone")
    @wraps(command)
    def with_inputs(*args: Any, files: tuple[str, ...], timezone: str | None, **others: Any) -> Any:
        return command(*args, inputs=Inputs(files, timezone), **others)

    return with_inputs
