"""A real ActiveMQ for tests, configured as `roadpulse broker` configures it."""

import atexit
import functools
import re
import secrets
import shutil
import tempfile
from pathlib import Path

from roadpulse.transport.broker.connection import Connection, Subscription
from roadpulse.transport.broker.local import LocalBroker
from roadpulse.transport.broker.settings import Broker
from tests.programs import eventually, free_port, require


class ActiveMQ(LocalBroker):
    """Runs on a free port inside `with`. `kill` is `kill -9`, and `start` brings it back with its port and data.

    A `stock` one has ActiveMQ's own page sizes, as a broker that someone else set up would.
    """

    def __init__(self, folder, *, stock=False, **options):
        require("activemq", "apt install activemq")
        super().__init__(Path(folder) / "activemq", free_port(), **options)
        if stock:
            self._configuration = re.sub(r' max\w*PageSize="\d+"', "", self._configuration)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def broker(self, kind="queue", **settings):
        """Settings with a destination that nothing else uses."""
        return Broker(**{"url": self.url, "destination": f"/{kind}/test.{secrets.token_hex(6)}", **settings})


@functools.cache
def shared():
    """One broker for all the tests of a process that neither kill nor configure it."""
    folder = tempfile.mkdtemp(prefix="roadpulse-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    running = ActiveMQ(folder).__enter__()
    atexit.register(running.kill)
    return running


def receive(connection, count):
    """At least that many deliveries."""
    found = []
    eventually(lambda: found.extend(connection.receive(10_000, 0.05)) or len(found) >= count)
    return found


def browse(broker, queue=None):
    """The deliveries that wait on a queue, up to 400. They stay there."""
    found = []
    subscription = Subscription(queue or broker.destination, ack="auto", headers={"browser": "true"})
    with Connection(broker, [subscription]) as connection:
        while not found or "browser" not in found[-1].headers:
            found += receive(connection, 1)
    return found[:-1]
