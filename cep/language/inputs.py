"""Parses what follows `from`: a stream, a join, a pattern or a sequence."""

from msgspec.structs import replace

from ..errors import CompileError
from .expressions import call, duration, expression, period
from .tokens import TokenCursor
from .tree import BucketRange, Expression, Input, Join, Pattern, PatternStage, PatternStep

MAX_STAGES = 50
COUNTS: dict[str, tuple[int, int | None]] = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def query_input(tokens: TokenCursor) -> Input | Join | Pattern:
    start = tokens.position
    if not tokens.sees("every", "not", "(") and tokens.peek(1).keyword != "=":
        first = windowed(tokens)
        if tokens.sees("unidirectional", "join", "inner", "left", "right", "full", "outer"):
            return join(tokens, first)
        if not tokens.sees("->", ",", "and", "or", "<", *COUNTS):
            return first
    tokens.position = start
    separators: set[str] = set()
    stages: list[PatternStage] = []
    chain(tokens, stages, separators)
    if "," in separators and any(stage.restart is not None for stage in stages[1:]):
        raise CompileError(tokens.tokens[start].at, "in a sequence, 'every' can only stand before the first step alone")
    return Pattern(tuple(stages), "," in separators, duration(tokens) if tokens.accept("within") else None)


def stream_name(tokens: TokenCursor) -> str:
    if tokens.sees("!"):
        raise CompileError(tokens.at, "fault streams are not supported")
    return (tokens.accept("#") or "") + tokens.name("a stream")


def filters(tokens: TokenCursor) -> tuple[Expression, ...]:
    found: list[Expression] = []
    while tokens.sees("[") or (tokens.sees("#") and tokens.peek(1).keyword != "window"):
        if tokens.accept("#") and not tokens.sees("["):
            function = call(tokens)
            found.append(replace(function, name=f"#{function.name}"))
            continue
        tokens.expect("[")
        found.append(expression(tokens))
        tokens.expect("]")
    return tuple(found)


def windowed(tokens: TokenCursor) -> Input:
    at, name, early, window = tokens.at, stream_name(tokens), filters(tokens), None
    if tokens.accept("#"):
        tokens.expect("window")
        tokens.expect(".")
        window = call(tokens)
    late = filters(tokens)
    if tokens.sees("#"):
        raise CompileError(tokens.at, "a stream can have only one window in a query")
    return Input(at, name, tokens.name() if tokens.accept("as") else None, early, window, late)


def join(tokens: TokenCursor, left: Input) -> Join:
    left_only = tokens.accept("unidirectional")
    kind = tokens.accept("left", "right", "full", "inner")
    if not kind and tokens.sees("outer"):
        raise CompileError(tokens.at, "write 'left outer join', 'right outer join' or 'full outer join'")
    if kind in ("left", "right", "full"):
        tokens.expect("outer")
    tokens.expect("join")
    right = windowed(tokens)
    right_only = not left_only and tokens.accept("unidirectional")
    condition = expression(tokens) if tokens.accept("on") else None
    for late in (*left.late_filters, *right.late_filters):
        raise CompileError(late.at, "in a join, put a filter before the window or after 'on'")
    outer = kind in ("left", "full"), kind in ("right", "full")
    return Join((left, right), outer, (not right_only, not left_only), condition, bucket_range(tokens))


def bucket_range(tokens: TokenCursor) -> BucketRange | None:
    at = tokens.at
    if not tokens.sees("within", "per"):
        return None
    tokens.expect("within")
    within = (expression(tokens), *([expression(tokens)] if tokens.accept(",") else []))
    tokens.expect("per")
    return BucketRange(at, within, expression(tokens))


def chain(tokens: TokenCursor, stages: list[PatternStage], separators: set[str]) -> None:
    """Parse a pattern, or a part of it in brackets, into `stages`. Brackets matter only to `every`."""
    while True:
        if len(stages) == MAX_STAGES:
            raise CompileError(tokens.at, f"a pattern may have at most {MAX_STAGES} steps")
        first, every = len(stages), tokens.accept("every")
        if tokens.accept("("):
            with tokens.nested():
                chain(tokens, stages, separators)
            tokens.expect(")")
        else:
            stages.append(stage(tokens))
        if every:
            stages[-1] = replace(stages[-1], restart=first)
        if not (separator := tokens.accept("->", ",")):
            return
        separators.add(separator)
        if len(separators) > 1:
            raise CompileError(tokens.peek(-1).at, "a pattern's '->' and a sequence's ',' cannot be mixed")


def stage(tokens: TokenCursor) -> PatternStage:
    steps = [step(tokens)]
    if operator := tokens.accept("and", "or"):
        steps.append(step(tokens))
    absent = [one for one in steps if one.absent]
    for one in absent:
        if one.wait is None and (operator != "and" or len(absent) == 2):
            raise CompileError(one.input.at, "'not' needs 'for' and a time, or 'and' and an event that does come")
    return PatternStage(tuple(steps), operator, None if operator or absent else count(tokens))


def step(tokens: TokenCursor) -> PatternStep:
    absent, alias = bool(tokens.accept("not")), None
    if not absent and tokens.peek(1).keyword == "=":
        alias = tokens.name()
        tokens.expect("=")
    source = Input(tokens.at, stream_name(tokens), alias, filters(tokens))
    if tokens.sees("#"):
        raise CompileError(tokens.at, "a step of a pattern cannot have a window")
    return PatternStep(source, absent, period(tokens) if absent and tokens.accept("for") else None)


def count(tokens: TokenCursor) -> tuple[int, int | None] | None:
    at = tokens.at
    if symbol := tokens.accept(*COUNTS):
        return COUNTS[symbol]
    if not tokens.accept("<"):
        return None
    least = most = 0 if tokens.sees(":") else tokens.integer()
    if tokens.accept(":"):
        most = None if tokens.sees(">") else tokens.integer()
    tokens.expect(">")
    if most is not None and most < max(least, 1):
        raise CompileError(at, f"the most in a count must be at least {max(least, 1)}")
    return least, most
