import click

from ...app.consumers import receivers_in, table_for
from ...app.settings import ReceiverSettings, Settings
from ...app.system import System
from ...transport.broker.settings import Broker
from ..main import say
from ..options import ANNOTATING, configured
from ..terminal import report_pipeline, wait


@click.command()
@click.option(
    "--to", multiple=True, metavar="URL", help="A receiver: http://, soap:// or thrift://host:port. Repeatable."
)
@configured(*ANNOTATING, "broker")
def work(to: tuple[str, ...], settings: Settings) -> None:
    """Annotate posts from the broker, and send them to the CEP. Run as many as you like.

    With no --to and no receiver in [[consumers]], they go to `roadpulse serve` on this machine.
    """
    serve = settings.receivers or ReceiverSettings()
    here = f"{'https://localhost' if serve.certificate else 'http://127.0.0.1'}:{serve.http_port}"
    listed = receivers_in(settings)
    if not to and len(listed) < len(settings.consumers):
        say("Search indexes and MongoDB follow the desk's store, so `serve` needs their [[consumers]] tables.")
    wanted = [table_for(url, settings, serve) for url in to] or listed or [table_for(here, settings, serve)]
    broker = settings.broker or Broker()
    with System(settings) as system:
        pipeline = system.open_pipeline(system.open_reader(broker), system.open_consumers(wanted), lasting=True)
        shown = ", ".join(each.url.partition("?")[0] for each in wanted)  # A query may hold a key.
        say(f"Working from {broker.url} to {shown} (Ctrl-C stops it)")
        with system.running(pipeline):
            wait(system.stop)
    report_pipeline(system)
