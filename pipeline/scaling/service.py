"""An annotator that is served from a queue on the broker: the service's end."""

import threading
from collections.abc import Generator
from concurrent.futures import Future

from ...transport.broker.connection import Connection, Subscription
from ...transport.broker.session import Delivery, Outgoing
from ...transport.broker.settings import Broker
from ..executor import Executor, driven
from . import wire
from .remote import DESCRIBE, replies, requests


class Service:
    """A request is acknowledged with its reply, so the broker gives those of a copy that dies to another."""

    def __init__(self, name: str, flow: Executor, broker: Broker, stop: threading.Event) -> None:
        self._name, self._flow, self._stop = name, flow, stop
        # It takes no more than it can work on, and leaves the rest to other copies.
        self.connection = Connection(broker, [Subscription(requests(name), prefetch=flow.width)], stop=stop)

    def run(self) -> None:
        """Returns when it is stopped."""
        answers: list[Future[None]] = []
        while not self._stop.is_set():
            answers += [driven(self._answer(each)) for each in self.connection.receive(self._flow.width, 0.2)]
            for answer in [answer for answer in answers if answer.done()]:
                answer.result()
                answers.remove(answer)

    def close(self) -> None:
        self.connection.close()

    def _answer(self, delivery: Delivery) -> Generator[Future[bytes], None, None]:
        if delivery.body == DESCRIBE:
            reply = wire.describe(self._flow)
        else:
            yield (work := wire.answer(self._flow, delivery.body))
            reply = work.result()
        headers = {name: delivery.headers.get(name, "") for name in ("caller", "correlation-id")}
        self.connection.ack(delivery, sending=[Outgoing(replies(self._name), reply, headers | {"persistent": "false"})])
