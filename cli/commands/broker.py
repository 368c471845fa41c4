import shutil
import signal
from pathlib import Path

import click
from platformdirs import user_data_path

from ...app.settings import Settings
from ...model.errors import BrokerError
from ...transport.broker.local import LocalBroker, check_port, login_plugin
from ...transport.broker.settings import PORT, Broker
from ..main import say
from ..options import configured


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), default=PORT, show_default=True, help="STOMP's port on loopback."
)
@click.option(
    "--openwire-port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="OpenWire's port on loopback, for JMS producers, or 0 for none. Default: 3 above --port.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=user_data_path("roadpulse") / "broker",
    show_default=True,
    help="The folder for its messages and its log.",
)
@configured()
def broker(port: int, openwire_port: int | None, data: Path, settings: Settings) -> None:
    """Start a local ActiveMQ, and run it until Ctrl-C. With a `user` in [broker], it takes only that login."""
    openwire, wanted = _openwire(port, openwire_port), settings.broker or Broker()
    login = login_plugin(wanted.user, wanted.password() or "") if wanted.user else ""
    local = LocalBroker(data, port, more=login, uris=openwire)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Where Linux's setpriv is at hand, Java does not outlive even a `kill -9` of this command.
        local.start(["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else [])
        urls = " and ".join([local.url, *openwire])
        say(f"ActiveMQ is ready at {urls}, with its data in {local.folder}. Ctrl-C stops it.")
        raise BrokerError(f"ActiveMQ ended with status {local.wait()}. {local.log} may say why.")
    except KeyboardInterrupt:
        say("Stopping ActiveMQ.")
    finally:
        local.stop()


def _openwire(stomp_port: int, wanted: int | None) -> list[str]:
    """Return OpenWire's address, if it is to have one. A default port that is taken costs only OpenWire."""
    port = stomp_port + 3 if wanted is None else wanted  # ActiveMQ's own defaults are 61613 and 61616.
    try:
        if port:
            check_port(port, "--openwire-port")
    except BrokerError as error:
        if wanted:
            raise
        say(f"Going on without OpenWire. {error}")
        return []
    return [f"tcp://127.0.0.1:{port}"] if port else []
