import math
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.json import Encoder
from msgspec.structs import replace

from ...app.playback import Playback
from ...app.settings import Settings
from ...app.system import System
from ...reader.replay import Replay
from ..main import say
from ..options import ANNOTATING, SERVING, Inputs, configured, given, input_options, speed_option, via_option
from ..terminal import data_output, report_desk, report_pipeline, report_skipped, wait, wait_with_bar


@click.command()
@input_options
@speed_option
@click.option("--no-serve", is_flag=True, help="Print alerts as JSON Lines and exit, with no dashboard.")
@click.option("--to", multiple=True, metavar="URL", help="Also send results here, as to opensearch://HOST/INDEX.")
@click.option("--notify", is_flag=True, help="Send the alerts to the [[notify]] targets of roadpulse.toml.")
@via_option
@configured(*ANNOTATING, *SERVING, "broker")
def replay(
    inputs: Inputs, speed: float | None, no_serve: bool, to: Sequence[str], notify: bool, via: str, settings: Settings
) -> None:
    """Run recorded posts through the whole pipeline, in the order of their times.

    With no --speed, the map plays ten minutes a second and hurries through silences, and --no-serve goes at
    full speed. The speed changes no alert. A store or a broker is used only if it is named on the command line.
    """
    if notify and not settings.notify:
        raise click.UsageError("--notify needs a [[notify]] table in roadpulse.toml. `roadpulse init -` shows one.")
    with System(settings if notify else replace(settings, notify=())) as system:
        output = system.enter_context(data_output())
        pace = Replay(speed or (math.inf if no_serve else None))
        playback = Playback(system, inputs.open(system.timezone), pace, given(), via, to)
        if no_serve:
            playback.on_alerts(lambda alerts: (output.write(Encoder().encode_lines(alerts)), output.flush()))
        play(
            playback, source=None if no_serve else ", ".join(Path(name).name for name in inputs.files[:3]) or "a query"
        )


def play(playback: Playback, *, source: str | None, invented: bool = False) -> None:
    """Play a recording to its end, and report. Given a `source` to call it by, also serve the dashboard."""
    system, recordings, stats = playback.system, playback.recordings, playback.system.stats
    if source:
        from ...web.app import open_dashboard  # FastAPI is slow to import.

        about = {"source": source, "invented": invented, "replay": playback.pace, "span": recordings.span}
        open_dashboard(system, playback.desk, stats=stats, **about)
    with system.running(*playback.jobs):
        ended = wait_with_bar(
            system.stop, playback.finished, lambda: stats.read, lambda: stats.read / (recordings.count or 1)
        )
        if system.stop.is_set():
            return  # A part has failed, and says why as it is closed.
        report_skipped(recordings.skipped)
        report_pipeline(system, playback.desk)
        report_desk(playback.desk)
        if source and ended:
            say("The replay is over. The map stays up until Ctrl-C.")
            wait(system.stop)
    if not (ended or source):
        raise KeyboardInterrupt
