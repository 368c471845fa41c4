"""A running SiddhiQL app."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import accumulate, islice
from operator import index
from typing import Any

from ..transport.stream import Attribute, Event, Stream
from . import snapshot
from .compiler.code import load
from .compiler.program import compile_app
from .compiler.queries.on_demand import compile_query
from .errors import CompileError, EventError, located, suggest, unknown_stream
from .events import check_all
from .runtime.budget import Budget, Limits
from .runtime.clock import NEVER, EventClock
from .subscriptions import StreamSubscription, outbox

ENDLESS = "The app's queries feed each other without end. Give the loop a filter that ends it."


class QueryResult(list[tuple[Any, ...]]):
    """The rows of an on-demand query."""

    columns: tuple[Attribute, ...] = ()


class App:
    """Compiles an app's text, and runs it on event time. It has no threads and no locks, and never reads a clock.

    With no `start_time`, the app starts at the time of the first `send` or `advance`. `functions` are Python
    functions that expressions may call, by name; their annotations give their types.
    """

    def __init__(
        self,
        text: str,
        start_time: int | None = None,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._globals: dict[str, Any] = {}
        with located(text):
            program = compile_app(text, functions or {}, is_limited=limits is not None)
            self._globals = load(program.source, program.constants)
        self.streams: Mapping[str, Stream] = program.streams
        self.inputs: Mapping[str, Stream] = {n: one for n, one in self.streams.items() if n not in program.outboxes}
        self.source = program.source
        """The Python that the app was compiled to."""
        self.lookback = program.lookback
        """How far back the app looks, in milliseconds: the spans along its longest chain of queries, added up."""

        self._text = text
        self._start_time = start_time
        self._state = program.state
        self._clock: EventClock = self._globals["clock"]
        self._senders: dict[str, Callable[[list[Event]], object]] = dict(
            zip(self.streams, self._globals["senders"], strict=True)
        )
        self._outbox_names = program.outboxes
        self._subscriptions: list[StreamSubscription] = []
        self._compile_query = lru_cache(64)(partial(compile_query, program.catalog))
        self._budget = Budget(limits or Limits(), partial(held_bytes, self._globals, self._state, self._subscriptions))
        self._globals["budget"] = self._budget
        self._has_started = False
        self._connect()

    def __del__(self) -> None:
        """Free the state now. Compiled functions and their globals are a cycle, which would wait for the collector."""
        self._globals.clear()

    @property
    def clock(self) -> int | None:
        """Return the latest time that the app has seen, if any."""
        return self._clock.now if self._has_started else self._start_time

    def subscribe(self, stream: str, subscriber: Callable[[list[Event]], object]) -> None:
        """Call `subscriber` with a list of the stream's new events as each `send` or `advance` ends."""
        if stream not in self.streams:
            raise unknown_stream(stream, self.streams)
        self._subscriptions.append(StreamSubscription([stream], subscriber))
        self._connect()

    def subscribe_merged(self, streams: Iterable[str], subscriber: Callable[[list[tuple[str, Event]]], object]) -> None:
        """Subscribe to several streams that the app makes, as (stream, event) in the order they were made."""
        streams = list(streams)
        for stream in streams:
            if stream not in self._outbox_names:
                raise EventError(f"The app makes no stream '{stream}'{suggest(stream, self._outbox_names)}")
        self._subscriptions.append(StreamSubscription(streams, subscriber, is_merged=True))
        self._connect()

    def send(self, stream: str, events: Iterable[Event]) -> None:
        """Process events. Each moves the clock to its time, or is taken at the clock's time if it is older."""
        if not isinstance(events, list):
            events = list(events)
        try:
            send = self._direct_senders[stream]
        except KeyError:
            send = partial(self._send_with_care, stream)
        try:
            if not send(events):
                return
        except RecursionError as error:
            raise EventError(ENDLESS) from error
        except Exception:
            if stream in self.streams:
                check_all(events, self.streams[stream])
            raise
        self._deliver()

    def advance(self, time: int) -> None:
        """Move the clock forward, and fire each timer on the way at its own time."""
        try:
            if not self._has_started:
                self._start(time)
            self._run(max(time, self._clock.now))
        except RecursionError as error:
            raise EventError(ENDLESS) from error
        self._deliver()

    def query(self, text: str, *, read_only: bool = False, limits: Limits | None = None) -> QueryResult:
        """Run an on-demand query, and return its rows. One that changes a table gives none."""
        rows: list[Event] = []
        with located(text):
            query = self._compile_query(text)
            if read_only and query.changes_table:
                raise CompileError(0, "only a query that reads, and so starts with 'from', can be run here")
            given = {"rows": rows, "budget": Budget(limits or Limits())}
            module = load(query.source, self._globals | query.constants | given)
        try:
            module["run"](self.clock or 0)
        finally:
            module.clear()
        result = QueryResult(row[1:] for row in rows)
        result.columns = query.columns
        return result

    def snapshot(self) -> bytes:
        """Return all of the app's state, for `restore`."""
        state = {name: self._globals[name] for name in self._state} | {"start_time": self._start_time}
        return snapshot.save(snapshot.fingerprint(self._text, self.source), state)

    def restore(self, data: bytes) -> None:
        """Carry on from a snapshot, or raise `SnapshotError` and change nothing."""
        state = snapshot.load(snapshot.fingerprint(self._text, self.source), data)
        self._globals.update({name: state[name] for name in self._state})
        self._clock, self._start_time = state["clock"], state["start_time"]
        self._has_started = self._clock.now != -NEVER
        self._budget.until_measured = 0
        self._connect()

    def _start(self, first_time: int) -> None:
        time = index(first_time if self._start_time is None else self._start_time)
        self._has_started = True
        self._connect()
        self._clock.now = time
        self._globals["start"](time)
        self._run(time)

    def _run(self, time: int) -> None:
        if time >= self._clock.due:
            self._clock.run(time, self._globals["handlers"])
        self._clock.now = time

    def _send_with_care(self, stream: str, events: list[Event]) -> bool:
        """Send the app's first events, or those of an input that has subscribers. Return whether there were any."""
        if stream not in self._senders:
            raise unknown_stream(stream, self.streams)
        if events and not self._has_started:
            self._start(events[0][0])
        before = self._clock.now
        self._senders[stream](events)
        if stream in self.inputs:
            times = islice(accumulate((event[0] for event in events), max, initial=before), 1, None)
            outbox(stream, self._subscriptions).extend((t, *event[1:]) for t, event in zip(times, events, strict=True))
        return bool(events)

    def _connect(self) -> None:
        """Give each stream its outbox, and note which streams' compiled code needs nothing around it."""
        for stream, name in self._outbox_names.items():
            self._globals[name] = outbox(stream, self._subscriptions)
        watched = self.inputs.keys() & {stream for one in self._subscriptions for stream in one.streams}
        direct = self._senders.keys() - watched if self._has_started else ()
        self._direct_senders = {stream: self._senders[stream] for stream in direct}

    def _deliver(self) -> None:
        for subscription in self._subscriptions:
            if waiting := subscription.events:
                events, subscriber = waiting.copy(), subscription.subscriber
                waiting.clear()
                subscriber(events)


def held_bytes(module: dict[str, Any], state: list[str], subscriptions: list[StreamSubscription]) -> int:
    return snapshot.size_of([[module[name] for name in state], [one.events for one in subscriptions]])
