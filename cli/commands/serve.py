import click

from ...app.settings import ReceiverSettings, Settings
from ...app.system import Parts
from ..background import wait
from ..desks import new_site, open_dashboard, open_desk, open_receivers, report_desk
from ..options import SERVING, configured


@click.command()
@configured("region", "aliases", *SERVING, "http_port", "thrift_port")
def serve(settings: Settings) -> None:
    """Receive events over HTTP, SOAP and Thrift, run the rules on them, keep the store, and serve the map."""
    with Parts(settings) as parts:
        desk = open_desk(parts, live=True)
        open_receivers(parts, desk, settings.receivers or ReceiverSettings())
        site = new_site(parts, desk)
        site.source = "The receivers"
        open_dashboard(parts, site)
        wait(parts.stop)
    report_desk(desk)
