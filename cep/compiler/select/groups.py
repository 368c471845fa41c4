"""A query's groups: finds an event's group, keeps its aggregates, and frees it when it is empty."""

from collections.abc import Generator
from contextlib import contextmanager

from ...errors import CompileError
from ...functions.signature import accepts, usage
from ...language.tree import Call, Column, Constant, Expression, Name, Selection, walk
from ..calls import is_stable, wrong_arguments
from ..expressions import evaluate
from ..rows import FlowTraits, Value, key_of
from ..scope import Scope
from ..state import AppState
from .aggregates import AGGREGATES, Accumulator, GroupLayout


def aggregate_calls(selection: Selection) -> list[Call]:
    expressions = [*(column.expression for column in selection.columns), selection.having]
    nodes = (node for expression in expressions if expression for node in walk(expression))
    return [node for node in nodes if isinstance(node, Call) and node.name in AGGREGATES]


class Groups:
    def __init__(self, state: AppState, selection: Selection, scope: Scope, flow: FlowTraits, store: str = "") -> None:
        """Plan the aggregates. The groups are kept in the dictionary `store`, or else in new state."""
        self.code = state.code
        self.by = selection.group_by
        self.is_keyed = bool(self.by or store)
        self.layout = GroupLayout(state, self.code.name("group"), self.code.name("size"))
        calls = aggregate_calls(selection)
        self.expiry, self.kept = flow.expiry, flow.kept
        if flow.expiry != "never" and not all(call in flow.kept or is_stable(call, scope) for call in calls):
            self.expiry = "any order"  # What leaves may not be what came.
        self.accumulators = {call: self.plan(call, scope) for call in calls}
        self.store = store or (state.slot("groups", "{}" if self.by else "None") if calls else "")
        self.key(scope)

    def plan(self, call: Call, scope: Scope) -> Accumulator:
        make, parameters = AGGREGATES[call.name]
        values = [evaluate(operand, scope) for operand in call.operands]
        options = [operand.value for operand in call.operands[1:] if isinstance(operand, Constant)]
        if not accepts(parameters, [value.type for value in values]):
            raise wrong_arguments(call, values, usage(call.name, parameters))
        if len(options) < len(values) - 1:
            raise CompileError(call.at, f"all but the first value of {call.name}() must be constants")
        try:
            return make(self.layout, values[0].type if values else "long", self.expiry, *options)
        except ValueError as error:
            raise CompileError(call.at, str(error)) from None

    def result(self, call: Call) -> Value:
        return self.accumulators[call].result

    def key(self, scope: Scope) -> str:
        return key_of(self.code, [evaluate(name, scope) for name in self.by]) if self.by else "None"

    def any_event_will_do(self, columns: tuple[Column, ...], scope: Scope) -> bool:
        """Return whether any event of a group gives the same columns as its last."""
        keys = {scope.find(name) for name in self.by}
        inside: set[Expression] = {node for call in self.accumulators for node in walk(call)}
        nodes = (node for column in columns for node in walk(column.expression) if node not in inside)
        return all(scope.find(node) in keys if isinstance(node, Name) else is_stable(node, scope) for node in nodes)

    def fetch(self, key: str, on_new: str = "") -> None:
        """Write code that puts the key's group in its variable, and makes the group if need be."""
        group = self.layout.group
        self.code.write(f"{group} = {self.store}.get({key})" if self.is_keyed else f"{group} = {self.store}")
        with self.code.when(f"{group} is None"):
            self.layout.write_new(self.place(key))
            self.code.write(on_new)

    def place(self, key: str) -> str:
        return f"{self.store}[{key}]" if self.is_keyed else self.store

    def add(self, key: str, scope: Scope, on_new: str = "") -> None:
        self.fetch(key, on_new)
        self.change(scope, "+")

    def remove(self, key: str, scope: Scope) -> None:
        if self.expiry == "in order":
            self.code.write(f"{self.layout.group} = {self.place(key)}")
        else:
            self.fetch(key)
        self.change(scope, "-")
        if not any(accumulator.forever for accumulator in self.accumulators.values()):
            with self.code.when(f"not {self.layout.size}"):
                self.code.write(f"del {self.place(key)}" if self.by else f"{self.store} = None")

    def operand(self, call: Call, scope: Scope) -> str:
        value = evaluate(call.operands[0], scope)
        if call in self.kept:
            value = Value.at(scope.sources[0].row.values[self.kept.index(call) - len(self.kept)], value.type)
        return self.code.once(key_of(self.code, [value]) if self.accumulators[call].by_key else value.code)

    def change(self, scope: Scope, sign: str) -> None:
        group = self.layout.group
        steps = ((call, one.add if sign == "+" else one.remove) for call, one in self.accumulators.items())
        filled = [step.replace("$", self.operand(call, scope)) if "$" in step else step for call, step in steps]
        self.code.write(f"{self.layout.size} = {group}.size = {group}.size {sign} 1")
        for step in filled:
            self.code.write(step)

    def clear(self) -> None:
        if self.accumulators:
            self.code.write(f"{self.store} = {'{}' if self.by else 'None'}")

    @contextmanager
    def drain(self) -> Generator[str]:
        """Loop over the groups in the order first seen, and clear them. Yields each one's key."""
        group, key = self.layout.group, self.code.name("key") if self.by else "None"
        taken = self.code.let(self.store, "groups")
        self.clear()
        header = f"for {key}, {group} in {taken}.items()" if self.by else f"if ({group} := {taken}) is not None"
        with self.code.block(header):
            self.code.write(f"{self.layout.size} = {group}.size")
            yield key
