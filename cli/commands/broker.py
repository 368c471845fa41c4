"""`roadpulse broker`"""

import shutil
import signal
from pathlib import Path

import click
from platformdirs import user_data_path

from ...model.errors import BrokerError
from ...transport.broker.local import LocalBroker
from ...transport.broker.settings import PORT
from ..main import say


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=PORT, show_default=True, help="Its port on loopback.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=user_data_path("roadpulse") / "broker",
    show_default=True,
    help="The folder for its messages and its log.",
)
def broker(port: int, data: Path) -> None:
    """Start a local ActiveMQ, and run it until Ctrl-C."""
    local = LocalBroker(data, port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Where Linux's setpriv is at hand, Java does not outlive even a `kill -9` of this command.
        local.start(["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else [])
        say(f"ActiveMQ is ready at {local.url}, with its data in {local.folder}. Ctrl-C stops it.")
        raise BrokerError(f"ActiveMQ ended with status {local.wait()}. {local.log} may say why.")
    except KeyboardInterrupt:
        say("Stopping ActiveMQ.")
    finally:
        local.stop()
