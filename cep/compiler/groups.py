"""A query's groups: finds an event's group, keeps its aggregates, and frees it when it is empty."""

from collections.abc import Generator
from contextlib import contextmanager

from ..errors import Mistake
from ..functions.signature import accepts, usage
from ..language.tree import Call, Constant, Selection, walk
from .aggregates import AGGREGATES, Fold, Layout
from .calls import is_stable, misuse
from .expressions import evaluate
from .rows import Flow
from .scope import Scope
from .state import Home
from .values import Value, key_of


def aggregate_calls(selection: Selection) -> list[Call]:
    expressions = [*(column.expression for column in selection.columns), selection.having]
    nodes = (node for expression in expressions if expression for node in walk(expression))
    return [node for node in nodes if isinstance(node, Call) and node.name in AGGREGATES]


class Groups:
    def __init__(self, home: Home, selection: Selection, scope: Scope, flow: Flow) -> None:
        self.code = home.code
        self.by = selection.group_by
        self.layout = Layout(home, self.code.name("group"), self.code.name("size"), flow.balanced)
        calls = aggregate_calls(selection)
        self.leaving = flow.leaving
        if flow.leaving != "never" and not all(is_stable(call, scope) for call in calls):
            self.leaving = "any order"  # What leaves may not be what came.
        self.folds = {call: self.plan(call, scope) for call in calls}
        self.changing = {call: fold for call, fold in self.folds.items() if fold.add}
        self.store = home.slot("groups", "{}" if self.by else "None") if calls else ""
        self.key(scope)

    def plan(self, call: Call, scope: Scope) -> Fold:
        make, parameters = AGGREGATES[call.name]
        values = [evaluate(operand, scope) for operand in call.operands]
        options = [operand.value for operand in call.operands[1:] if isinstance(operand, Constant)]
        if not accepts(parameters, [value.type for value in values]):
            raise misuse(call, values, usage(call.name, parameters))
        if len(options) < len(values) - 1:
            raise Mistake(call.at, f"all but the first value of {call.name}() must be constants")
        try:
            return make(self.layout, values[0].type if values else "long", self.leaving, *options)
        except ValueError as error:
            raise Mistake(call.at, str(error)) from None

    def result(self, call: Call) -> Value:
        return self.folds[call].result

    def key(self, scope: Scope) -> str:
        return key_of(self.code, [evaluate(name, scope) for name in self.by]) if self.by else "None"

    def fetch(self, key: str, on_new: str = "") -> None:
        """Takes the key's group in hand, and makes it if need be."""
        group = self.layout.group
        self.code.write(f"{group} = {self.store}.get({key})" if self.by else f"{group} = {self.store}")
        with self.code.when(f"{group} is None"):
            self.code.write(f"{group} = {self.place(key)} = {self.layout.blank}")
            self.code.write(on_new)

    def place(self, key: str) -> str:
        return f"{self.store}[{key}]" if self.by else self.store

    def add(self, key: str, scope: Scope, on_new: str = "") -> list[str]:
        """Gives Python for the parts of a receipt, with which `redeem` takes the event out again."""
        self.fetch(key, on_new)
        operands = self.operands(scope)
        self.change(operands, "+")
        return [self.layout.group, *operands]

    def remove(self, key: str, scope: Scope) -> None:
        if self.leaving == "in order":
            self.code.write(f"{self.layout.group} = {self.place(key)}")
        else:
            self.fetch(key)
        self.change(self.operands(scope), "-")
        self.free_if_empty(key)

    def redeem(self, receipt: list[str], key: str) -> None:
        group, *operands = receipt
        self.code.write(f"{self.layout.group} = {group}")
        self.change([self.code.once(operand) for operand in operands], "-")
        self.free_if_empty(key)

    def free_if_empty(self, key: str) -> None:
        is_blank = "True" if self.layout.is_balanced else f"{self.layout.group} == {self.layout.blank}"
        if not any(fold.forever for fold in self.folds.values()):
            with self.code.when(f"not {self.layout.size}", is_blank):
                self.code.write(f"del {self.place(key)}" if self.by else f"{self.store} = None")

    def operands(self, scope: Scope) -> list[str]:
        values = [(evaluate(call.operands[0], scope), fold) for call, fold in self.changing.items()]
        return [self.code.once(key_of(self.code, [value]) if fold.by_key else value.code) for value, fold in values]

    def change(self, operands: list[str], sign: str) -> None:
        group = self.layout.group
        self.code.write(f"{self.layout.size} = {group}[0] = {group}[0] {sign} 1")
        for operand, fold in zip(operands, self.changing.values(), strict=True):
            self.code.write((fold.add if sign == "+" else fold.remove).replace("$", operand))

    def clear(self) -> None:
        if self.folds:
            self.code.write(f"{self.store} = {'{}' if self.by else 'None'}")

    @contextmanager
    def drain(self) -> Generator[str]:
        """Takes each group in hand for the last time, in the order first seen, and gives its key."""
        group, key = self.layout.group, self.code.name("key") if self.by else "None"
        taken = self.code.let(self.store, "groups")
        self.clear()
        header = f"for {key}, {group} in {taken}.items()" if self.by else f"if ({group} := {taken}) is not None"
        with self.code.block(header):
            self.code.write(f"{self.layout.size} = {group}[0]")
            yield key
