import click
from msgspec.structs import replace

from ...app.flows import broker_of, open_workers
from ...app.settings import TRAFFIC, AnnotatorSettings, Settings
from ...app.system import Job, System
from ...pipeline.scaling.remote import AnnotatorService
from ...pipeline.scaling.rpc import HOST, rpc_server
from ...transport.broker.settings import Broker
from ..main import say
from ..options import ANNOTATING, configured, given
from ..terminal import wait


@click.group()
def annotator() -> None:
    """Serve an annotator to other processes and machines."""


@annotator.command()
@click.argument("name")
@click.option(
    "--port", "rpc_port", type=click.IntRange(0, 65535), metavar="PORT", help="Answer MessagePack-RPC on loopback."
)
@configured(*ANNOTATING, "broker")
def serve(name: str, rpc_port: int | None, settings: Settings) -> None:
    """Serve the annotator NAME from a queue on the broker. Run as many copies as you like.

    NAME is a table [annotators.NAME], an installed annotator, or traffic. With --port and no --broker, it uses no
    broker.
    """
    broker = settings.broker if "broker" in given() else broker_of(name, settings) or settings.broker or Broker()
    jobs: list[Job] = []
    with System(_served(name, settings)) as system:
        flow = system.own(open_workers(system.settings, system.region, alone=True, lasting=True))
        if rpc_port is not None:
            say(f"Serving {name} to MessagePack-RPC at {HOST}:{system.enter_context(rpc_server(name, flow, rpc_port))}")
        if broker and (rpc_port is None or "broker" in given()):
            jobs.append(system.own(AnnotatorService(name, flow, broker, system.stop)).run)
            say(f"Serving {name} from {broker.url} (Ctrl-C stops it)")
        with system.running(*jobs):
            wait(system.stop)


def _served(name: str, settings: Settings) -> Settings:
    """Return the settings for this annotator alone, without what the file says about calling it."""
    table = settings.annotators.get(name)
    tables: dict[str, AnnotatorSettings] = {}
    if table and name != TRAFFIC:
        retries = table.retries if table.command else None
        tables[name] = replace(table, broker=None, fields={}, max_errors=None, on_errors=None, retries=retries)
    region = settings.region if name == TRAFFIC else "none"
    return replace(settings, region=region, pipeline=replace(settings.pipeline, flow=(name,)), annotators=tables)
