"""Compiles a call. Functions whose type depends on their arguments are here, and the others in `functions`."""

import re
from collections.abc import Callable
from functools import partial

from ...transport.stream import Type
from ..errors import CompileError, suggest
from ..functions import convert, dates, numbers, streams, text
from ..functions.signature import NUMBERS, accepts, null_on_error, usage
from ..language.tree import Call, Constant, Expression, InTable, Name, walk
from .code import tuple_of
from .rows import Value, as_text
from .scope import Scope
from .select.aggregates import AGGREGATES

LOG_FORMS: dict[tuple[str, ...], tuple[int | None, ...]] = {
    (): (None, None, None),
    ("string",): (None, 0, None),
    ("bool",): (None, None, 0),
    ("string", "bool"): (None, 0, 1),
    ("string", "string"): (0, 1, None),
    ("string", "string", "bool"): (0, 1, 2),
}
"""By the types of `#log`'s arguments: which is the priority, the message, and whether to show the event."""
NOTATIONS: dict[str, Callable[[str], object]] = {"regex": text.regex, "format": dates.parts}


def call(node: Call, arguments: list[Value], scope: Scope) -> Value:
    """Compile a call. As in Siddhi, a function of type bool gives false in place of null."""
    result = apply(node, arguments, scope)
    return Value(f"({result.holds})", "bool") if result.type == "bool" and result.guards else result


def apply(node: Call, arguments: list[Value], scope: Scope) -> Value:
    overloads = scope.context.functions.get(node.name)
    if overloads is None:
        if node.name in SPECIAL:
            return SPECIAL[node.name](node, arguments, scope)
        if node.name.startswith("#"):
            raise CompileError(node.at, "the stream functions are #log, and #pol2Cart on a stream outside a pattern")
        near = suggest(node.name, [*SPECIAL, *AGGREGATES, *scope.context.functions])
        raise CompileError(node.at, f"there is no function '{node.name}'{near}")
    function = next((one for one in overloads if accepts(one.parameters, [value.type for value in arguments])), None)
    if function is None:
        raise wrong_arguments(node, arguments, " or ".join(usage(one.name, one.parameters) for one in overloads))
    for kind, operand in zip(function.parameters.replace("?", "").split(), node.operands, strict=False):
        if kind in NOTATIONS and isinstance(operand, Constant):
            try:
                NOTATIONS[kind](str(operand.value))
            except (ValueError, re.error) as error:
                raise CompileError(operand.at, f"this {kind} cannot be read: {error}") from None
    run = scope.code.constant(null_on_error(function.run) if function.may_fail else function.run, "function")
    passed = ["now"] * function.takes_clock + [value.code if function.takes_null else value.raw for value in arguments]
    guards = () if function.takes_null else tuple(guard for value in arguments for guard in value.guards)
    result = Value(f"{run}({', '.join(passed)})", function.returns, guards)
    return Value.computed(scope.code, result.code, function.returns) if function.may_fail else result


def is_stable(expression: Expression, scope: Scope) -> bool:
    """Return whether an expression gives the same value for the same events, whenever it is worked out."""
    return not any(
        isinstance(node, InTable)
        or (isinstance(node, Call) and node.name in ("eventTimestamp", "#log"))
        or (isinstance(node, Call) and not all(one.stable for one in scope.context.functions.get(node.name, ())))
        for node in walk(expression)
    )


def wrong_arguments(node: Call, arguments: list[Value], wanted: str) -> CompileError:
    return CompileError(node.at, f"{node.name}({', '.join(value.type for value in arguments)}) does not fit {wanted}")


def alike(arguments: list[Value]) -> bool:
    return len({value.type for value in arguments}) == 1


def coalesce(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if not alike(arguments):
        raise wrong_arguments(node, arguments, f"{node.name}(value, …) with values of one type")
    last = next((at for at, value in enumerate(arguments) if not value.guards), len(arguments) - 1)
    options = "".join(f"{value.raw} if {' and '.join(value.guards)} else " for value in arguments[:last])
    chosen, kind = f"({options}{arguments[last].code})", arguments[0].type
    return Value.computed(scope.code, chosen, kind) if arguments[last].guards else Value(chosen, kind)


def concat(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if not arguments:
        raise wrong_arguments(node, arguments, "str:concat(value, …)")
    texts = (as_text(scope.code, value) for value in arguments)
    parts = (f"({one.code} or '')" if one.guards else one.raw for one in texts)
    return Value(f"''.join({tuple_of(parts)})", "string")


def default(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if len(arguments) != 2 or not isinstance(node.operands[1], Constant) or not alike(arguments):
        raise wrong_arguments(node, arguments, "default(value, a constant of its type)")
    return coalesce(node, arguments, scope)


def if_then_else(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if len(arguments) != 3 or arguments[0].type != "bool" or not alike(arguments[1:]):
        raise wrong_arguments(node, arguments, "ifThenElse(bool, value, a value of the same type)")
    test, yes, no = arguments
    chosen = f"({yes.code} if {test.holds} else {no.code})"
    return Value.computed(scope.code, chosen, yes.type) if yes.guards or no.guards else Value(chosen, yes.type)


def extreme(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if not alike(arguments) or arguments[0].type not in NUMBERS:
        raise wrong_arguments(node, arguments, f"{node.name}(number, …) with numbers of one type")
    values = tuple_of(value.code for value in arguments)
    return Value.computed(
        scope.code, f"{scope.code.use(numbers.best_of)}({node.name[:3]}, {values})", arguments[0].type
    )


def change_type(node: Call, arguments: list[Value], scope: Scope) -> Value:
    named = (
        str(node.operands[1].value).lower() if len(arguments) == 2 and isinstance(node.operands[1], Constant) else ""
    )
    to: Type | None = next((kind for kind in convert.CLASSES if kind == named), None)
    if to is None:
        raise wrong_arguments(
            node, arguments, f"{node.name}(value, type), whose type is one of {', '.join(map(repr, convert.CLASSES))}"
        )
    value = arguments[0]
    if node.name == "convert" and value.type == "object" and to != "string":
        raise CompileError(node.at, f"an object can be converted only to a string: use cast(value, '{to}')")
    if node.name == "convert" and to == "string":
        return as_text(scope.code, value)
    run = scope.code.constant(
        null_on_error(convert.convert if node.name == "convert" else convert.cast_object), "function"
    )
    return Value.computed(scope.code, Value(f"{run}({value.raw}, {to!r})", to, value.guards).code, to)


def instance_of(kind: Type, node: Call, arguments: list[Value], scope: Scope) -> Value:
    if len(arguments) != 1:
        raise wrong_arguments(node, arguments, f"{node.name}(value)")
    if arguments[0].type == "object":
        return Value(f"{scope.code.use(convert.is_instance)}({arguments[0].code}, {kind!r})", "bool")
    return Value(str(arguments[0].type == kind), "bool", arguments[0].guards)


def event_timestamp(node: Call, arguments: list[Value], scope: Scope) -> Value:
    if not arguments:
        return Value(scope.time, "long")
    if len(arguments) > 1 or not isinstance(node.operands[0], Name) or scope.find(node.operands[0])[1] is not None:
        raise wrong_arguments(node, arguments, "eventTimestamp() or eventTimestamp(event)")
    event = arguments[0]
    return Value("None" if event.raw == "None" else f"{event.raw}[0]", "long", event.guards)


def log_event(node: Call, arguments: list[Value], scope: Scope) -> Value:
    form = LOG_FORMS.get(tuple(value.type for value in arguments))
    if form is None or (form[0] == 0 and not is_priority(node.operands[0])):
        raise wrong_arguments(
            node, arguments, "#log(['INFO' or another level], [message], [whether to show the event])"
        )
    passed = [
        default if at is None else arguments[at].code
        for at, default in zip(form, ("None", "None", "True"), strict=True)
    ]
    row = next(source.row for source in scope.sources if not source.qualified)
    return Value(f"{scope.code.use(streams.log_event)}({', '.join(passed)}, {row.event})", "bool")


def is_priority(operand: Expression) -> bool:
    return isinstance(operand, Constant) and str(operand.value).upper() in streams.LEVELS


SPECIAL: dict[str, Callable[[Call, list[Value], Scope], Value]] = {
    "#log": log_event,
    "cast": change_type,
    "coalesce": coalesce,
    "convert": change_type,
    "default": default,
    "eventTimestamp": event_timestamp,
    "ifThenElse": if_then_else,
    "maximum": extreme,
    "minimum": extreme,
    "str:coalesce": coalesce,
    "str:concat": concat,
} | {f"instanceOf{convert.JAVA_NAMES.get(kind, kind.title())}": partial(instance_of, kind) for kind in convert.CLASSES}
