"""The publisher's end of a queue on ActiveMQ."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...model.errors import BrokerRefusedError, StoppedError
from ...model.times import now_ms
from ...pipeline.cas import Cas
from ...transport.broker.connection import Connection
from ...transport.broker.session import Outgoing
from ...transport.broker.settings import Broker
from ...transport.health import Health
from ..queue import IDLE, Receipt
from .message import to_body, to_headers
from .reader import subscribe

TRANSACTION = 1_000_000
"""About the most bytes in a transaction, all of which the broker holds in memory."""

REPLAY_LIFE = 7 * 24 * 3600
"""Seconds after which the broker drops what a killed replay left behind."""


class BrokerProducer:
    def __init__(self, broker: Broker, *, stop: threading.Event | None = None, patient: bool = True) -> None:
        self._broker = broker
        self._stop = stop
        self._connection = Connection(broker, stop=stop, patient=patient)
        self._has_subscription = not broker.is_topic
        self._stopped = False

    @property
    def health(self) -> Health:
        return self._connection.health

    def send(self, messages: Sequence[Cas], receipt: Receipt | None = None) -> None:
        """Send messages, and then give the receipt. Once stopped it does neither, so that the run has no gap."""
        if self._stopped:
            return
        try:
            if not self._has_subscription:
                self._create_subscription()
            for transaction in self._transactions(messages):
                self._connection.send(transaction)
        except StoppedError:
            self._stopped = True
        else:
            if receipt:
                receipt()

    def close(self) -> None:
        self._connection.close()

    def _transactions(self, messages: Sequence[Cas]) -> Iterator[list[Outgoing]]:
        life = {"expires": str(now_ms() + 1000 * REPLAY_LIFE)} if self._broker.is_replay else {}
        transaction: list[Outgoing] = []
        size = 0
        for message in messages:
            body = to_body(message.post)
            transaction.append(Outgoing(self._broker.destination, body, to_headers(message.stamp) | life))
            size += len(body)
            if size > TRANSACTION:
                yield transaction
                transaction, size = [], 0
        if transaction:
            yield transaction

    def _create_subscription(self) -> None:
        """Create the workers' durable subscription, since a topic keeps no messages until it has one."""
        self._connection.wait()
        with subscribe(self._broker, 1, self._stop, quiet=True) as connection, suppress(BrokerRefusedError):
            while not connection.wait(IDLE) and "already connected" not in str(connection.health):
                pass
        self._has_subscription = True
