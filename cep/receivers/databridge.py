"""What the Thrift receiver answers to each Databridge call. It has no sockets."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from ...model.errors import MalformedError, RoadpulseError, UnavailableError, UnknownStreamError
from ...transport import databridge
from ...transport.access import Login
from ...transport.events import find_stream
from ...transport.stream import Event, EventSink, Stream
from ...transport.thrift import CALL, INTERNAL_ERROR, PROTOCOL_ERROR, REPLY, UNKNOWN_METHOD, Fields, ThriftMessage
from . import Refusals

log = logging.getLogger(__name__)

T = TypeVar("T")

SESSION_SECONDS = 30 * 60
MAX_SESSIONS = 1000


class ThriftSessions:
    """Who is logged in. A session ends when it has been idle too long, or is the idlest of too many."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._last_used: dict[str, float] = {}
        self._lock = threading.Lock()

    def open(self) -> str:
        session = secrets.token_hex(16)
        with self._lock:
            self._last_used[session] = self._clock()
            if len(self._last_used) > MAX_SESSIONS:
                del self._last_used[next(iter(self._last_used))]
        return session

    def use(self, session: str) -> bool:
        with self._lock:
            now, last = self._clock(), self._last_used.pop(session, None)
            if last is None or now - last > SESSION_SECONDS:
                return False
            self._last_used[session] = now
            return True

    def close(self, session: str) -> None:
        with self._lock:
            self._last_used.pop(session, None)


class Databridge:
    """Answers calls, and hands the events that they bring to `sink`."""

    def __init__(self, sink: EventSink, login: Login | None, refusals: Refusals) -> None:
        self.refusals = refusals
        self._sink = sink
        self._login = login
        self._sessions = ThriftSessions()
        self._stored_runs: dict[int, int] = {}  # Of the latest bundles that were stored in part, by their hashes.

    def answer(self, call: ThriftMessage, *, secure: bool) -> ThriftMessage:
        known = call.name in databridge.SESSION_EXPIRED or (secure and call.name in ("connect", "disconnect"))
        if not known or call.kind != CALL:
            reason = f"This port has no call {call.name!r}. Log in over TLS, at the data port plus 100."
            self.refusals.note("Thrift", reason)
            return call.failure(UNKNOWN_METHOD, reason)
        try:
            return ThriftMessage(call.name, REPLY, call.seq, self._result(call.name, call.fields))
        except UnavailableError as error:
            return call.failure(INTERNAL_ERROR, str(error))
        except MalformedError as error:
            self.refusals.note("Thrift", error)
            return call.failure(PROTOCOL_ERROR, str(error))
        except Exception:
            log.exception("A call to the Thrift receiver failed.")
            return call.failure(INTERNAL_ERROR, "The receiver failed. Its log says why.")

    def _result(self, name: str, arguments: Fields) -> Fields:
        """Make a call. Field 0 of the result is what it returns, and any other an exception of databridge.thrift."""
        if name == "publish":
            arguments = _argument(arguments, 1, dict[int, Any])
        first = _argument(arguments, 1, str)
        if name == "connect":
            return self._connect(first, _argument(arguments, 2, str))
        if name == "disconnect":
            self._sessions.close(first)
            return {}
        if not self._sessions.use(first):
            return _thrown(databridge.SESSION_EXPIRED[name], "The session has ended, or never began. Connect again.")
        match name:
            case "publish":
                return self._publish(arguments)
            case "defineStream":
                return self._define(_argument(arguments, 2, str))
            case "findStreamId":
                return self._find(_argument(arguments, 2, str), _argument(arguments, 3, str))
            case _:
                return {0: False}  # Only the rules can delete a stream.

    def _connect(self, user: str, password: str) -> Fields:
        if self._login and not self._login.matches(user, password):
            return self._refuse(1, "Wrong user name or password.")
        return {0: self._sessions.open()}

    def _publish(self, bundle: Fields) -> Fields:
        try:
            self._store(databridge.decode_bundle(self._sink.streams, bundle), databridge.key_of(bundle))
        except UnavailableError:
            raise
        except RoadpulseError as error:
            return self._refuse(1, error)  # WSO2's client would send the bundle again after any other exception.
        return {}

    def _store(self, runs: list[tuple[Stream, list[Event]]], key: str | None) -> None:
        """Store each run of one stream's events. If the sink fails midway, the bundle goes on from there next time."""
        bundle = hash(tuple((stream.name, *events) for stream, events in runs)) if len(runs) > 1 else 0
        for number in range(self._stored_runs.pop(bundle, 0), len(runs)):
            stream, events = runs[number]
            try:
                self._sink.accept(stream.name, events, key=f"{key}/{number}" if key and number else key)
            except UnavailableError:
                self._stored_runs = dict([*self._stored_runs.copy().items(), (bundle, number)][-MAX_SESSIONS:])
                raise

    def _refuse(self, field: int, reason: object) -> Fields:
        self.refusals.note("Thrift", reason)
        return _thrown(field, reason)

    def _define(self, text: str) -> Fields:
        try:
            theirs = databridge.decode_definition(text)
            ours = databridge.encode_definition(find_stream(self._sink.streams, theirs.name))
        except MalformedError as error:
            return self._refuse(3 if isinstance(error, UnknownStreamError) else 2, error)
        if theirs.layout != databridge.decode_definition(ours).layout:
            return self._refuse(1, f"The rules define this stream differently: {ours}")
        return {0: theirs.id}

    def _find(self, name: str, version: str) -> Fields:
        try:
            find_stream(self._sink.streams, name)
        except UnknownStreamError as error:
            return _thrown(1, error)
        return {0: databridge.StreamDefinition(name, version).id}


def _thrown(field: int, reason: object) -> Fields:
    return {field: {1: str(reason)}}


def _argument(arguments: Fields, number: int, kind: type[T]) -> T:
    """Return an argument of a call. Thrift leaves out one that is null, which stands here as empty."""
    empty = kind()
    value = arguments.get(number, empty)
    if not isinstance(value, type(empty)):
        raise MalformedError(f"Argument {number} has the wrong type.")
    return value
