"""The queue of messages that could not be processed, each with its reason."""

import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import takewhile

from msgspec import Struct

from ...model.errors import BrokerError
from ...pipeline.cas import Cas
from ...transport.broker.connection import Connection, Subscription
from ...transport.broker.session import Incoming, Outgoing
from ...transport.broker.settings import Broker
from .message import ID, message_id, to_text

REASON = "roadpulse-reason"
FAILED = "roadpulse-failed"

SHOWN = 400
"""How many messages of a queue ActiveMQ shows under a destination policy that sets no maxBrowsePageSize."""

QUIET = 20.0
"""Seconds after which a broker that sends nothing more is given up."""


class DeadLetter(Struct):
    id: str
    failed_at: str | None
    reason: str | None
    body: str


def to_dead_letter(broker: Broker, delivery: Incoming, cas: Cas) -> Outgoing:
    """Make the dead letter of a message. It keeps the body, but not the stamp, whose number has had its event."""
    headers = {
        ID: _one_line(cas.post.id or message_id(delivery.headers)),
        REASON: _one_line(cas.failure or ""),
        FAILED: _now(),
    }
    return Outgoing(broker.dead_letters, delivery.body, _kept(delivery, "timestamp", "content-length") | headers)


def letters(broker: Broker) -> Iterator[DeadLetter]:
    """Yield the dead letters, oldest first. They stay on the queue."""
    for delivery in _browse(broker):
        try:
            body = to_text(delivery.body)
        except UnicodeError:
            body = delivery.body.decode(errors="backslashreplace")
        yield DeadLetter(message_id(delivery.headers), delivery.headers.get(FAILED), delivery.headers.get(REASON), body)


def remove(broker: Broker, ids: Collection[str] | None, *, retry: bool) -> list[str]:
    """Take those letters off the queue, or all with None, and with `retry` send them again. Return their ids.

    A selector sees only the head of a long queue. So each letter is taken, and the others go round to the back.
    """
    removed: list[str] = []
    seen: set[str] = set()
    start = _now()
    while True:  # The broker may show only a part of the queue at a time.
        page = [delivery.headers for delivery in _browse(broker)]
        new = [headers["message-id"] for headers in page]
        while new and message_id(page[len(new) - 1]) in seen:
            new.pop()
        if new:
            removed += _take(broker, set(new), ids, retry)
        if not new or len(new) < len(page) or page[-1].get(FAILED, "") > start:
            return removed
        seen.update(map(message_id, page))


def _take(broker: Broker, head: set[str], ids: Collection[str] | None, retry: bool) -> Iterator[str]:
    with Connection(
        broker, [Subscription(broker.dead_letters, ack="client", prefetch=100)], patient=False
    ) as connection:
        while head:
            came = _next(connection)
            batch = list(takewhile(lambda delivery: delivery.headers["message-id"] in head, came))
            head.difference_update(delivery.headers["message-id"] for delivery in batch)
            sending: list[Outgoing] = []
            for delivery in batch:
                headers = _kept(delivery, "timestamp", "content-length") | {ID: message_id(delivery.headers)}
                if ids is not None and headers[ID] not in ids:
                    headers |= _kept(delivery, REASON, FAILED)
                    sending.append(Outgoing(broker.dead_letters, delivery.body, headers))
                    continue
                yield headers[ID]
                if retry:
                    sending.append(Outgoing(broker.destination, delivery.body, headers))
            if batch and not connection.ack(batch[-1], sending=sending):
                raise _interrupted(connection)
            if head and len(batch) < len(came):
                raise BrokerError("Something else is reading the dead letters. None is lost: run this again.")


def _browse(broker: Broker) -> Iterator[Incoming]:
    subscription = Subscription(broker.dead_letters, ack="auto", headers={"browser": "true"})
    with Connection(broker, [subscription], patient=False) as connection:
        session = None
        while True:
            for delivery in _next(connection):
                session = session or delivery.session
                if delivery.session is not session:
                    raise _interrupted(connection)
                if delivery.headers.get("browser") == "end":
                    return
                yield delivery


def _next(connection: Connection) -> list[Incoming]:
    deadline = time.monotonic() + QUIET
    while not (batch := connection.receive(100, 0.1)):
        if time.monotonic() > deadline:
            raise _interrupted(connection)
    return batch


def _interrupted(connection: Connection) -> BrokerError:
    return BrokerError(f"The broker stopped answering. No letter is lost: run this again. {connection.health}".strip())


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _kept(delivery: Incoming, *names: str) -> dict[str, str]:
    return {name: delivery.headers[name] for name in names if name in delivery.headers}


def _one_line(text: str) -> str:
    """Make a text fit for a header: a NUL would end the frame, and the broker refuses 10 kB."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:1000]).strip() or "?"
