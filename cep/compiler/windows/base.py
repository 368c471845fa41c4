"""What all windows share: how their arguments are read, and how a join finds their events."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ....transport.stream import Stream, Type
from ...errors import CompileError
from ...language.tree import Call, Constant, Expression, Name
from ..expressions import evaluate
from ..rows import EventFeed, FlowTraits, Row, WindowSink
from ..scope import Scope
from ..state import AppState


class WindowArguments:
    """Reads a window's arguments, from left to right."""

    def __init__(self, call: Call, usage: str, scope: Scope) -> None:
        self.call = call
        self.usage = usage
        self.scope = scope
        self.stream = scope.sources[0].stream
        self.left = list(call.operands)

    def unexpected(self, wanted: str) -> CompileError:
        at = self.left[0].at if self.left else self.call.at
        return CompileError(at, f"expected {wanted}: this window is written {self.call.name}({self.usage})")

    def constant(self, *types: Type) -> str | int | float | None:
        """Take the next argument, if it is a constant of one of these types."""
        if self.left and isinstance(first := self.left[0], Constant) and first.type in types:
            del self.left[0]
            return first.value
        return None

    def whole(self, wanted: str, least: int, *types: Type) -> int:
        first = self.left[0] if self.left else None
        if not isinstance(first, Constant) or first.type not in types or int(first.value) < least:
            raise self.unexpected(wanted)
        del self.left[0]
        return int(first.value)

    def span(self, least: int = 0) -> int:
        span = self.whole(f"a time {'of more than 0' if least else 'such as 5 min'}", least, "int", "long")
        self.scope.context.lookback.note(span)
        return span

    def count(self) -> int:
        return self.whole("a number of events", 0, "int")

    def dynamic(self, wanted: str, kind: Type) -> Expression:
        """Take the next argument, which may be worked out from each event."""
        if not self.left or evaluate(self.left[0], self.scope).type != kind:
            raise self.unexpected(wanted)
        return self.left.pop(0)

    def flag(self) -> bool:
        return bool(self.constant("bool"))

    def sees_attribute(self) -> bool:
        return bool(self.left) and isinstance(self.left[0], Name)

    def attribute(self, *types: Type) -> int:
        """Take the attribute that is named next, and return its position."""
        position = self.scope.find(self.left[0])[1] if self.left and isinstance(self.left[0], Name) else None
        if position is None or self.stream.attributes[position].type not in types:
            raise self.unexpected(f"an attribute of type {' or '.join(types)}")
        del self.left[0]
        return position


class JoinIndexes:
    """A window's events, indexed by each key that a join looks for. With no join, it writes nothing."""

    def __init__(self, state: AppState) -> None:
        self.state = state
        self.code = state.code
        self.indexes: dict[str, Callable[[Row], str]] = {}

    def index(self, key: Callable[[Row], str]) -> str:
        """Add a dictionary from each key to its events, oldest first, and return its name."""
        self.indexes[index := self.state.slot("index", "{}")] = key
        return index

    def add(self, row: Row) -> None:
        """Index an event. A key's events are in a list while they are few, since a deque is slow to make."""
        for index, key_of in self.indexes.items():
            key = self.code.once(key_of(row), "key")
            self.code.append_under(
                index, key, row.event, f"if len({index}[{key}]) == 32: {index}[{key}] = deque({index}[{key}])"
            )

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
    events = "()"  # Python for all that a join or an on-demand query can find in it.
    can_index = True  # Otherwise a join looks through all of its `events`.

    def __init__(self, state: AppState, stream: Stream) -> None:
        self.state = state
        self.code = state.code
        self.stream = stream
        self.contents = JoinIndexes(state)
        self.is_named = False
        self.is_aggregated = False

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("in order", windowed=True)

    @abstractmethod
    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        """Write what happens when events arrive, and the window's timers."""

    def stored(self, event: str) -> Row:
        return Row.of(self.code.once(event, "event"), self.stream)

    def enter(self, row: Row, sink: WindowSink) -> None:
        self.contents.add(row)
        sink.current(row)

    def leave(self, event: str, sink: WindowSink, time: str | None = "now") -> None:
        """Expire an event. With no time, it keeps its own."""
        row = self.stored(event)
        self.contents.remove(row)
        sink.expired(row.at(time) if time else row)

    def in_order(self, events: str) -> str:
        """Return Python for the events that a join has found, in the order in which it takes them."""
        return events
