from functools import partial
from pathlib import Path

import click

from ...app.consumers import open_consumers
from ...app.settings import Settings
from ...app.system import Parts
from ...reader.live.follow import Live
from ...reader.publisher import Publisher
from ...transport.health import health_of
from ..background import running, wait
from ..desks import new_site, open_dashboard, open_desk, open_receivers, report_desk
from ..options import ANNOTATING, SERVING, configured, record_option, via_option
from ..queues import open_queue
from ..terminal import report
from ..via import connect_via


@click.command()
@record_option
@via_option
@configured(*ANNOTATING, *SERVING, "broker")
def run(record: Path | None, via: str, settings: Settings) -> None:
    """Follow the accounts and keywords of roadpulse.toml, and serve the live map."""
    if settings.region is None:
        raise click.UsageError(
            "Say where the posts are from, with --region or in the roadpulse.toml that `roadpulse init` writes. "
            "Give colombo, none, or a file from `roadpulse region build`."
        )
    with Parts(settings) as parts:
        live = Live(settings.x, settings.bluesky, state=settings.cursors, record=record)
        desk = open_desk(parts, live=True)
        if settings.receivers:
            open_receivers(parts, desk, settings.receivers)
        outlet, reader = open_queue(parts, settings.broker)
        to_desk = parts.enter_context(connect_via(via, desk, stop=parts.stop))
        pipeline = parts.pipeline(reader, [to_desk, *open_consumers(parts, settings.consumers)])
        site = new_site(parts, desk)
        site.source, site.sources, site.stats = " and ".join(map(str.title, live.status())), live.status, parts.stats
        site.health = lambda: health_of(live, parts)
        open_dashboard(parts, site)
        with running(parts.stop, pipeline, partial(live.run, Publisher(outlet), parts.stop)):
            wait(parts.stop)
    report(parts.stats, parts.region, {"desk": desk.seconds})
    report_desk(desk)
