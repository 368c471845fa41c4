from pathlib import Path

import click
from msgspec.structs import replace

from ...app.playback import Playback
from ...app.settings import Settings
from ...app.system import System
from ...reader.recordings import Recordings
from ...reader.replay import Replay
from ..main import say
from ..options import SERVING, configured, given, speed_option
from .replay import play

SAMPLE = Path(__file__).parents[1] / "invented-morning.csv"


@click.command()
@speed_option
@configured(*SERVING)
def demo(speed: float | None, settings: Settings) -> None:
    """Watch an invented Colombo morning on the map, at a minute a second."""
    say("These posts are invented: none of this happened.")
    # A roadpulse.toml in this folder is about a real desk, which invented posts must not reach.
    desk = replace(Settings().desk, rules=settings.desk.rules if "rules" in given() else None)
    with System(Settings(region="colombo", store=settings.store, desk=desk, web=settings.web)) as system:
        recordings = Recordings([str(SAMPLE)], timezone=system.timezone)
        playback = Playback(system, recordings, Replay(speed or 60), given())
        play(playback, source="An invented morning", invented=True)
