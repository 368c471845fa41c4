"""The collection reader on ActiveMQ."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from ...model.errors import BrokerError
from ...pipeline.cas import Cas
from ...transport.broker.connection import Connection, Subscription
from ...transport.broker.session import Incoming
from ...transport.broker.settings import Broker
from ...transport.health import Health
from ..queue import BATCH, IDLE
from .dead_letters import to_dead_letter
from .message import STAMP, to_cas

PAGE = 200
"""What ActiveMQ sends between acknowledgements, unless its destination policy has a larger maxPageSize."""

DRAIN = 10.0
"""The most seconds spent on emptying an interrupted replay's queue."""

_SILENCE = 4.0  # Seconds after which that queue counts as empty. A broker on a busy disk pauses between pages.

ALONE = 2
"""Deaths after which a message is handled with no other, so that its neighbours are cleared."""

FATAL = 5
"""Deaths after which it is set aside."""


class Attempts:
    """Counts how often a message has been with a worker that died as it annotated, which the broker does not.

    Each redelivered message in hand has a file, a byte longer each time, and only a death leaves it behind.
    Where the folder cannot be written, messages are simply tried for ever.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: set[str] = set()

    def deaths(self, message: str) -> int:
        try:
            return self._path(message).stat().st_size
        except OSError:
            return 0

    def begin(self, message: str) -> None:
        if message not in self._open:
            self._open.add(message)
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with self._path(message).open("ab") as file:
                    file.write(b"|")

    def end(self, messages: Iterable[str]) -> None:
        for message in self._open.intersection(messages) if self._open else ():
            self._open.discard(message)
            with suppress(OSError):
                self._path(message).unlink()

    def close(self) -> None:
        self.end(list(self._open))

    def _path(self, message: str) -> Path:
        return self._folder / message


class BrokerReader:
    """Reads posts from a queue or topic. The workers of one machine count their deaths in the folder `attempts`."""

    name = "reader"

    def __init__(
        self, broker: Broker, *, stop: threading.Event | None = None, patient: bool = True, attempts: Path | None = None
    ) -> None:
        self._broker = broker
        self._stop = stop or threading.Event()
        self._attempts = Attempts(attempts or user_state_path("roadpulse") / "attempts")
        self._connection = subscribe(broker, 2 * BATCH, stop, patient=patient)
        self._unacknowledged: deque[list[Incoming]] = deque()
        self._last: Incoming | None = None  # The newest that is not acknowledged.
        self._closed = False

    @property
    def health(self) -> Health:
        return self._connection.health

    def batches(self) -> Iterator[list[Cas]]:
        """Yield posts as they come, until it is stopped or closed."""
        while not self._ending:
            # Half of what the broker has sent, so that it sends more while the other half is worked on.
            sent = self._connection.backlog + sum(map(len, self._unacknowledged.copy()))
            deliveries = self._connection.receive(min(BATCH, max(PAGE, sent) // 2), IDLE * 0.9)
            if deliveries:
                self._last = deliveries[-1]
            if any(self._deaths(delivery) >= ALONE for delivery in deliveries):
                yield from self._one_by_one(deliveries)
            else:
                yield self._to_batch(deliveries)

    def annotated(self, batch: Sequence[Cas]) -> None:
        """Note that the oldest batch is annotated, so that a later crash is not counted against its posts."""
        self._attempts.end(map(_identity, self._unacknowledged[0]))

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        if not batch:
            return
        self.annotated(batch)
        deliveries = self._unacknowledged[0]
        failed = [(delivery, cas) for delivery, cas in zip(deliveries, batch, strict=True) if cas.failure]
        # A replay's failures are in its store, and its queue is gone before anyone could retry them.
        letters = [] if self._broker.is_replay else [to_dead_letter(self._broker, *failure) for failure in failed]
        self._connection.ack(deliveries[-1], sending=letters)
        self._unacknowledged.popleft()
        if self._last is deliveries[-1]:
            self._last = None

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._broker.is_replay and self.health.ok:
            with suppress(BrokerError):
                self._drain()
        self._connection.close()
        self._attempts.close()

    @property
    def _ending(self) -> bool:
        return self._closed or self._stop.is_set()

    def _deaths(self, delivery: Incoming) -> int:
        return self._attempts.deaths(_identity(delivery)) if _is_redelivered(delivery) else 0

    def _to_batch(self, deliveries: list[Incoming]) -> list[Cas]:
        batch = [to_cas(delivery.headers, delivery.body) for delivery in deliveries]
        for delivery, cas in zip(deliveries, batch, strict=True):
            if _is_redelivered(delivery):
                if self._deaths(delivery) >= FATAL:
                    cas.failure = f"Its worker died each time, {FATAL + 1} times over."
                self._attempts.begin(_identity(delivery))
        if deliveries:
            self._unacknowledged.append(deliveries)
        return batch

    def _one_by_one(self, deliveries: list[Incoming]) -> Iterator[list[Cas]]:
        for delivery in deliveries:
            yield from self._until_acknowledged()
            if self._ending:
                return
            yield self._to_batch([delivery])
        yield from self._until_acknowledged()

    def _until_acknowledged(self) -> Iterator[list[Cas]]:
        while self._unacknowledged and not self._ending:
            yield []
            time.sleep(0.002)

    def _drain(self) -> None:
        deadline = time.monotonic() + DRAIN
        left = [self._last] if self._last else self._connection.receive(BATCH, 2 * IDLE)
        while left and time.monotonic() < deadline:
            self._connection.ack(left[-1])
            left = self._connection.receive(BATCH, _SILENCE)


def _is_redelivered(delivery: Incoming) -> bool:
    return delivery.headers.get("redelivered") == "true"


def _identity(delivery: Incoming) -> str:
    """Return a hash that is the same each time that a message is delivered."""
    return sha256(delivery.headers.get(STAMP, "").encode() + delivery.body).hexdigest()[:32]


def subscribe(
    broker: Broker, prefetch: int, stop: threading.Event | None, *, patient: bool = True, quiet: bool = False
) -> Connection:
    durable = {"activemq.subscriptionName": broker.subscription} if broker.is_topic else {}
    client_id = f"{broker.subscription} {broker.destination}" if broker.is_topic else None
    subscription = Subscription(broker.destination, ack="client", prefetch=prefetch, headers=durable)
    return Connection(broker, [subscription], stop=stop, patient=patient, quiet=quiet, client_id=client_id)
