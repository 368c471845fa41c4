"""Streams, named windows and triggers: they carry events to the queries that read them."""

from collections.abc import Collection, Generator
from contextlib import contextmanager
from dataclasses import replace

from ...transport.stream import Stream
from ..language.tree import TriggerDefinition, WindowDefinition
from .code import CodeWriter
from .rows import EventFeed, FlowTraits, Row, StreamReader
from .scope import Context, Scope
from .state import LATE, AppState
from .windows import make_window
from .windows.batch import next_cron_time


class Channel:
    """A stream. If no query inserts into it, its readers' code goes in the loop of `send`.

    Otherwise it goes in a function for one event and, if a query needs it, in one for events that travel together.
    """

    flow = FlowTraits()

    def __init__(self, code: CodeWriter, stream: Stream, outbox: str | None = None) -> None:
        self.code = code
        self.stream = stream
        self.readers: list[StreamReader] = []
        self.is_fed = False  # A query or a trigger inserts into it.
        self.is_inner = stream.name.startswith("#")
        self.push = code.name("push")
        self.push_all: str | None = None
        self.parameters = "now, instance" if self.is_inner else "now"
        self.outbox = outbox  # The events that subscribers have yet to get.

    @property
    def is_passive(self) -> bool:
        """Return whether nothing in the app reacts to the events, so that they need not travel together."""
        return not self.readers

    def one(self, row: Row) -> None:
        self.count("1")
        if not self.is_passive:
            self.code.write(f"{self.push}({self.parameters}, {row.event})")
        elif self.outbox:
            self.code.write(f"{self.outbox}.append({row.event})")

    def count(self, rows: str) -> None:
        if self.code.is_limited:
            self.code.spend(f"make({rows}, {self.code.constant(self.stream.name)})")

    def many(self, events: str) -> None:
        self.count(f"len({events})")
        if not self.push_all:
            self.push_all = self.code.name("push_all")
            self.code.deferred.append(self.write_many)
        self.code.write(f"{self.push_all}({self.parameters}, {events})")

    def write(self) -> None:
        if self.is_fed and not self.is_passive:
            event = self.code.name("event")
            row = replace(Row.fresh(self.code, self.stream), time=self.code.name("time"), whole=event)
            with self.code.function(f"{self.push}({self.parameters}, {event})"):
                self.code.write(f"{self.outbox}.append({event})" if self.outbox else "")
                self.code.write(f"{row.time}, {', '.join(row.values)} = {event}")
                self.receive(EventFeed(self.code, self.stream, row))

    def write_many(self) -> None:
        with self.code.function(f"{self.push_all}({self.parameters}, events)"):
            self.code.write(f"{self.outbox}.extend(events)" if self.outbox else "")
            self.receive(EventFeed(self.code, self.stream, "events"))

    def receive(self, feed: EventFeed) -> None:
        feed.give(self.readers)

    def write_send(self, outboxes: Collection[str], has_timers: bool) -> str:
        """Write the function that takes events from outside, and return its name. It tells if output may wait."""
        code, name, row = self.code, self.code.name("send"), Row.fresh(self.code, self.stream)
        with code.function(f"{name}(events)"):
            code.write("now = clock.now")
            with code.block(f"for time, {', '.join(row.values)} in events"):
                with code.when("time > now"):
                    code.write("if time >= clock.due:\n    clock.run(time, handlers)" if has_timers else "")
                    code.write("now = clock.now = time")
                code.spend("renew()")
                if self.is_fed:
                    self.one(row)
                else:
                    self.receive(EventFeed(code, self.stream, row, timers_fired=True))
            code.write(f"return {' or '.join(outboxes) if len(outboxes) < 5 else True}")
        return name


class NamedWindow(Channel):
    """A window that queries share. It is the sink of its own window, and passes on what that gives."""

    def __init__(self, state: AppState, context: Context, definition: WindowDefinition) -> None:
        super().__init__(state.code, definition.stream)
        self.shows_current = definition.events != "expired"
        self.shows_expired = definition.events != "current"
        self.window = make_window(state, definition.window, Scope.single(context, self.stream.name, self.stream))
        self.window.is_named = True
        flow = self.window.flow(self.shows_expired)
        expiry = {"current": "never", "expired": "any order"}.get(definition.events, flow.expiry)
        self.flow = replace(flow, expiry=expiry, windowed=False)
        self.is_fed = True
        self.publish = self.code.name("publish")
        self.batch = ""

    @property
    def is_passive(self) -> bool:
        return False

    def write(self) -> None:
        super().write()
        with self.code.function(f"{self.publish}(now, events)"):
            EventFeed(self.code, self.stream, "events", mixed=self.shows_expired).give(self.readers)

    def receive(self, feed: EventFeed) -> None:
        self.window.write(feed, self)

    @contextmanager
    def together(self, current: int, expired: int) -> Generator[None]:
        self.batch = batch = self.code.let("[]", "batch")
        yield
        with self.code.when(batch):
            self.code.write(f"{self.publish}(now, {batch})")

    def current(self, row: Row) -> None:
        if self.shows_current and self.readers:
            self.code.write(
                f"{self.batch}.append({replace(row, expired='False' if self.shows_expired else None).item})"
            )

    def expired(self, row: Row) -> None:
        if self.shows_expired and self.readers:
            self.code.write(f"{self.batch}.append({replace(row, expired='True').item})")

    def reset(self) -> None:
        """Do nothing: readers learn of a batch's end only through its expired events."""


def write_trigger(state: AppState, context: Context, definition: TriggerDefinition, channel: Channel) -> None:
    channel.is_fed = True
    when, timer = definition.when, state.timer(LATE)  # Like any event, it comes after what else is due at its time.
    if isinstance(when, int):
        following = f"now + {when}"
    else:
        following = None if when.strip().lower() == "start" else next_cron_time(context, when, definition.at)
    with state.on_start(reads_clock=True):
        timer.set(following or "now")
    with timer.handler():
        if following:
            timer.set(following)
        channel.many("[(now, now)]")
