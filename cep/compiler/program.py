"""Compiles an app. All of it is planned first, since a stream's code depends on who reads it and who feeds it."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...transport.stream import Stream
from ..errors import Mistake
from ..functions import BUILT_IN
from ..functions.signature import registered
from ..language import tree
from ..language.parser import parse
from ..runtime.clock import NEVER, Clock
from .catalog import Catalog
from .channels import NamedWindow
from .code import Code
from .partitions import PartitionCatalog
from .queries import plan_query
from .scope import Context
from .state import Home
from .tables import TablePlan
from .triggers import write_trigger


@dataclass(frozen=True)
class Port:
    """A stream's names in the source: its `send` function and, if the app feeds it, the list of its new events."""

    stream: Stream
    send: str
    outbox: str | None


@dataclass(frozen=True)
class Program:
    """A module with `start(now)`, `handlers` and the ports' functions. It needs `constants` and the outboxes."""

    source: str
    constants: dict[str, Any]
    state: list[str]  # The globals that change.
    ports: dict[str, Port]


def compile_app(text: str, functions: Mapping[str, Callable[..., Any]]) -> Program:
    definitions, rules = parse(text)
    code = Code()
    home = Home(code, {})
    tables: dict[str, TablePlan] = {}
    known = BUILT_IN | {name: [registered(name, run)] for name, run in functions.items()}
    catalog = Catalog(home, Context(code, known, tables), tables)
    with home.on_start(reads_clock=False):
        define_all(catalog, definitions)
    partitions: list[PartitionCatalog] = []
    for rule in rules:
        if isinstance(rule, tree.Query):
            plan_query(catalog, rule)
        else:
            partitions.append(PartitionCatalog(catalog, rule))

    streams = {name: channel for name, channel in catalog.channels.items() if not isinstance(channel, NamedWindow)}
    for channel in streams.values():
        channel.outbox = code.name("outbox") if channel.is_fed else None
    ports = {name: Port(channel.stream, channel.write_send(), channel.outbox) for name, channel in streams.items()}
    for channel in (*catalog.channels.values(), *(inner for part in partitions for inner in part.inner_streams())):
        channel.write()
    while code.owed:
        code.owed.popleft()()
    for part in (*(partition.instances for partition in partitions), *tables.values()):
        part.write()
    handlers = ", ".join(f"{number}: {name}" for number, name in home.handlers.items())
    constants = code.constants | {"clock": Clock(), "deque": deque, "NEVER": NEVER}
    return Program(f"{code.source()}\n\nhandlers = {{{handlers}}}\n", constants, ["clock", *code.variables], ports)


def define_all(catalog: Catalog, definitions: list[tree.Definition]) -> None:
    seen: dict[str, tree.Definition] = {}
    for definition in definitions:
        name = definition.stream.name
        earlier = seen.setdefault(name, definition)
        kinds = {type(earlier), type(definition)}
        if earlier is definition:
            define(catalog, definition)
        elif earlier.stream != definition.stream or kinds not in REPEATABLE:
            raise Mistake(definition.at, f"{name} is already defined, in another way")
        if isinstance(definition, tree.TriggerDefinition):
            catalog.channels[name].is_fed = True
            write_trigger(catalog.home, definition, catalog.channels[name])


REPEATABLE = ({tree.StreamDefinition}, {tree.TableDefinition}, {tree.StreamDefinition, tree.TriggerDefinition})


def define(catalog: Catalog, definition: tree.Definition) -> None:
    name = definition.stream.name
    if isinstance(definition, tree.TableDefinition):
        catalog.tables[name] = TablePlan(catalog.home.code, definition)
    elif isinstance(definition, tree.WindowDefinition):
        catalog.channels[name] = NamedWindow(catalog.home, catalog.context, definition)
    else:
        catalog.new_channel(definition.stream, definition.at)
