"""A real RabbitMQ with its STOMP plug-in, on loopback."""

import os
import secrets
import signal
import subprocess
from pathlib import Path

from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.settings import Broker
from tests.programs import eventually, free_port, require


class RabbitMQ:
    def __init__(self, folder):
        how = "micromamba create -p DIR -c conda-forge rabbitmq-server, and link DIR/bin/rabbitmq-server into the PATH"
        self._program = Path(require("rabbitmq-server", how)).resolve().with_name("rabbitmq-server")  # No wrapper.
        self._folder, self._port = folder, free_port()
        self.url = f"stomp://127.0.0.1:{self._port}"

    def __enter__(self):
        folder = self._folder
        (folder / "rabbitmq.conf").write_text(f"listeners.tcp = none\nstomp.listeners.tcp.1 = 127.0.0.1:{self._port}\n")
        (folder / "plugins").write_text("[rabbitmq_stomp].")
        self._variables = {
            "PATH": f"{self._program.parents[3] / 'bin'}:{os.environ['PATH']}",  # Conda's Erlang.
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "log"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}",
        }
        # Erlang would start a name server of its own, which outlives it.
        self._names = subprocess.Popen(["epmd"], env=self._variables)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._names.kill()
        self._names.wait()

    def start(self):
        with (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [self._program], env=self._variables, stdout=output, stderr=output, process_group=0
            )
        with Connection(self.broker(), quiet=True) as connection:
            eventually(lambda: self._process.poll() is not None or connection.wait(0.1), 240)
        assert self._process.poll() is None, (self._folder / "output").read_text()

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def broker(self, kind="queue", **settings):
        """Settings with a destination that nothing else uses. RabbitMQ's stock user is guest, with that password."""
        destination = f"/{kind}/test.{secrets.token_hex(6)}"
        return Broker(**{"url": self.url, "destination": destination, "vhost": "/", "user": "guest", **settings})
