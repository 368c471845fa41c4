import math
import sys
from functools import partial
from pathlib import Path

import click

from ...app.settings import Settings
from ...app.system import Parts
from ...reader.activemq.outlet import BrokerOutlet
from ...reader.live.follow import Live
from ...reader.publisher import Publisher
from ...reader.replay import Replay
from ...transport.broker.settings import Broker
from ..background import running, wait
from ..inputs import Inputs, input_options
from ..main import INTERRUPTED
from ..options import configured, record_option, speed_option
from ..terminal import report_skipped, say, watch


@click.command()
@input_options
@speed_option
@record_option
@configured("broker", "region")
def publish(inputs: Inputs, speed: float | None, record: Path | None, settings: Settings) -> None:
    """Send posts to the broker: those of FILE…, in time order, or else those of the live sources.

    Files go at full speed unless --speed is given. Sending them again doubles nothing.
    """
    if record and inputs.given:
        raise click.UsageError("--record keeps live posts, so it does not go with a FILE.")
    with Parts(settings) as parts:
        if inputs.given:
            source = inputs.open(parts.timezone)
        else:
            source = Live(settings.x, settings.bluesky, state=settings.cursors, record=record)
        publisher = Publisher(parts.own(BrokerOutlet(settings.broker or Broker(), stop=parts.stop)))
        if isinstance(source, Live):
            with running(parts.stop, partial(source.run, publisher, parts.stop)):
                wait(parts.stop)
            return
        pace = Replay(speed or math.inf)
        with running(parts.stop, partial(pace.play, source.in_time_order(), publisher, parts.stop)):
            finished = watch(
                parts.stop, lambda: pace.finished, lambda: pace.posts, lambda: pace.posts / (source.count or 1)
            )
    report_skipped(source.skipped)
    if not finished:
        sys.exit(INTERRUPTED)
    say(f"The broker has all {pace.posts:,} posts.")
