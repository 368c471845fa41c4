"""Parses expressions, constants and lengths of time."""

from ..errors import CompileError
from .tokens import TokenCursor
from .tree import Call, Constant, Expression, InTable, Name, Operation

LEVELS = ("or", "and", "in", "== !=", "< <= > >=", "+ -", "* / %")
BINDING = {operator: level for level, operators in enumerate(LEVELS, 1) for operator in operators.split()}

UNITS = {
    word: milliseconds
    for words, milliseconds in {
        "millisec millisecond milliseconds": 1,
        "sec second seconds": 1_000,
        "min minute minutes": 60_000,
        "hour hours": 3_600_000,
        "day days": 86_400_000,
        "week weeks": 604_800_000,
        "month months": 30 * 86_400_000,
        "year years": 365 * 86_400_000,
    }.items()
    for word in words.split()
}


def expression(tokens: TokenCursor, above: int = 0) -> Expression:
    """Parse an expression whose operators all bind more tightly than `above`."""
    with tokens.nested():
        left = operand(tokens)
        while (binding := BINDING.get(tokens.peek().keyword, 0)) > above:
            at, operator = tokens.at, tokens.expect(*BINDING)
            if operator == "in":
                left = InTable(tokens.at, tokens.name("a table"), (left,))
            elif operator in ("and", "or"):
                others = tokens.several(lambda tokens: expression(tokens, binding), operator)
                left = Operation(at, operator, (left, *others))
            else:
                left = Operation(at, operator, (left, expression(tokens, binding)))
            tokens.descend()
        if tokens.sees("="):
            raise CompileError(tokens.at, "write '==' to compare two values")
        return left


def operand(tokens: TokenCursor) -> Expression:
    at = tokens.at
    if tokens.accept("not"):
        with tokens.nested():
            return Operation(at, "not", (operand(tokens),))
    if sign := tokens.accept("-", "+"):
        with tokens.nested():
            signed = operand(tokens)
        if isinstance(signed, Constant) and not isinstance(signed.value, str | bool):
            return Constant(at, -signed.value if sign == "-" else signed.value, signed.type)
        return Operation(at, sign, (Constant(at, 0, "int"), signed))
    value = atom(tokens)
    if tokens.accept("is"):
        tokens.expect("null")
        return Operation(at, "is null", (value,))
    return value


def atom(tokens: TokenCursor) -> Expression:
    token = tokens.peek()
    if tokens.accept("("):
        inner = expression(tokens)
        tokens.expect(")")
        return inner
    if token.kind == "number":
        return number(tokens)
    if token.kind == "text":
        return Constant(token.at, tokens.string(), "string")
    if truth := tokens.accept("true", "false"):
        return Constant(token.at, truth == "true", "bool")
    return call(tokens) if token.kind != "symbol" and tokens.peek(1).keyword in ("(", ":") else reference(tokens)


def number(tokens: TokenCursor) -> Constant:
    at, text = tokens.at, tokens.peek().text.lower()
    if tokens.peek(1).keyword in UNITS:
        return Constant(at, duration(tokens), "long", is_duration=True)
    if text.isdigit() or text.endswith("l"):
        whole = tokens.integer()
        return Constant(at, whole, "int" if text.isdigit() and whole <= 2**31 else "long")
    tokens.take("a number", "number")
    return Constant(at, float(text.rstrip("fd")), "float" if text.endswith("f") else "double")


def duration(tokens: TokenCursor) -> int:
    """Parse a length of time, such as `1 min 30 sec`, into milliseconds."""
    total = 0
    while True:
        total += tokens.integer() * UNITS.get(tokens.peek().keyword, 0)
        if not tokens.accept(*UNITS):
            raise tokens.unexpected("a unit of time, such as 'sec', 'min' or 'hour'")
        if tokens.peek().kind != "number":
            return total


def period(tokens: TokenCursor) -> int:
    at = tokens.at
    if milliseconds := duration(tokens):
        return milliseconds
    raise CompileError(at, "this time must be more than 0")


def call(tokens: TokenCursor) -> Call:
    at, name = tokens.at, tokens.name()
    if tokens.accept(":"):
        name += ":" + tokens.name()
    tokens.expect("(")
    star = tokens.accept("*")
    operands = () if star or tokens.sees(")") else tokens.several(expression)
    tokens.expect(")")
    return Call(at, name, operands, has_star=bool(star) and name != "count")


def event_index(tokens: TokenCursor) -> int:
    if not tokens.accept("last"):
        index = tokens.integer()
    elif tokens.accept("-"):
        index = -1 - tokens.integer()
    else:
        index = -1
    tokens.expect("]")
    return index


def reference(tokens: TokenCursor) -> Name:
    at = tokens.at
    name = (tokens.accept("#") or "") + tokens.name("a value")
    index = event_index(tokens) if tokens.accept("[") else None
    if tokens.accept("."):
        return Name(at, tokens.name("an attribute"), name, index)
    return Name(at, name, None, index)
