import math
from functools import partial
from pathlib import Path

import click

from ...app.settings import Settings
from ...app.system import System
from ...reader.activemq.producer import BrokerProducer
from ...reader.live.follow import Live
from ...reader.publisher import Publisher
from ...reader.replay import Replay
from ...transport.broker.settings import Broker
from ..main import say
from ..options import Inputs, configured, input_options, record_option, speed_option
from ..terminal import report_skipped, wait, wait_with_bar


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
    with System(settings) as system:
        source = inputs.open(system.timezone) if inputs.given else system.open_sources(record=record)
        publisher = Publisher(system.own(BrokerProducer(settings.broker or Broker(), stop=system.stop)))
        if isinstance(source, Live):
            with system.running(partial(source.run, publisher, system.stop)):
                wait(system.stop)
            return
        pace = Replay(speed or math.inf)
        with system.running(partial(pace.play, source.in_time_order(), publisher, system.stop)):
            finished = wait_with_bar(
                system.stop, lambda: pace.finished, lambda: pace.posts, lambda: pace.posts / (source.count or 1)
            )
    report_skipped(source.skipped)
    if not finished:
        raise KeyboardInterrupt
    say(f"The broker has all {pace.posts:,} posts.")
