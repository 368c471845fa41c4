"""What all windows share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ....transport.stream import Stream
from ..rows import Feed, Flow, Row, Sink
from ..state import Home


class Contents:
    """The events that a join can find in a window, filed under each key that one looks by. With no join, nothing."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.code = home.code
        self.indexes: dict[str, Callable[[Row], str]] = {}

    def index(self, key: Callable[[Row], str]) -> str:
        """A dictionary from each key to its events, oldest first."""
        self.indexes[index := self.home.slot("index", "{}")] = key
        return index

    def add(self, row: Row) -> None:
        for index, key_of in self.indexes.items():
            self.code.file(index, key_of(row), row.event, "deque")

    def remove(self, row: Row) -> None:
        for index, key_of in self.indexes.items():
            key = self.code.once(key_of(row), "key")
            self.code.write(f"""
                if len({index}[{key}]) == 1:
                    del {index}[{key}]
                else:
                    {index}[{key}].remove({row.event})
            """)

    def clear(self) -> None:
        for index in self.indexes:
            self.code.write(f"{index} = {{}}")


class Window(ABC):
    def __init__(self, home: Home, stream: Stream) -> None:
        self.home = home
        self.code = home.code
        self.stream = stream
        self.contents = Contents(home)

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("in order", windowed=True)

    @abstractmethod
    def write(self, feed: Feed, sink: Sink) -> None:
        """Writes what happens when events arrive, and the window's timers."""

    def stored(self, event: str) -> Row:
        return Row.of(self.code.once(event, "event"), self.stream)

    def enter(self, row: Row, sink: Sink) -> None:
        self.contents.add(row)
        sink.current(row)

    def leave(self, event: str, sink: Sink, time: str | None = "now") -> None:
        """With no time, the expired event keeps its own."""
        row = self.stored(event)
        self.contents.remove(row)
        sink.expired(row.at(time) if time else row)

    def in_order(self, events: str) -> str:
        """Python for the events that a join has found, in the order in which it takes them."""
        return events
