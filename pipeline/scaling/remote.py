"""An annotator that is served from a queue on the broker: the caller's end, and the service's."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future, wait
from itertools import count

from ...model.errors import BrokerError, StoppedError
from ...model.times import now_ms
from ...transport.broker.connection import Connection, Subscription
from ...transport.broker.session import Incoming, Outgoing
from ...transport.broker.settings import Broker
from ...transport.health import Health
from ..cas import Cas
from ..components import Executor
from ..errors import HaltError, SetupError
from ..pool import in_thread
from . import wire

DESCRIBE = b"describe"
"""The request that asks a service what it needs and gives. Any other is a `wire.request`."""

_POLL_SECONDS = 0.1
_CLOCK_SLACK = 600  # The broker drops a request this many seconds past its time limit, since clocks may differ.


def request_queue(name: str) -> str:
    return f"/queue/roadpulse.annotator.{name}"


def reply_topic(name: str) -> str:
    """Return where replies go: a topic, so that nothing is kept for a caller that has gone."""
    return f"/topic/roadpulse.annotator.{name}.replies"


class RemoteAnnotator:
    """Calls a service, from any thread. Each post is a message of its own, so the service's copies share a batch."""

    def __init__(self, name: str, broker: Broker, *, timeout: float = 60, retries: int = 1) -> None:
        self.name, self._timeout, self._retries = name, timeout, retries
        self._caller = secrets.token_hex(8)
        self._numbers = count()
        self._awaited: dict[str, Future[bytes]] = {}  # By correlation id.
        self._answers = deque[tuple[int, float]](maxlen=1000)  # The call and the time of each of the latest.
        self._closed = False
        ours = Subscription(reply_topic(name), ack="auto", headers={"selector": f"caller = '{self._caller}'"})
        self._connection = Connection(broker, [ours], patient=False)
        in_thread(self._listen)
        try:
            if (reply := self._ask([DESCRIBE])[0]) is None:
                raise SetupError(
                    f"No service for {name} answered at {broker.url} in {timeout:g} s. "
                    f"Start one with `roadpulse annotator serve {name} --broker {broker.url}`."
                )
            described = wire.description(reply)
        except BaseException:
            self.close()
            raise
        self.needs, self.gives = described.needs, described.gives

    @property
    def health(self) -> Health:
        return self._connection.health

    def process(self, batch: Sequence[Cas]) -> None:
        for _ in range(1 + self._retries):
            replies = self._ask([wire.request([cas]) for cas in batch])
            for cas, reply in zip(batch, replies, strict=True):
                self._merge_reply(cas, reply)
            if not (batch := [cas for cas in batch if cas.failure]):
                return

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def _merge_reply(self, cas: Cas, reply: bytes | None) -> None:
        if reply is None:
            return cas.set_aside(self.name, f"no answer came in {self._timeout:g} s")
        try:
            wire.merge([cas], reply)
        except (HaltError, ValueError, RecursionError) as error:
            cas.set_aside(self.name, f"its answer cannot be used ({error})")
        return None

    def _ask(self, bodies: Sequence[bytes]) -> list[bytes | None]:
        """Send requests, and return their replies: None for each that did not come in time.

        The time limit starts again with each answer to this call or an earlier one, as a queue is no fault.
        """
        call = next(self._numbers)
        expires = now_ms() + round(1000 * (len(bodies) * self._timeout + _CLOCK_SLACK))
        headers = {"caller": self._caller, "persistent": "false", "expires": str(expires)}
        asked: dict[Future[bytes], Outgoing] = {}
        for index, body in enumerate(bodies):
            reply = self._awaited[ticket := f"{call}.{index}"] = Future[bytes]()
            asked[reply] = Outgoing(request_queue(self.name), body, headers | {"correlation-id": ticket})
        try:
            while True:
                self._connection.send([message for reply, message in asked.items() if not reply.done()])
                if self._wait(call, asked):
                    return [reply.result() if reply.done() else None for reply in asked]
        except (BrokerError, StoppedError) as error:
            raise HaltError(f"{self.name}: {error}") from error
        finally:
            for message in asked.values():
                self._awaited.pop(message.headers["correlation-id"], None)

    def _wait(self, call: int, replies: Collection[Future[bytes]]) -> bool:
        """Wait for the replies. Return False if the broker goes away first, since a restart loses the requests."""
        heard = time.monotonic()
        while wait(replies, _POLL_SECONDS).not_done:
            heard = max([heard, *(when for answered, when in self._answers.copy() if answered <= call)])
            if time.monotonic() > heard + self._timeout:
                break
            if self._closed or not self._connection.health.ok:
                return False
        return True

    def _listen(self) -> None:
        while not self._closed:
            for message in self._connection.receive(1000, _POLL_SECONDS):
                if message.headers.get("caller") != self._caller:  # RabbitMQ has no selectors.
                    continue
                ticket = message.headers.get("correlation-id", "")
                if (answered := ticket.partition(".")[0]).isdecimal():
                    self._answers.append((int(answered), time.monotonic()))
                if reply := self._awaited.pop(ticket, None):
                    reply.set_result(message.body)


class AnnotatorService:
    """Answers callers. A request is acknowledged with its reply, so those of a copy that dies go to another."""

    def __init__(self, name: str, flow: Executor, broker: Broker, stop: threading.Event) -> None:
        self._name, self._flow, self._stop = name, flow, stop
        # It takes no more than it can work on, and leaves the rest to other copies.
        self.connection = Connection(broker, [Subscription(request_queue(name), prefetch=flow.width)], stop=stop)

    def run(self) -> None:
        """Serve until `stop` is set."""
        answers: list[Future[None]] = []
        while not self._stop.is_set():
            answers += [in_thread(self._answer, each) for each in self.connection.receive(self._flow.width, 0.2)]
            for answer in [answer for answer in answers if answer.done()]:
                answer.result()
                answers.remove(answer)

    def close(self) -> None:
        self.connection.close()

    def _answer(self, request: Incoming) -> None:
        reply = wire.describe(self._flow) if request.body == DESCRIBE else wire.answer(self._flow, request.body)
        headers = {name: request.headers.get(name, "") for name in ("caller", "correlation-id")}
        headers["persistent"] = "false"
        self.connection.ack(request, sending=[Outgoing(reply_topic(self._name), reply, headers)])
