"""Resolves the names of streams, named windows and tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from ...transport.stream import Attribute, Stream
from ..errors import CompileError, suggest
from ..language.tree import Call, Input, Name, Output, T, rewrite
from .channels import Channel
from .rows import FlowTraits, StreamReader
from .scope import Context
from .state import AppState
from .tables import TableWriter


@dataclass
class StreamCatalog:
    state: AppState
    context: Context
    channels: dict[str, Channel] = field(default_factory=dict[str, Channel])

    def channel(self, name: str, at: int) -> Channel:
        if self.context.store(name):
            kind = "a table" if name in self.context.tables else "an aggregation"
            raise CompileError(at, f"{name} is {kind}, which has no events: join it to a stream")
        if name not in self.channels:
            near = suggest(name, [*self.channels, *self.context.tables, *self.context.aggregations])
            raise CompileError(at, f"there is no stream '{name}': none is defined, or made by an earlier query{near}")
        return self.channels[name]

    def expand_stars(self, root: T, inputs: Sequence[Input]) -> T:
        """Replace each `f(*)` by a call with all attributes: of its stream in a filter, and else of all `inputs`."""

        def expand(inputs: Sequence[Input], node: object) -> object:
            if not isinstance(node, Call) or not node.has_star:
                return node
            streams = ((self.context.store(one.name) or self.channel(one.name, one.at)).stream for one in inputs)
            names = (Name(node.at, name) for stream in streams for name, _ in stream.attributes)
            return Call(node.at, node.name, tuple(names))

        def expand_filters(node: object) -> object:
            return rewrite(node, partial(expand, [node])) if isinstance(node, Input) else node

        return rewrite(rewrite(root, expand_filters), partial(expand, inputs))

    def flow(self, channel: Channel) -> FlowTraits:
        return channel.flow

    def listen(self, source: Input, reader: StreamReader) -> None:
        self.channel(source.name, source.at).readers.append(reader)

    def new_channel(self, stream: Stream, at: int) -> Channel:
        if stream.name.startswith("#"):
            raise CompileError(at, f"{stream.name} is an inner stream, which can stand only in a partition")
        self.channels[stream.name] = Channel(self.state.code, stream)
        return self.channels[stream.name]

    def target(self, output: Output, attributes: tuple[Attribute, ...]) -> Channel | TableWriter:
        selected = Stream(output.target, attributes)
        if output.target in self.context.tables:
            table = self.context.tables[output.target]
            if output.action.endswith("insert"):
                check_fit(selected, table.stream, output.at)
            return TableWriter(self.context, table, output, selected)
        if output.action != "insert":
            raise CompileError(
                output.at, f"there is no table '{output.target}'{suggest(output.target, self.context.tables)}"
            )
        if output.target in self.context.aggregations:
            raise CompileError(output.at, f"{output.target} is an aggregation: insert into the stream that it reads")
        channel = self.channels.get(output.target) or self.new_channel(selected, output.at)
        check_fit(selected, channel.stream, output.at)
        channel.is_fed = True
        return channel


def check_fit(selected: Stream, defined: Stream, at: int) -> None:
    if selected.attributes != defined.attributes:
        raise CompileError(at, f"{defined.name} has {describe(defined)}, but this gives it {describe(selected)}")


def describe(stream: Stream) -> str:
    return f"({', '.join(f'{name} {kind}' for name, kind in stream.attributes)})"
