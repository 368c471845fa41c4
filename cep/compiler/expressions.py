"""Checks the types of expressions, writes them as Python, and finds the equalities that a hash lookup can serve."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..errors import CompileError, suggest
from ..functions.numbers import quotient, remainder
from ..functions.signature import NUMBERS
from ..language.tree import Call, Constant, Expression, InTable, Name, Operation
from .calls import call
from .code import all_of
from .rows import Value
from .scope import Scope
from .select.aggregates import AGGREGATES


def evaluate(expression: Expression, scope: Scope) -> Value:
    match expression:
        case Constant(_, value, kind, is_duration):
            if is_duration:
                scope.context.lookback.note(int(value))
            plain = not isinstance(value, str) and math.isfinite(value)
            return Value(repr(value) if plain else scope.code.constant(value), kind)
        case Name():
            return scope.value(expression)
        case InTable(at, table, (inner,)):
            if table not in scope.context.tables:
                raise CompileError(at, f"there is no table '{table}'{suggest(table, scope.context.tables)}")
            return scope.context.tables[table].contains(inner, scope)
        case Call(at, name) if name in AGGREGATES:
            if scope.aggregates is None:
                raise CompileError(
                    at, f"{name}() is an aggregate: it belongs in 'select' or 'having', and not in another"
                )
            return scope.aggregates(expression)
        case Call():
            return call(expression, [evaluate(operand, scope) for operand in expression.operands], scope)
        case Operation():
            return operate(expression, scope)


def condition(expressions: Iterable[Expression], scope: Scope) -> str:
    """Return Python for whether all of the expressions are true."""
    tests: list[str] = []
    for expression in expressions:
        value = evaluate(expression, scope)
        if value.type != "bool":
            raise CompileError(expression.at, f"a condition must be true or false, but this is of type {value.type}")
        tests.append(value.holds)
    return all_of(tests)


def operate(operation: Operation, scope: Scope) -> Value:
    operator, operands = operation.operator, operation.operands
    if operator in ("and", "or"):
        return Value(f"({f' {operator} '.join(condition([operand], scope) for operand in operands)})", "bool")
    if operator == "not":
        return Value(f"(not ({condition(operands, scope)}))", "bool")
    if operator == "is null":
        return Value(f"(not ({all_of(evaluate(operands[0], scope).guards)}))", "bool")
    left, right = (evaluate(operand, scope) for operand in operands)
    numeric = left.type in NUMBERS and right.type in NUMBERS
    if not numeric and not (operator in ("==", "!=") and left.type == right.type != "object"):
        hint = ": join texts with str:concat" if operator == "+" and "string" in (left.type, right.type) else ""
        raise CompileError(operation.at, f"'{operator}' cannot take {left.type} and {right.type}{hint}")
    guards = (*left.guards, *right.guards)
    if operator in ("==", "!="):
        if left.guards and right.guards:
            equal = all_of((*guards, f"{left.raw} == {right.raw}"))
        else:
            equal = f"{left.code} == {right.code}"
        return Value(f"({equal})" if operator == "==" else f"(not ({equal}))", "bool")
    if operator in ("<", "<=", ">", ">="):
        return Value(f"({all_of((*guards, f'{left.raw} {operator} {right.raw}'))})", "bool")
    kind = NUMBERS[max(NUMBERS.index(left.type), NUMBERS.index(right.type))]
    if operator in ("+", "-", "*"):
        return Value(f"({left.raw} {operator} {right.raw})", kind, guards)
    divisor = scope.code.name("divisor")
    guards += (f"({divisor} := {right.raw}) != 0",)
    if operator == "/" and kind in ("float", "double"):
        return Value(f"({left.raw} / {divisor})", kind, guards)
    return Value(f"{scope.code.use(quotient if operator == '/' else remainder)}({left.raw}, {divisor})", kind, guards)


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
