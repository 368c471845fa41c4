import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

import click
from msgspec.structs import replace

from ...app.flow_settings import TRAFFIC, AnnotatorSettings
from ...app.flows import open_region, open_workers
from ...app.settings import Settings
from ...app.steps import broker_of
from ...pipeline.scaling.remote import AnnotatorService
from ...pipeline.scaling.rpc import HOST, rpc_server
from ...transport.broker.settings import Broker
from ..background import running, wait
from ..options import ANNOTATING, configured, given
from ..terminal import say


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
    broker = settings.broker if given("broker") else broker_of(name, settings) or settings.broker or Broker()
    stop = threading.Event()
    jobs: list[Callable[[], None]] = []
    with ExitStack() as stack:
        region = open_region(settings) if name == TRAFFIC else None
        flow = stack.enter_context(closing(open_workers(_served(name, settings), region, alone=True)))
        if rpc_port is not None:
            say(f"Serving {name} to MessagePack-RPC at {HOST}:{stack.enter_context(rpc_server(name, flow, rpc_port))}")
        if broker and (rpc_port is None or given("broker")):
            jobs.append(stack.enter_context(closing(AnnotatorService(name, flow, broker, stop))).run)
            say(f"Serving {name} from {broker.url} (Ctrl-C stops it)")
        with running(stop, *jobs):
            wait(stop)


def _served(name: str, settings: Settings) -> Settings:
    """One file can serve both ends, so what it says about calling this annotator is left to the callers."""
    table = settings.annotators.get(name)
    tables: dict[str, AnnotatorSettings] = {}
    if table and name != TRAFFIC:
        limits = {} if table.command else {"timeout": None, "retries": None}
        tables[name] = replace(table, broker=None, fields={}, max_errors=None, on_errors=None, **limits)
    return replace(settings, pipeline=replace(settings.pipeline, flow=(name,)), annotators=tables)
