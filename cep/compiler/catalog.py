"""The streams, named windows and tables that a query can name."""

from dataclasses import dataclass, field

from ...transport.stream import Attribute, Stream
from ..errors import Mistake, suggest
from ..language.tree import Input, Output
from .channels import Channel
from .rows import Flow, Reader
from .scope import Context
from .selector import Target
from .state import Home
from .tables import TableChange, TablePlan


@dataclass
class Catalog:
    home: Home
    context: Context
    tables: dict[str, TablePlan]
    channels: dict[str, Channel] = field(default_factory=dict[str, Channel])

    def channel(self, name: str, at: int) -> Channel:
        if name in self.tables:
            raise Mistake(at, f"{name} is a table, which has no events: join it to a stream")
        if name not in self.channels:
            near = suggest(name, [*self.channels, *self.tables])
            raise Mistake(at, f"there is no stream '{name}': none is defined, or made by an earlier query{near}")
        return self.channels[name]

    def flow(self, channel: Channel) -> Flow:
        return channel.flow

    def listen(self, source: Input, reader: Reader) -> None:
        self.channel(source.name, source.at).readers.append(reader)

    def new_channel(self, stream: Stream, at: int) -> Channel:
        if stream.name.startswith("#"):
            raise Mistake(at, f"{stream.name} is an inner stream, which can stand only in a partition")
        self.channels[stream.name] = Channel(self.home.code, stream)
        return self.channels[stream.name]

    def target(self, output: Output, attributes: tuple[Attribute, ...]) -> Target:
        selected = Stream(output.target, attributes)
        if output.target in self.tables:
            table = self.tables[output.target]
            if output.action.endswith("insert"):
                check_fit(selected, table.stream, output.at)
            return TableChange(self.context, table, output, selected)
        if output.action != "insert":
            raise Mistake(output.at, f"there is no table '{output.target}'{suggest(output.target, self.tables)}")
        channel = self.channels.get(output.target) or self.new_channel(selected, output.at)
        check_fit(selected, channel.stream, output.at)
        channel.is_fed = True
        return channel


def check_fit(selected: Stream, defined: Stream, at: int) -> None:
    if selected.attributes != defined.attributes:
        raise Mistake(at, f"{defined.name} has {describe(defined)}, but this gives it {describe(selected)}")


def describe(stream: Stream) -> str:
    return f"({', '.join(f'{name} {kind}' for name, kind in stream.attributes)})"
