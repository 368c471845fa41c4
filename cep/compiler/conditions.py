"""Finds the equalities in a condition, so that a hash lookup can take the place of a search."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..language.tree import Expression, Operation


class Lookup(NamedTuple):
    stored: list[Expression]  # What is kept is filed under these.
    sought: list[Expression]  # It is looked up by these.
    rest: list[Expression]  # What is found must still pass these.


def conjuncts(expressions: Iterable[Expression | None]) -> Iterator[Expression]:
    for expression in expressions:
        if isinstance(expression, Operation) and expression.operator == "and":
            yield from conjuncts(expression.operands)
        elif expression is not None:
            yield expression


def plan_lookup(
    conditions: Iterable[Expression | None],
    can_store: Callable[[Expression], bool],
    can_seek: Callable[[Expression], bool],
) -> Lookup:
    lookup = Lookup([], [], [])
    for part in conjuncts(conditions):
        sides = part.operands if isinstance(part, Operation) and part.operator == "==" else ()
        for stored, sought in zip(sides, reversed(sides), strict=True):
            if can_store(stored) and can_seek(sought):
                lookup.stored.append(stored)
                lookup.sought.append(sought)
                break
        else:
            lookup.rest.append(part)
    return lookup
