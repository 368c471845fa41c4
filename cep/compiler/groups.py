"""A query's groups: finds an event's group, keeps its aggregates, and frees it when it is empty."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from ...transport.stream import Type
from ..errors import Mistake
from ..language.tree import Call, Constant, Selection, walk
from ..runtime.lists import distinct
from .aggregates import AGGREGATES, Fold, Layout
from .calls import is_stable
from .code import tuple_of
from .expressions import evaluate
from .scope import Scope
from .state import Home
from .values import Value, key_of


def aggregate_calls(selection: Selection) -> list[Call]:
    expressions = [*(column.expression for column in selection.columns), selection.having]
    nodes = (node for expression in expressions if expression for node in walk(expression))
    return [node for node in nodes if isinstance(node, Call) and node.name in AGGREGATES]


class Groups:
    def __init__(self, home: Home, selection: Selection, scope: Scope, leaving: str) -> None:
        self.code = home.code
        self.by = selection.group_by
        self.layout = Layout(home, self.code.name("group"), self.code.name("size"))
        calls = aggregate_calls(selection)
        if leaving != "never" and not all(is_stable(call, scope) for call in calls):
            leaving = "any order"  # What leaves may not be what came.
        self.leaving = leaving
        self.folds = {call: self.plan(call, scope) for call in calls}
        self.changing = {call: fold for call, fold in self.folds.items() if fold.add}
        self.store = home.slot("groups", "{}" if self.by else "None") if calls else ""
        self.key(scope)

    def plan(self, call: Call, scope: Scope) -> Fold:
        make, allowed = AGGREGATES[call.name]
        operands, only_distinct = call.operands, False
        match call:
            case Call(_, "list:collect", (value, Constant(_, bool() as only_distinct))):
                operands = (value,)
            case _:
                pass
        types: list[Type] = [evaluate(operand, scope).type for operand in operands]
        if len(types) != 1 and (types or call.name != "count"):
            raise Mistake(call.at, f"{call.name}() takes one value, not {len(types)}")
        if allowed and types[0] not in allowed:
            raise Mistake(call.at, f"{call.name}() takes {' or '.join(allowed)}, not {types[0]}")
        fold = make(self.layout, types[0] if types else "long", self.leaving)
        if only_distinct:
            return replace(fold, result=Value(f"{self.code.use(distinct)}({fold.result.raw})", "object"))
        return fold

    def result(self, call: Call) -> Value:
        return self.folds[call].result

    def key(self, scope: Scope) -> str:
        return key_of(self.code, [evaluate(name, scope) for name in self.by]) if self.by else "None"

    def fetch(self, key: str, on_new: str = "") -> None:
        """Takes the key's group in hand, and makes it if need be."""
        group = self.layout.group
        self.code.write(f"{group} = {self.store}.get({key})" if self.by else f"{group} = {self.store}")
        with self.code.when(f"{group} is None"):
            self.code.write(f"{group} = {self.place(key)} = [{', '.join(self.layout.cells)}]")
            self.code.write(on_new)

    def place(self, key: str) -> str:
        return f"{self.store}[{key}]" if self.by else self.store

    def add(self, key: str, scope: Scope, on_new: str = "") -> str:
        """Gives Python for a receipt, with which `redeem` takes the event out again."""
        self.fetch(key, on_new)
        operands = self.operands(scope)
        self.change(operands, "+")
        return tuple_of((self.layout.group, key, *operands))

    def remove(self, key: str, scope: Scope) -> None:
        if self.leaving == "in order":
            self.code.write(f"{self.layout.group} = {self.place(key)}")
        else:
            self.fetch(key)
        self.change(self.operands(scope), "-")
        self.free_if_empty(key)

    def redeem(self, receipts: str) -> None:
        key, operands = self.code.name("key"), [self.code.name("value") for _ in self.changing]
        with self.code.block(f"for {', '.join((self.layout.group, key, *operands))} in {receipts}"):
            self.change(operands, "-")
            self.free_if_empty(key)

    def free_if_empty(self, key: str) -> None:
        if not any(fold.forever for fold in self.folds.values()):
            with self.code.when(f"not {self.layout.size}"):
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
