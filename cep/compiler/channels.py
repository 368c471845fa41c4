"""Streams and named windows: what carries events from the queries that make them to those that read them."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from ...transport.stream import Stream
from ..language.tree import WindowDefinition
from .code import Code
from .rows import Feed, Flow, Reader, Row
from .scope import Context, Scope
from .state import Home
from .windows import make_window


class Channel:
    """A stream. If no query inserts into it, its readers' code goes in the loop of `send`.

    Otherwise it goes in a function for one event and, if a query needs it, in one for events that travel together.
    """

    flow = Flow()

    def __init__(self, code: Code, stream: Stream) -> None:
        self.code = code
        self.stream = stream
        self.readers: list[Reader] = []
        self.is_fed = False  # A query or a trigger inserts into it.
        self.is_inner = stream.name.startswith("#")
        self.push = code.name("push")
        self.push_all: str | None = None
        self.parameters = "now, instance" if self.is_inner else "now"
        self.outbox: str | None = None  # The events that subscribers have yet to get.

    @property
    def is_passive(self) -> bool:
        return not self.readers

    def one(self, row: Row) -> None:
        if not self.is_passive:
            self.code.write(f"{self.push}({self.parameters}, {row.event})")
        elif self.outbox:
            self.code.write(f"{self.outbox}.append({row.event})")

    def many(self, events: str) -> None:
        if not self.push_all:
            self.push_all = self.code.name("push_all")
            self.code.owed.append(self.write_many)
        self.code.write(f"{self.push_all}({self.parameters}, {events})")

    def write(self) -> None:
        if self.is_fed and not self.is_passive:
            event = self.code.name("event")
            row = replace(Row.fresh(self.code, self.stream), time=self.code.name("time"), whole=event)
            with self.code.function(f"{self.push}({self.parameters}, {event})"):
                self.code.write(f"{self.outbox}.append({event})" if self.outbox else "")
                self.code.write(f"{row.time}, {', '.join(row.values)} = {event}")
                self.receive(Feed(self.code, self.stream, row))

    def write_many(self) -> None:
        with self.code.function(f"{self.push_all}({self.parameters}, events)"):
            self.code.write(f"{self.outbox}.extend(events)" if self.outbox else "")
            self.receive(Feed(self.code, self.stream, "events"))

    def receive(self, feed: Feed) -> None:
        self.serve(feed)

    def serve(self, feed: Feed) -> None:
        for reader in self.readers:
            reader.write(feed)

    def write_send(self) -> str:
        """Writes the function that takes events from outside, and gives its name."""
        code, name, row = self.code, self.code.name("send"), Row.fresh(self.code, self.stream)
        with code.function(f"{name}(events)"):
            code.write("now = clock.now")
            with code.block("try"), code.block(f"for time, {', '.join(row.values)} in events"):
                code.write("""
                    if time > now:
                        if time >= clock.due:
                            clock.run(time, handlers)
                        now = time
                """)
                if self.is_fed:
                    self.one(row)
                else:
                    self.serve(Feed(code, self.stream, row, punctual=True))
            with code.block("finally"):
                code.write("if now > clock.now:\n    clock.now = now")
        return name


class NamedWindow(Channel):
    """A window that queries share. It is the sink of its own window, and passes on what that gives."""

    def __init__(self, home: Home, context: Context, definition: WindowDefinition) -> None:
        super().__init__(home.code, definition.stream)
        self.shows_current = definition.events != "expired"
        self.shows_expired = definition.events != "current"
        self.window = make_window(home, definition.window, Scope.single(context, self.stream.name, self.stream))
        flow = self.window.flow(self.shows_expired)
        leaving = {"current": "never", "expired": "any order"}.get(definition.events, flow.leaving)
        self.flow = replace(flow, leaving=leaving, windowed=False)
        self.is_fed = True
        self.publish = self.code.name("publish")
        self.batch = ""

    @property
    def is_passive(self) -> bool:
        return False

    def write(self) -> None:
        super().write()
        with self.code.function(f"{self.publish}(now, events)"):
            self.serve(Feed(self.code, self.stream, "events", mixed=self.shows_expired))

    def receive(self, feed: Feed) -> None:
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
        """Readers learn of a batch's end only through its expired events."""
