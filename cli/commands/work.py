import click

from ...app.consumers import open_consumers, table_for
from ...app.settings import ReceiverSettings, Settings
from ...app.system import Parts
from ...reader.activemq.reader import BrokerReader
from ...transport.broker.settings import Broker
from ..background import running, wait
from ..options import ANNOTATING, configured
from ..terminal import report, say


@click.command()
@click.option(
    "--to", multiple=True, metavar="URL", help="A receiver: http://, soap:// or thrift://host:port. Repeatable."
)
@configured(*ANNOTATING, "broker")
def work(to: tuple[str, ...], settings: Settings) -> None:
    """Annotate posts from the broker, and send them to the CEP. Run as many as you like.

    With no --to and no [[consumers]], they go to `roadpulse serve` on this machine.
    """
    serve = settings.receivers or ReceiverSettings()
    here = f"{'https://localhost' if serve.certificate else 'http://127.0.0.1'}:{serve.http_port}"
    wanted = [table_for(url, settings, serve) for url in to] or settings.consumers or [table_for(here, settings, serve)]
    broker = settings.broker or Broker()
    with Parts(settings) as parts:
        consumers = open_consumers(parts, wanted)
        pipeline = parts.pipeline(parts.own(BrokerReader(broker, stop=parts.stop)), consumers)
        shown = ", ".join(each.url.partition("?")[0] for each in wanted)  # A query may hold a key.
        say(f"Working from {broker.url} to {shown} (Ctrl-C stops it)")
        with running(parts.stop, pipeline):
            wait(parts.stop)
    report(parts.stats, parts.region)
