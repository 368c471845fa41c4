"""Windows that leave their logic to a class in `runtime/windows.py`: the frequent keys, and the expression windows."""

from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial

from ....transport.stream import Stream
from ...errors import CompileError
from ...language.expressions import expression
from ...language.tokens import TokenCursor
from ...language.tree import Constant, Expression, Selection
from ...runtime import windows
from ..code import CodeWriter, load
from ..expressions import condition, evaluate
from ..rows import MANY, EventFeed, FlowTraits, Row, Value, WindowSink, key_of
from ..scope import Context, NamedEvent, Scope
from ..select.groups import Groups, aggregate_calls
from ..state import AppState, ListState
from .base import Window, WindowArguments


class DelegatedWindow(Window):
    can_index = False
    in_batches = False

    def __init__(self, state: AppState, arguments: WindowArguments, runtime: type, settings: str = "") -> None:
        super().__init__(state, arguments.stream)
        self.scope = arguments.scope
        self.window = state.slot("window", f"{state.code.use(runtime)}({settings})")
        self.events = f"{self.window}.events"

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("in order", self.in_batches, windowed=True)

    def passed(self, scope: Scope) -> list[str]:
        """Return Python for what the runtime's `take` needs, after the event and the time."""
        raise NotImplementedError

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        code, (steps, is_expired, event) = self.code, map(self.code.name, ("steps", "is_expired", "event"))
        with nullcontext() if self.in_batches else sink.together(feed.size, MANY), feed.rows() as row:
            scope = replace(self.scope, sources=(replace(self.scope.sources[0], row=row),), time=row.time)
            taken = f"{self.window}.take({row.event}, now, {', '.join(self.passed(scope))})"
            with (
                code.block(f"for {steps} in {taken}"),
                sink.together(MANY, MANY) if self.in_batches else nullcontext(),
                code.block(f"for {is_expired}, {event} in {steps}"),
            ):
                with code.block(f"if {is_expired}"):
                    sink.expired(self.stored(event).at("now"))
                with code.block("else"):
                    sink.current(self.stored(event))


class FrequentWindow(DelegatedWindow):
    """`frequent` and `lossyFrequent`. Their key is one attribute, or else all of them."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        if arguments.call.name == "frequent":
            super().__init__(state, arguments, windows.FrequentKeys, str(arguments.count()))
        else:
            support = share(arguments)
            error = share(arguments) if arguments.left else support / 10
            super().__init__(state, arguments, windows.LossyKeys, f"{support!r}, {error!r}")
        self.key = [arguments.attribute("string")] if arguments.left else range(len(self.stream.attributes))

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("any order", windowed=True)

    def passed(self, scope: Scope) -> list[str]:
        values = scope.sources[0].row.values
        key = key_of(self.code, [Value.at(values[at], self.stream.attributes[at].type) for at in self.key])
        return [key, str(self.is_aggregated)]


def share(arguments: WindowArguments) -> float:
    first = arguments.left[0] if arguments.left else None
    if not isinstance(first, Constant) or first.type != "double" or not 1e-12 < float(first.value) <= 1:
        raise arguments.unexpected("a share of more than 0 and at most 1, such as 0.1")
    return float(arguments.constant("double") or 0)


class ExpressionWindow(DelegatedWindow):
    """`expression` and `expressionBatch`. Since events may bring the condition, it is compiled apart from the app."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        context, text = arguments.scope.context, arguments.dynamic("a condition in quotes", "string")
        compile = lru_cache(64)(partial(compile_test, context, arguments.scope.sources[0].name, arguments.stream))
        if isinstance(text, Constant):
            try:
                compile(str(text.value))
            except CompileError as error:
                raise CompileError(text.at + 1 + error.at, error.cause) from None
        self.compile, self.text = state.code.constant(compile, "compile"), text
        self.includes: Expression | None = None
        if arguments.call.name == "expression":
            super().__init__(state, arguments, windows.SlidingExpression)
            return
        self.includes = arguments.dynamic("true or false", "bool") if arguments.left else Constant(0, False, "bool")
        streams = arguments.flag()
        super().__init__(state, arguments, windows.BatchingExpression, f"streams={streams}")
        self.in_batches = not streams

    def passed(self, scope: Scope) -> list[str]:
        includes = [evaluate(self.includes, scope).code] if self.includes else []
        return [evaluate(self.text, scope).code, self.compile, *includes]


def compile_test(context: Context, name: str, stream: Stream, text: str) -> windows.WindowTest:
    """Compile a condition on the event that comes or goes, the window's `first` and `last`, and its aggregates."""
    tokens = TokenCursor(text)
    test = expression(tokens)
    tokens.take("the end of the condition", "end")
    state = ListState(code := CodeWriter(), {})
    ends = (NamedEvent(end, stream, Row.of(end, stream), qualified=True) for end in ("first", "last"))
    sources = NamedEvent(name, stream, Row.of("event", stream)), *ends
    scope = Scope(replace(context, code=code, tables={}), sources, "event[0]")
    selection = Selection(0, having=test)
    reads_ends = any(scope.sources_of(call) - {0} for call in aggregate_calls(selection))
    groups = Groups(state, selection, scope, FlowTraits("any order" if reads_ends else "in order"))
    with code.function("holds(instance, now, is_expired, event, first, last)"):
        if groups.accumulators:
            with code.block("if is_expired"):
                groups.remove("None", scope)
            with code.block("else"):
                groups.add("None", scope)
        code.write(f"return {condition([test], replace(scope, aggregates=groups.result))}")
    with code.function("new_state()"):
        code.write(f"return {state.new_instance('None')}")
    module = load(code.source(), code.constants)
    return windows.WindowTest(module["new_state"], module["holds"])
