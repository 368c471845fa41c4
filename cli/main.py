"""The `roadpulse` command. Each subcommand is imported only when it is used, so that `--help` is instant."""

import logging
import signal
import sys
from importlib import import_module
from typing import Any

import click

from ..model.errors import RoadpulseError
from .memory import use_one_heap

INTERRUPTED = 130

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
    "export": "Print stored reports or alerts as JSON Lines, CSV or GeoJSON.",
    "broker": "Start a local ActiveMQ.",
    "dead-letters": "List or retry the messages that could not be processed.",
    "region": "Build a region from OpenStreetMap data.",
    "train": "Train the annotators on labelled posts.",
    "evaluate": "Score the annotators on labelled posts.",
    "rules": "Print the default rules, to copy and change.",
    "cep": "Check or run a SiddhiQL app alone.",
}


class Commands(click.Group):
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
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of its output, such as `head`, has had enough.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(cause) from error


class Messages(logging.Handler):
    """Writes to standard error as it is at the time, which lets a progress bar keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="roadpulse")
def main() -> None:
    """People's traffic posts in, a live map and alerts out. Try `roadpulse demo`."""
    use_one_heap()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it too closes what is open.
    log = logging.getLogger("roadpulse")
    log.handlers = [Messages()]
    log.setLevel(logging.INFO)
