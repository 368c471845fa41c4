from functools import partial
from pathlib import Path

import click

from ...app.consumers import receivers_in
from ...app.settings import Settings
from ...app.system import System
from ...reader.live.submissions import Submissions
from ...reader.publisher import Publisher
from ...transport.health import health_of
from ...web.app import open_dashboard
from ..options import ANNOTATING, SERVING, configured, record_option, via_option
from ..terminal import report_desk, report_pipeline, wait


@click.command()
@record_option
@via_option
@configured(*ANNOTATING, *SERVING, "broker")
def run(record: Path | None, via: str, settings: Settings) -> None:
    """Follow the sources of roadpulse.toml, and serve the live map and the report form."""
    if settings.region is None:
        raise click.UsageError(
            "Say where the posts are from, with --region or in the roadpulse.toml that `roadpulse init` writes. "
            "Give colombo, none, or a file from `roadpulse region build`."
        )
    with System(settings) as system:
        live = system.open_sources(submissions := Submissions(settings.cursors), record=record)
        desk = system.open_desk(live=True)
        if settings.receivers:
            system.open_receivers(desk)
        producer, reader = system.open_queue(settings.broker)
        consumers = [system.connect(desk, via), *system.open_consumers(receivers_in(settings))]
        pipeline = system.open_pipeline(reader, consumers, lasting=True)
        source, health = " and ".join(live.titles), partial(health_of, live, system)
        open_dashboard(
            system, desk, source=source, sources=live.status, stats=system.stats, health=health, submissions=submissions
        )
        with system.running(pipeline, partial(live.run, Publisher(producer), system.stop)):
            wait(system.stop)
    report_pipeline(system, desk)
    report_desk(desk)
