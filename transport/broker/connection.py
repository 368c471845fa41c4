"""A connection to a broker that outlives its sessions: it logs in and subscribes again as often as it takes."""

import math
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, Self

from ...model.errors import BrokerError, BrokerRefusedError, ConnectionLostError, StoppedError
from ..health import Health, Outage, doubling
from .session import ACTIVEMQ, POLL, RABBITMQ, Headers, Incoming, Outgoing, Session, Waiting, within
from .settings import Broker, Host

LONGEST_PAUSE = 2.0
"""Seconds between rounds of the hosts, once the broker has been away for a while."""

FIRST_CONNECT_SECONDS = 3.0
"""How long a connection that is not `patient` tries to reach the broker for the first time."""

GRACE = 1.0
"""Seconds that the broker still gets to answer after `stop` is set."""

FROZEN_SECONDS = 5.0
"""After this long with no heart-beat, or twice as long at most, the broker gives a reader's messages to another."""

STALL_SECONDS = 10.0
"""Seconds after which an unconfirmed send counts as a problem."""


class Subscription:
    """A queue or topic to read. With ack "client", to acknowledge a message covers all that came before it too."""

    def __init__(
        self,
        destination: str,
        *,
        ack: Literal["auto", "client", "client-individual"] = "client-individual",
        prefetch: int = 1000,
        headers: Headers | None = None,
    ) -> None:
        self.destination = destination
        self.headers = {"ack": ack, "activemq.prefetchSize": str(prefetch), **(headers or {})}


class Connection:
    """Sends to a broker and receives from it, for any thread. It connects in the background.

    A wrong login or certificate is raised by the next call. So is a broker that was never reached, unless `patient`.
    It logs each outage once, unless `quiet`.
    """

    def __init__(
        self,
        broker: Broker,
        subscriptions: Sequence[Subscription] = (),
        *,
        stop: threading.Event | None = None,
        patient: bool = True,
        quiet: bool = False,
        client_id: str | None = None,
    ) -> None:
        self._login = broker.user, broker.password()
        self._tls = broker.tls()
        self.health = Health(f"Not yet connected to the broker at {broker.url}.")
        self._broker = broker
        self._subscriptions = subscriptions
        self._stop = stop or threading.Event()
        self._patient = patient
        self._quiet = quiet
        self._client_id = client_id
        self._session: Session | None = None
        self._failure: BrokerError | None = None
        self._outage = Outage()
        self._promise = FROZEN_SECONDS if any(each.headers["ack"] != "auto" for each in subscriptions) else math.inf
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._deliveries: queue.SimpleQueue[Incoming] = queue.SimpleQueue()
        threading.Thread(target=self._stay_connected, name="broker", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def product(self) -> str:
        """The broker's own name, such as "RabbitMQ". It waits for a connection."""
        self.wait()
        return self._session.product if self._session else ACTIVEMQ

    @property
    def backlog(self) -> int:
        """How many messages have come and wait to be received."""
        return self._deliveries.qsize()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until it is connected and subscribed. Return False if time runs out, or raise `StoppedError`."""
        deadline = None if seconds is None else time.monotonic() + seconds
        with self._changed:
            while not self._session or self._session.ended.is_set():
                if self._failure:
                    raise self._failure
                if self._stopping:
                    raise StoppedError("Stopped while the broker was away.")
                if deadline is not None and time.monotonic() >= deadline:
                    return False
                self._changed.wait(POLL)
        return True

    def send(self, messages: Sequence[Outgoing]) -> None:
        """Return once the broker has them all, or raise `StoppedError`. After a lost session they may come twice."""
        while self.wait():
            if self._session and self._commit(self._session, messages, ()):
                return

    def receive(self, most: int, seconds: float) -> list[Incoming]:
        """Return what has come, as soon as anything has, or nothing after that time."""
        if self._failure:
            raise self._failure
        found: list[Incoming] = []
        with suppress(queue.Empty):
            found.append(self._deliveries.get(timeout=seconds))
            while len(found) < most:
                found.append(self._deliveries.get_nowait())
        return [delivery for delivery in found if not delivery.session.ended.is_set()]

    def ack(self, delivery: Incoming, *, sending: Sequence[Outgoing] = ()) -> bool:
        """Acknowledge and send, both or neither. Return False if the session is lost, so that it may come again."""
        session = delivery.session
        with suppress(StoppedError):
            if sending:
                return self._commit(session, sending, [delivery])
            session.ack(delivery, self._waiting())
            return not session.ended.is_set()
        return False

    def close(self) -> None:
        self._closed.set()
        if session := self._session:
            with suppress(BrokerError):
                session.log_out(within(5 * GRACE if self.health.ok else GRACE))
            session.end()

    @property
    def _stopping(self) -> bool:
        return self._stop.is_set() or self._closed.is_set()

    def _commit(self, session: Session, messages: Sequence[Outgoing], acks: Sequence[Incoming]) -> bool:
        try:
            session.commit(messages, acks, self._waiting())
        except ConnectionLostError:
            return False
        if not self.health.ok and not session.ended.is_set():
            self._note_recovery(session)
        return True

    def _waiting(self) -> Waiting:
        start = time.monotonic()

        def waiting() -> None:
            waited = time.monotonic() - start
            if waited > GRACE and self._stopping:
                raise StoppedError("Stopped before the broker answered.")
            if waited > STALL_SECONDS:
                self._note_problem(
                    f"The broker at {self._broker.url} takes no messages. Its disk or memory may be full."
                )

        return waiting

    def _stay_connected(self) -> None:
        start, pauses = time.monotonic(), doubling(POLL, LONGEST_PAUSE)
        while not self._stopping:
            errors: dict[Host, BrokerError] = {}
            for host in self._broker.hosts:
                try:
                    session = self._open(host)
                except StoppedError:
                    return
                except BrokerError as error:
                    errors[host] = error
                    continue
                if self._hold(session) > LONGEST_PAUSE:
                    pauses = doubling(POLL, LONGEST_PAUSE)
                errors = {host: session.error}
                break
            if self._stopping or self._give_up(errors, time.monotonic() - start):
                return
            self._closed.wait(next(pauses))

    def _open(self, host: Host) -> Session:
        session = Session(host, self._login, self._broker.vhost, self._tls, self._deliveries.put)
        try:
            session.log_in(self._client_id, self._promise)
            _check_product(session, self._broker)
            for subscription in self._subscriptions:
                session.subscribe(subscription.destination, subscription.headers, self._waiting())
        except BaseException:
            session.end()
            raise
        return session

    def _hold(self, session: Session) -> float:
        """Keep the session alive until it ends. Return how long that was."""
        start = time.monotonic()
        self._note_recovery(session)
        with self._changed:
            self._session = session
            self._changed.notify_all()
        if self._closed.is_set():
            self.close()
        session.keep_alive()
        if session.stalled:  # An annotator may hold Python's lock this long for every try.
            self._promise *= 2
        return time.monotonic() - start

    def _give_up(self, errors: dict[Host, BrokerError], elapsed: float) -> bool:
        refusals = [error for error in errors.values() if isinstance(error, BrokerRefusedError)]
        causes = "; ".join(f"{host} ({error})" for host, error in errors.items())
        if refusals and (not self._session or len(refusals) == len(errors)):
            self._failure = refusals[0]
        elif self._session or self._patient:
            self._note_problem(f"The broker is away: {causes}. Trying again until it is back.")
        elif elapsed > FIRST_CONNECT_SECONDS:
            self._failure = BrokerError(
                f"No broker answers at {causes}. Check the URL, or start a local one with `roadpulse broker`."
            )
        if self._failure:
            self.health = Health(str(self._failure))
        return self._failure is not None

    def _note_problem(self, problem: str) -> None:
        self.health = Health(problem)
        if not self._quiet:
            self._outage.note(problem)

    def _note_recovery(self, session: Session) -> None:
        self.health = Health()
        self._outage.end(f"The broker at {session.host} is back.")


def _check_product(session: Session, broker: Broker) -> None:
    """Refuse a broker that would confirm posts and then drop them."""
    if session.product not in (ACTIVEMQ, RABBITMQ):
        raise BrokerRefusedError(
            f"The broker at {session.host} is {session.product[:100]!r}, which may drop posts that it confirms. "
            "Use ActiveMQ Classic or RabbitMQ."
        )
    if session.product == RABBITMQ and broker.is_topic:
        raise BrokerRefusedError(
            f"RabbitMQ at {session.host} drops what is sent to {broker.destination} while no worker is connected. "
            'Set destination = "/queue/NAME" in [broker].'
        )
