"""Resolves the names of streams, named windows and tables."""

from dataclasses import dataclass, field

from ...transport.stream import Attribute, Stream
from ..errors import CompileError, suggest
from ..language.tree import Input, Output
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
        if name in self.context.tables:
            raise CompileError(at, f"{name} is a table, which has no events: join it to a stream")
        if name not in self.channels:
            near = suggest(name, [*self.channels, *self.context.tables])
            raise CompileError(at, f"there is no stream '{name}': none is defined, or made by an earlier query{near}")
        return self.channels[name]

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
        channel = self.channels.get(output.target) or self.new_channel(selected, output.at)
        check_fit(selected, channel.stream, output.at)
        channel.is_fed = True
        return channel


def check_fit(selected: Stream, defined: Stream, at: int) -> None:
    if selected.attributes != defined.attributes:
        raise CompileError(at, f"{defined.name} has {describe(defined)}, but this gives it {describe(selected)}")


def describe(stream: Stream) -> str:
    return f"({', '.join(f'{name} {kind}' for name, kind in stream.attributes)})"
