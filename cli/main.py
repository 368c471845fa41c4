"""The `roadpulse` command. Each subcommand is imported only when it is used, so that `--help` is instant."""

import ctypes
import gc
import logging
import signal
import sys
from importlib import import_module
from typing import Any

import click

from ..model.errors import RoadpulseError

_INTERRUPTED = 130
_M_ARENA_MAX = -8
_OPEN_FILES = 10_240  # The most that macOS allows.

COMMANDS = {
    "demo": "Watch an invented Colombo morning on the map.",
    "replay": "Run recorded posts through the whole pipeline.",
    "annotate": "Print what each post says, as a JSON line.",
    "init": "Write a roadpulse.toml to start from.",
    "run": "Follow live sources, and serve the map.",
    "publish": "Send posts from files or live sources to the broker.",
    "work": "Annotate posts from the broker, and send them to the CEP.",
    "serve": "Run the CEP, the store and the dashboard.",
    "annotator": "Serve an annotator to other processes and machines.",
    "forget": "Delete a post or an author from the store.",
    "export": "Print reports, incidents or alerts as JSON, CSV or GeoJSON.",
    "bulletin": "Print what is on the road, in sentences to read out.",
    "watch": "Name a route or an area, to filter by and to be notified of.",
    "report": "Write a printable report on a day, a week or a month.",
    "broker": "Start a local ActiveMQ.",
    "dead-letters": "List or retry the messages that could not be processed.",
    "region": "Build a region from OpenStreetMap data.",
    "train": "Train the annotators on labelled posts.",
    "evaluate": "Score the annotators on labelled posts.",
    "rules": "Print the default rules, to copy and change.",
    "cep": "Check or run a SiddhiQL app alone.",
}


class LazyCommands(click.Group):
    """Finds each command in cli/commands/, and turns the errors that a user can mend into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f"{__package__}.commands.{name}"), name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RoadpulseError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of its output, such as `head`, has had enough.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(cause) from error


def say(message: str) -> None:
    """Print a message, on standard error."""
    click.echo(message, err=True)


class StderrHandler(logging.Handler):
    """Writes to standard error as it is at the time, which lets a progress bar keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="roadpulse")
def main() -> None:
    """People's traffic posts in, a live map and alerts out. Try `roadpulse demo`."""
    _use_one_heap()
    gc.set_threshold(100_000)  # By default the collector walks each batch's objects several times.
    _allow_many_sockets()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it too closes what is open.
    log = logging.getLogger("roadpulse")
    log.handlers = [StderrHandler()]
    log.setLevel(logging.INFO)


def _use_one_heap() -> None:
    """Keep a process that runs for months at the size that it needs. Call this before any thread starts.

    glibc would give each thread a heap, which stays as large as the largest arrays that it ever held.
    Threads take turns at the GIL, so they seldom wait for the one heap.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def _allow_many_sockets() -> None:
    """Raise the limit on open files. Many systems start at 256 or 1,024, and viewers would leave the store none."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
