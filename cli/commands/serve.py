from contextlib import closing
from functools import partial

import click

from ...app.settings import Settings, with_options
from ...app.system import System
from ...reader.live.submissions import Submissions
from ...store import state
from ...store.database import Store
from ...web.app import open_dashboard
from ..options import SERVING, configured
from ..terminal import report_desk, wait


@click.command()
@configured("region", "aliases", *SERVING, "http_port", "thrift_port", "broker")
def serve(settings: Settings) -> None:
    """Receive events over HTTP, SOAP and Thrift, run the rules on them, keep the store, and serve the map."""
    if settings.region is None and settings.store.exists():  # It goes on in the region that its store is from.
        with closing(Store(settings.store, "write")) as store, store.read() as db:
            settings = with_options(settings, region=(home := state.home(db)) and home.region)
    with System(settings) as system:
        desk = system.open_desk(live=True)
        system.open_receivers(desk)
        open_dashboard(system, desk, source="The receivers", submissions=(submissions := Submissions(settings.cursors)))
        with system.running(partial(system.forward, submissions, desk)):
            wait(system.stop)
    report_desk(desk)
