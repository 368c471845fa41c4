"""The aggregates, as the code that adds a value to a group, takes it out again, and reads the result.

A group is a list. In the code below, `$` stands for the value.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from textwrap import dedent, indent

from ...transport.stream import Type
from ..runtime.aggregates import Least, Moments, concatenate, nth_percentile, remove_sorted
from ..runtime.lists import discard, distinct
from .code import Code
from .state import Home
from .values import Value


@dataclass
class Layout:
    """The cells of a query's groups. While a group is in hand, `size` holds how many events it has."""

    home: Home
    group: str
    size: str
    is_balanced: bool  # Nothing leaves that did not come.
    cells: list[str] = field(default_factory=lambda: ["0"])

    @property
    def code(self) -> Code:
        return self.home.code

    @property
    def blank(self) -> str:
        return f"[{', '.join(self.cells)}]"

    def cell(self, initial: str) -> str:
        self.cells.append(initial)
        return f"{self.group}[{len(self.cells) - 1}]"


@dataclass(frozen=True)
class Fold:
    add: str
    remove: str
    result: Value
    forever: bool = False  # The group must outlast its events.
    by_key: bool = False  # `$` is to be a dictionary key for the value.


def skipping_nulls(layout: Layout, add: str, remove: str) -> tuple[str, str, str]:
    """Code to add and to remove, and for how many values are not null. Nulls are rarer, so it counts those."""
    nulls = layout.cell("0")
    add, remove = (indent(dedent(text), "    ") for text in (add, remove))
    return (
        f"if $ is None:\n    {nulls} += 1\nelse:\n{add}",
        f"if $ is None:\n    {nulls} -= 1\nelse:\n{remove}",
        f"{layout.size} - {nulls}",
    )


def running_sum(layout: Layout, kind: Type, leaving: str) -> tuple[str, str, str]:
    """Code to add, to remove and to read. No float is ever subtracted, since the rounding errors would pile up."""
    if kind in ("int", "long") or leaving == "never":
        total = layout.cell("0" if kind in ("int", "long") else "0.0")
        return f"{total} += $", f"{total} -= $", total
    if leaving == "any order":
        exact = layout.cell(f"{layout.code.use(Moments)}()")
        return f"{exact}.change($, 1)", f"{exact}.change($, -1)", f"{exact}.sum()"
    # Two stacks. New values are summed as they come. When the first of them is to leave, they all become the older
    # ones, and for each we work out the sum that its group's older values will have once it has gone.
    newer_sum, older_sum = layout.cell("0.0"), layout.cell("0.0")
    groups, values, sums_left = (layout.home.slot(hint, "[]") for hint in ("newer_groups", "newer_values", "sums_left"))
    turn = layout.code.name("turn_over")
    with layout.code.function(f"{turn}(groups, values, sums_left)"):
        layout.code.write(f"""
            for {layout.group}, value in zip(reversed(groups), reversed(values)):
                sums_left.append(left := {older_sum})
                {older_sum} = left + value
                {newer_sum} = 0.0
            groups.clear()
            values.clear()
        """)
    add = f"{groups}.append({layout.group})\n{values}.append($)\n{newer_sum} += $"
    remove = f"if not {sums_left}:\n    {turn}({groups}, {values}, {sums_left})\n{older_sum} = {sums_left}.pop()"
    return add, remove, f"({older_sum} + {newer_sum})"


def total(layout: Layout, kind: Type, leaving: str) -> Fold:
    add, remove, read = running_sum(layout, kind, leaving)
    add, remove, present = skipping_nulls(layout, add, remove)
    has_value = f"{present} != 0"
    if not layout.is_balanced:  # As in Siddhi, a sum is never null just after a value was added.
        kept = layout.cell("False")
        add += f"\n{kept} = $ is not None or {has_value}"
        remove += f"\n{kept} = {has_value}"
        has_value = kept
    return Fold(add, remove, Value(read, "long" if kind in ("int", "long") else "double", (has_value,)))


def average(layout: Layout, kind: Type, leaving: str) -> Fold:
    add, remove, read = running_sum(layout, kind, leaving)
    add, remove, present = skipping_nulls(layout, add, remove)
    divisor = layout.code.name("divisor")
    return Fold(add, remove, Value(f"({read} / {divisor})", "double", (f"({divisor} := {present}) != 0",)))


def deviation(layout: Layout, kind: Type, leaving: str) -> Fold:
    exact = layout.cell(f"{layout.code.use(Moments)}()")
    add, remove = (f"if $ is not None:\n    {exact}.change($, {sign})" for sign in (1, -1))
    return Fold(add, remove, Value(f"{exact}.deviation()", "double", (f"{exact}.count > 0",)))


def count(layout: Layout, kind: Type, leaving: str) -> Fold:
    return Fold("", "", Value(layout.size, "long"))


def distinct_count(layout: Layout, kind: Type, leaving: str) -> Fold:
    seen = layout.cell("{}")
    remove = f"""
        if {seen}.get($, 0) > 1:
            {seen}[$] -= 1
        else:
            {seen}.pop($, None)
    """
    return Fold(f"{seen}[$] = {seen}.get($, 0) + 1", remove, Value(f"len({seen})", "long"), by_key=True)


def extreme(beats: str, forever: bool, layout: Layout, kind: Type, leaving: str) -> Fold:
    counts = "$ is not None and $ == $" if kind in ("float", "double") else "$ is not None"
    if forever or leaving == "never":
        best = layout.cell("None")
        add = f"if {counts} and ({best} is None or $ {beats} {best}):\n    {best} = $"
        return Fold(add, add if leaving == "any order" else "", Value.at(best, kind), forever)
    if leaving == "any order":
        least, sign = layout.cell(f"{layout.code.use(Least)}()"), "-" if beats == ">" else ""
        add, remove = (f"if {counts}:\n    {least}.{method}({sign}$)" for method in ("add", "remove"))
        return Fold(add, remove, Value(f"({sign}{least}.heap[0])", kind, (f"len({least}.heap) > 0",)))
    # A value that a newer one beats can never be the result again, so the queue stays sorted.
    queue = layout.cell("deque()")
    add = f"""
        if {counts}:
            contenders = {queue}
            while contenders and $ {beats} contenders[-1]:
                contenders.pop()
            contenders.append($)
    """
    remove = f"if {counts} and {queue}[0] == $:\n    {queue}.popleft()"
    return Fold(add, remove, Value(f"{queue}[0]", kind, (f"len({queue}) > 0",)))


def logical(needs_all: bool, layout: Layout, kind: Type, leaving: str) -> Fold:
    true, false = layout.cell("0"), layout.cell("0")
    add, remove = (f"if $:\n    {true} {sign}= 1\nelif $ is not None:\n    {false} {sign}= 1" for sign in "+-")
    return Fold(add, remove, Value(f"({true} > 0 and {false} == 0)" if needs_all else f"({true} > 0)", "bool"))


def collect(layout: Layout, kind: Type, leaving: str, only_distinct: bool = False) -> Fold:
    values = layout.cell("deque()")
    remove = f"{layout.code.use(discard)}({values}, $)"
    if leaving == "in order":
        remove = f"if $ is not None:\n    {values}.popleft()"
    listed = Value(f"{layout.code.use(distinct) if only_distinct else 'list'}({values})", "object")
    return Fold(f"if $ is not None:\n    {values}.append($)", remove, listed)


def group_concat(layout: Layout, kind: Type, leaving: str, *options: str | bool) -> Fold:
    fold, code = collect(layout, kind, leaving), layout.code
    return replace(
        fold, result=Value(f"{code.use(concatenate)}({fold.result.raw}, *{code.constant(options)})", "string")
    )


def percentile(layout: Layout, kind: Type, leaving: str, percent: float) -> Fold:
    if not 0 < percent <= 100:
        raise ValueError("a percentile is more than 0 and at most 100")
    values, use = layout.cell("[]"), layout.code.use
    add, remove = (f"if $ is not None and $ == $:\n    {use(run)}({values}, $)" for run in (insort, remove_sorted))
    return Fold(add, remove, Value(f"{use(nth_percentile)}({values}, {percent!r})", "double", (f"len({values}) > 0",)))


AGGREGATES: dict[str, tuple[Callable[..., Fold], str]] = {
    "sum": (total, "number"),
    "avg": (average, "number"),
    "stdDev": (deviation, "number"),
    "count": (count, "any?"),
    "distinctCount": (distinct_count, "any"),
    "min": (partial(extreme, "<", False), "number"),
    "max": (partial(extreme, ">", False), "number"),
    "minForever": (partial(extreme, "<", True), "number"),
    "maxForever": (partial(extreme, ">", True), "number"),
    "and": (partial(logical, True), "bool"),
    "or": (partial(logical, False), "bool"),
    "list:collect": (collect, "any bool?"),
    "math:percentile": (percentile, "number number"),
    "str:groupConcat": (group_concat, "string string? bool? string?"),
}
"""Each with its parameters, as for a `Function`. All but the first are constants."""
