"""Partitions. Each key has an instance: a list of the key and of all that its queries keep.

An instance that looks like a new one is dropped, since making it again changes nothing.
"""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

from ...transport.stream import Stream
from ..language.tree import Input, Partition
from ..runtime.values import runs
from .catalog import StreamCatalog
from .channels import Channel
from .code import tuple_of
from .expressions import condition, evaluate
from .rows import EventFeed, FlowTraits, Row, StreamReader, Value, as_text, key_of
from .scope import Scope
from .state import AppState, ListState

FIRST_SWEEP = 256
"""Idle keys are looked for when there are this many, and then whenever their number has doubled."""


class PartitionState(ListState):
    def __init__(self, top: AppState, purge: tuple[int, int] | None) -> None:
        super().__init__(top.code, top.handlers)
        self.top = top
        self.purge = purge
        self.pruning: list[str] = []
        self.has_start = False
        self.keeps_keys = False  # When a key was first seen matters, so its instance is never idle.
        self.by_key, self.blank = top.slot("instances", "{}"), top.slot("blank", "None")
        self.sweep_at = top.slot("sweep_at", str(FIRST_SWEEP))
        self.start, self.create = self.code.name("start"), self.code.name("create")
        self.last_seen = self.slot("last_seen", "None") if purge else None

    def on_start(self, reads_clock: bool) -> AbstractContextManager[None]:
        self.has_start = True
        self.keeps_keys |= reads_clock
        return self.code.function(f"{self.start}(now, instance)")

    def on_prune(self, call: str) -> None:
        self.pruning.append(call)

    @contextmanager
    def around_timer(self) -> Generator[None]:
        if self.purge:
            self.code.write(f"if {self.by_key}.get(instance[0]) is not instance:\n    return")
        yield
        if not self.keeps_keys:
            with self.code.when(f"instance[1:] == {self.blank}", f"{self.by_key}.get(instance[0]) is instance"):
                self.code.write(f"del {self.by_key}[instance[0]]")

    def enter(self, key: str) -> None:
        self.code.write(f"instance = {self.by_key}.get({key}) or {self.create}(now, {key})")
        if self.last_seen:
            self.code.write(f"{self.last_seen} = now")

    def write(self) -> None:
        code, new = self.code, self.new_instance("key")
        start = f"{self.start}(now, instance)" if self.has_start else ""
        with code.function(f"{self.create}(now, key)"):
            code.write(f"instance = {self.by_key}[key] = {new}\n{start}")
            if self.purge:
                self.write_purge(*self.purge)
            elif not self.keeps_keys:
                self.write_sweep(new, start)
            code.write("return instance")

    def write_sweep(self, new: str, start: str) -> None:
        """Write code that drops idle keys. A timer runs it, since then no query is at work on an instance."""
        code, timer = self.code, self.top.timer()
        with self.top.on_start(reads_clock=False):
            code.write(f"key = None\ninstance = {new}\n{start}")
            code.write("\n".join([*self.pruning, f"{self.blank} = instance[1:]"]))
        with code.when(f"len({self.by_key}) >= {self.sweep_at}"):
            code.write(f"{self.sweep_at} = NEVER")
            timer.set("now")
        with timer.handler():
            with code.block(f"for instance in {self.by_key}.values()"):
                code.write("\n".join(self.pruning))
            self.keep(f"instance[1:] != {self.blank}")
            code.write(f"{self.sweep_at} = {FIRST_SWEEP} + 2 * len({self.by_key})")

    def write_purge(self, interval: int, idle: int) -> None:
        timer = self.top.timer()
        with self.code.when(f"len({self.by_key}) == 1"):
            timer.set(f"now + {interval}")
        with timer.handler():
            self.keep(f"{self.last_seen} + {idle} >= now")
            with self.code.when(self.by_key):
                timer.set(f"now + {interval}")

    def keep(self, test: str) -> None:
        self.code.write(f"{self.by_key} = {{key: instance for key, instance in {self.by_key}.items() if {test}}}")


class PartitionCatalog(StreamCatalog):
    """Adds the inner streams, and stands between the outer ones and the partition's queries."""

    def __init__(self, outer: StreamCatalog, partition: Partition) -> None:
        self.instances = PartitionState(outer.state, partition.purge)
        super().__init__(self.instances, outer.context, dict(outer.channels))
        self.outer = outer
        self.keys = {key.stream: key for key in partition.keys}
        self.readers: dict[str, list[StreamReader]] = {}
        streams = [outer.channel(key.stream, key.at).stream for key in partition.keys]
        types = {choice.type for stream in streams for choice in self.choices(stream, Row.of("event", stream))}
        self.keys_are_text = len(types) > 1  # As in Siddhi, 1 and '1' are then the same key.

    def new_channel(self, stream: Stream, at: int) -> Channel:
        is_inner = stream.name.startswith("#")
        self.channels[stream.name] = (
            Channel(self.state.code, stream) if is_inner else self.outer.new_channel(stream, at)
        )
        return self.channels[stream.name]

    def flow(self, channel: Channel) -> FlowTraits:
        """Allow for any order of expiry: a young instance may see an event expire that it never saw come."""
        return channel.flow if channel.flow.expiry == "never" else replace(channel.flow, expiry="any order")

    def listen(self, source: Input, reader: StreamReader) -> None:
        if source.name.startswith("#"):
            super().listen(source, reader)
            return
        if source.name not in self.readers:
            is_keyed = source.name in self.keys
            self.instances.keeps_keys |= not is_keyed
            readers = self.readers[source.name] = []
            self.outer.listen(source, StreamReader(partial(self.route if is_keyed else self.broadcast, readers)))
        self.readers[source.name].append(reader)

    def choices(self, stream: Stream, row: Row) -> list[Value]:
        """Return the keys that an event goes to, unless they are null."""
        code, scope = self.state.code, Scope.single(self.context, stream.name, stream, row)
        by = self.keys[stream.name].by
        if isinstance(by, tuple):
            return [Value(code.constant(label), "string", (condition([test], scope),)) for test, label in by]
        return [evaluate(by, scope)]

    @contextmanager
    def each_key(self, readers: list[StreamReader], stream: Stream, row: Row) -> Generator[str]:
        code = self.state.code
        choices = [
            key_of(code, [as_text(code, one) if self.keys_are_text else one]) for one in self.choices(stream, row)
        ]
        interests = [reader.interest(row) for reader in readers]
        sees_all = "True" in interests or self.instances.keeps_keys or self.instances.purge
        with code.when("True" if sees_all else " or ".join(interests)):
            if len(choices) == 1:
                key = code.once(choices[0], "key")
                with code.when(f"{key} is not None"):
                    yield key
            else:
                key = code.name("key")
                with code.block(f"for {key} in {tuple_of(choices)}"), code.when(f"{key} is not None"):
                    yield key

    def route(self, readers: list[StreamReader], feed: EventFeed) -> None:
        code = self.state.code
        if isinstance(feed.arrival, Row):
            with self.each_key(readers, feed.stream, feed.arrival) as key:
                self.instances.enter(key)
                feed.give(readers)
            return
        keyed, events = code.let("[]", "keyed"), code.name("events")
        with feed.rows() as row, self.each_key(readers, feed.stream, row) as key:
            code.write(f"{keyed}.append(({key}, {row.item}))")
        with code.block(f"for {(key := code.name('key'))}, {events} in {code.use(runs)}({keyed})"):
            self.instances.enter(key)
            replace(feed, arrival=events).give(readers)

    def broadcast(self, readers: list[StreamReader], feed: EventFeed) -> None:
        """Give the events of a stream that has no key to every instance."""
        with self.state.code.block(
            f"for instance in {self.state.code.searched(f'[*{self.instances.by_key}.values()]')}"
        ):
            feed.give(readers)
