"""The queue of messages that could not be processed, each with its reason."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from hashlib import blake2b

from msgspec import Struct

from ...model.errors import BrokerError
from ...model.posts import Post
from ...pipeline.cas import Cas
from ...transport.broker.connection import Connection, Subscription
from ...transport.broker.session import ACTIVEMQ, RABBITMQ, Incoming, Outgoing
from ...transport.broker.settings import Broker
from .message import ID, message_id, to_cas, to_text

REASON = "roadpulse-reason"
FAILED = "roadpulse-failed"
MARKER = "roadpulse-marker"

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
    with Connection(broker, patient=False) as connection:
        can_browse = connection.product == ACTIVEMQ
    for delivery in _browse(broker) if can_browse else _redistribute(broker, lambda _: broker.dead_letters):
        try:
            body = to_text(delivery.body)
        except UnicodeError:
            body = delivery.body.decode(errors="backslashreplace")
        yield DeadLetter(message_id(delivery.headers), delivery.headers.get(FAILED), delivery.headers.get(REASON), body)


def remove(broker: Broker, ids: Collection[str] | None, *, retry: bool) -> list[str]:
    """Take those letters off the queue, or all with None, and with `retry` send them again. Return their ids."""

    def destination(letter: Incoming) -> str | None:
        if ids is not None and message_id(letter.headers) not in ids:
            return broker.dead_letters
        return broker.destination if retry else None

    seen = (message_id(letter.headers) for letter in _redistribute(broker, destination))
    return [each for each in seen if ids is None or each in ids]


def erase(broker: Broker, is_gone: Callable[[Post], bool]) -> int:
    """Delete the letters that hold some posts, and count them."""

    def destination(letter: Incoming) -> str | None:
        return None if is_gone(to_cas(letter.headers, letter.body).post) else broker.dead_letters

    return sum(not destination(letter) for letter in _redistribute(broker, destination))


def _redistribute(broker: Broker, destination: Callable[[Incoming], str | None]) -> Iterator[Incoming]:
    """Move each letter to its destination, which may be the back of the queue, or nowhere, and then yield it.

    A marker at the back shows where to stop. A selector would see only the head of a long queue.
    """
    token, seen = secrets.token_hex(8), set[tuple[str, bytes]]()

    def is_duplicate(letter: Incoming) -> bool:
        """Tell whether a letter came before. RabbitMQ's moves are not atomic, so a crash may leave two."""
        known, content = len(seen), blake2b(letter.body, digest_size=16).digest()
        seen.add((message_id(letter.headers), content))
        return len(seen) == known and letter.session.product == RABBITMQ

    subscription = Subscription(broker.dead_letters, ack="client", prefetch=200)
    with Connection(broker, [subscription], patient=False) as connection:
        connection.send([Outgoing(broker.dead_letters, b"end", {MARKER: token})])
        while True:
            came = _next(connection)
            end = next((count for count, each in enumerate(came, 1) if each.headers.get(MARKER) == token), None)
            found = [each for each in came[:end] if MARKER not in each.headers and not is_duplicate(each)]
            moves = [_moved(each, to, broker) for each in found if (to := destination(each))]
            if not connection.ack(came[:end][-1], sending=moves):
                raise _interrupted(connection)
            yield from found
            if end:
                return


def _moved(letter: Incoming, to: str, broker: Broker) -> Outgoing:
    kept = _kept(letter, "timestamp", "content-length", *((REASON, FAILED) if to == broker.dead_letters else ()))
    return Outgoing(to, letter.body, kept | {ID: message_id(letter.headers)})


def _browse(broker: Broker) -> Iterator[Incoming]:
    """Yield copies of the letters. Only for ActiveMQ: another broker would hand the letters themselves over."""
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
                if MARKER not in delivery.headers:
                    yield delivery


def _next(connection: Connection) -> list[Incoming]:
    deadline = time.monotonic() + QUIET
    while not (batch := connection.receive(100, 0.1)):
        if time.monotonic() > deadline:
            raise _interrupted(connection)
    return batch


def _interrupted(connection: Connection) -> BrokerError:
    cause = str(connection.health) or "The broker stopped answering, or something else is reading the dead letters."
    return BrokerError(f"{cause} No letter is lost: run this again.")


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _kept(delivery: Incoming, *names: str) -> dict[str, str]:
    return {name: delivery.headers[name] for name in names if name in delivery.headers}


def _one_line(text: str) -> str:
    """Make a text fit for a header: a NUL would end the frame, and the broker refuses 10 kB."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:1000]).strip() or "?"
