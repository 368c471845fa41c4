"""The aggregates, as the code that adds a value to a group, takes it out again, and reads the result.

In the code below, `$` stands for the value.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ....transport.stream import Type
from ...runtime.aggregates import (
    Group,
    MinHeap,
    Moments,
    WideGroup,
    concatenate,
    nth_percentile,
    remove_sorted,
    tally_members,
)
from ...runtime.values import discard, distinct
from ..code import CodeWriter
from ..rows import Value
from ..state import AppState


@dataclass
class GroupLayout:
    """The cells of a query's groups. While a group is in hand, `size` holds how many events it has."""

    state: AppState
    group: str
    size: str
    cells: dict[str, str] = field(default_factory=dict[str, str])  # With their initial values.

    @property
    def code(self) -> CodeWriter:
        return self.state.code

    def cell(self, initial: str) -> str:
        self.cells[cell := f"{self.group}.cell_{len(self.cells)}"] = initial
        return cell

    def write_new(self, place: str) -> None:
        kind = Group if len(self.cells) < len(Group.__slots__) else WideGroup
        self.code.write(f"{self.group} = {place} = {self.code.use(kind)}()\n{self.group}.size = 0")
        self.code.write("\n".join(f"{cell} = {initial}" for cell, initial in self.cells.items()))


@dataclass(frozen=True)
class Accumulator:
    """One aggregate's code: to add a value, to remove it, and to read the result."""

    add: str
    remove: str
    result: Value
    forever: bool = False  # The group must outlast its events.
    by_key: bool = False  # `$` is to be a dictionary key for the value.


def running_sum(layout: GroupLayout, kind: Type, expiry: str) -> tuple[str, str, str, str]:
    """Return code to add, to remove, to read the sum, and to read how many values are null.

    No float is ever subtracted, since the rounding errors would pile up.
    """
    nulls, before_add, before_remove, gone = layout.cell("0"), "", "", "$"
    if kind in ("int", "long") or expiry == "never":
        read = layout.cell("0" if kind in ("int", "long") else "0.0")
        add, remove = f"{read} += $", f"{read} -= $"
    elif expiry == "any order":
        exact = layout.cell(f"{layout.code.use(Moments)}()")
        add, remove, read = f"{exact}.change($, 1)", f"{exact}.change($, -1)", f"{exact}.sum()"
    else:
        newer, older, gone = layout.cell("0.0"), layout.cell("0.0"), layout.code.name("sum_left")
        before_add, before_remove = two_stacks(layout, newer, older, gone)
        add, remove, read = f"{newer} += $", f"{older} = {gone}", f"({older} + {newer})"
    add = f"{before_add}\nif $ is None:\n    {nulls} += 1\nelse:\n    {add}"
    return add, f"{before_remove}\nif {gone} is None:\n    {nulls} -= 1\nelse:\n    {remove}", read, nulls


def two_stacks(layout: GroupLayout, newer: str, older: str, sum_left: str) -> tuple[str, str]:
    """Return code to push a value, and to pop into `sum_left` what its group's older values add up to without it.

    New values are summed as they come. When the first of them is to leave, they all become the older ones, and those
    sums are worked out from the back. A null's is None.
    """
    groups, values, sums = (layout.state.slot(hint, "[]") for hint in ("newer_groups", "newer_values", "sums_left"))
    turn_over = layout.code.name("turn_over")
    with layout.code.function(f"{turn_over}(groups, values, sums_left)"):
        layout.code.write(f"""
            for {layout.group}, value in zip(reversed(groups), reversed(values)):
                if value is None:
                    sums_left.append(None)
                else:
                    sums_left.append(left := {older})
                    {older} = left + value
                    {newer} = 0.0
            groups.clear()
            values.clear()
        """)
    pop = f"if not {sums}:\n    {turn_over}({groups}, {values}, {sums})\n{sum_left} = {sums}.pop()"
    return f"{groups}.append({layout.group})\n{values}.append($)", pop


def total(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    add, remove, read, nulls = running_sum(layout, kind, expiry)
    has_value = f"{layout.size} != {nulls}"
    return Accumulator(add, remove, Value(read, "long" if kind in ("int", "long") else "double", (has_value,)))


def average(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    add, remove, read, nulls = running_sum(layout, kind, expiry)
    present = layout.code.name("present")
    has_value = f"({present} := {layout.size} - {nulls}) != 0"
    return Accumulator(add, remove, Value(f"({read} / {present})", "double", (has_value,)))


def deviation(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    exact = layout.cell(f"{layout.code.use(Moments)}()")
    add, remove = (f"if $ is not None:\n    {exact}.change($, {sign})" for sign in (1, -1))
    return Accumulator(add, remove, Value(f"{exact}.deviation()", "double", (f"{exact}.count > 0",)))


def count(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    return Accumulator("", "", Value(layout.size, "long"))


def distinct_count(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    seen = layout.cell("{}")
    remove = f"""
        if {seen}.get($, 0) > 1:
            {seen}[$] -= 1
        else:
            {seen}.pop($, None)
    """
    return Accumulator(f"{seen}[$] = {seen}.get($, 0) + 1", remove, Value(f"len({seen})", "long"), by_key=True)


def extreme(beats: str, forever: bool, layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    counts = "$ is not None and $ == $" if kind in ("float", "double") else "$ is not None"
    if forever or expiry == "never":
        best = layout.cell("None")
        add = f"if {counts} and ({best} is None or $ {beats} {best}):\n    {best} = $"
        return Accumulator(add, add if expiry == "any order" else "", Value.at(best, kind), forever)
    if expiry == "any order":
        least, sign = layout.cell(f"{layout.code.use(MinHeap)}()"), "-" if beats == ">" else ""
        add, remove = (f"if {counts}:\n    {least}.{method}({sign}$)" for method in ("add", "remove"))
        return Accumulator(add, remove, Value(f"({sign}{least}.heap[0])", kind, (f"len({least}.heap) > 0",)))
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
    return Accumulator(add, remove, Value(f"{queue}[0]", kind, (f"len({queue}) > 0",)))


def logical(needs_all: bool, layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    true, false = layout.cell("0"), layout.cell("0")
    add, remove = (f"if $:\n    {true} {sign}= 1\nelif $ is not None:\n    {false} {sign}= 1" for sign in "+-")
    return Accumulator(add, remove, Value(f"({true} > 0 and {false} == 0)" if needs_all else f"({true} > 0)", "bool"))


def collect(layout: GroupLayout, kind: Type, expiry: str, only_distinct: bool = False) -> Accumulator:
    values = layout.cell("deque()")
    remove = f"{layout.code.use(discard)}({values}, $)"
    if expiry == "in order":
        remove = f"if $ is not None:\n    {values}.popleft()"
    listed = Value(
        f"{layout.code.use(distinct) if only_distinct else 'list'}({layout.code.searched(values)})", "object"
    )
    return Accumulator(f"if $ is not None:\n    {values}.append($)", remove, listed)


def union(layout: GroupLayout, kind: Type, expiry: str) -> Accumulator:
    counts = layout.cell("{}")
    add, remove = (f"{layout.code.use(tally_members)}({counts}, $, {sign})" for sign in (1, -1))
    return Accumulator(add, remove, Value(f"list({layout.code.searched(counts)})", "object"))


def group_concat(layout: GroupLayout, kind: Type, expiry: str, *options: str | bool) -> Accumulator:
    accumulator, code = collect(layout, kind, expiry), layout.code
    return replace(
        accumulator,
        result=Value(f"{code.use(concatenate)}({accumulator.result.raw}, *{code.constant(options)})", "string"),
    )


def percentile(layout: GroupLayout, kind: Type, expiry: str, percent: float) -> Accumulator:
    if not 0 < percent <= 100:
        raise ValueError("a percentile is more than 0 and at most 100")
    values, use = layout.cell("[]"), layout.code.use
    add, remove = (f"if $ is not None and $ == $:\n    {use(run)}({values}, $)" for run in (insort, remove_sorted))
    return Accumulator(
        add, remove, Value(f"{use(nth_percentile)}({values}, {percent!r})", "double", (f"len({values}) > 0",))
    )


AGGREGATES: dict[str, tuple[Callable[..., Accumulator], str]] = {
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
    "unionSet": (union, "object"),
    "list:collect": (collect, "any bool?"),
    "math:percentile": (percentile, "number number"),
    "str:groupConcat": (group_concat, "string string? bool? string?"),
}
"""Each with its parameters, as for a `Overload`. All but the first are constants."""
