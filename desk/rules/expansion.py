"""Turns rules as people write them into one plain SiddhiQL app.

Rules that hold `@app:defaults(jam_people = 3)` are an *extension*: they run under the default rules, with those
thresholds changed. And any rules may define a stream that the desk fills more than once, each time with the attributes
that they need, so that rules from several places can be pasted together.
"""

import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ...cep import App, AppError, Limits
from ...cep.compiler.select.groups import aggregate_calls
from ...cep.errors import CompileError, located, suggest
from ...cep.language import tree
from ...cep.language.parser import attributes, parse
from ...cep.language.tokens import TokenCursor
from .contract import CHANGES, role

DEFAULT_RULES = Path(__file__).with_name("traffic.siddhi").read_text(encoding="utf-8")

_MARKED = re.compile(r"(\d{1,9}) /\* (\w+) \*/")  # A threshold, in the default rules.
_DEFAULTS = {name: int(value) for value, name in _MARKED.findall(DEFAULT_RULES)}
_PRIVATE = {
    name for name in re.findall(r"insert into (\w+)", DEFAULT_RULES) if role(name) not in ("Alert", "Condition")
}
_ALIKE = {"int", "long"}, {"float", "double"}


class Threshold(Struct):
    """A number of the default rules that an extension may set, from 1 to `most`."""

    name: str
    meaning: str
    default: int
    most: int


THRESHOLDS = {
    name: Threshold(name, meaning, _DEFAULTS[name], most)
    for name, meaning, most in [
        ("jam_people", "People to announce a jam", 1000),
        ("incident_people", "People to announce anything else", 1000),
        ("road_places", "Jams that make a jammed road", 20),  # Its window holds no more.
        ("road_minutes", "Minutes to count those in", 1440),
        ("surge_people", "People that make a surge", 1000),
    ]
}


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class Expansion:
    """The app that rules stand for, and the way back from a position in it to one in the rules as written."""

    def __init__(self, written: str) -> None:
        self.written = written
        with located(written):
            header, thresholds = _find_header(written)
            if header:
                _check_targets(written)
        self.is_extension = header is not None
        defaults = _MARKED.sub(lambda it: f"{thresholds.get(it[2], it[1])} /* {it[2]} */", DEFAULT_RULES)
        self._header_at = header.start if header else 0
        self._passes = [[_Edit(0, 0, defaults), header] if header else []]
        text = _edited(written, self._passes[0])
        with self._located():
            self._passes.append(_merge_definitions(text))
        self.text = _edited(text, self._passes[1])

    def compile(self, start_time: int | None = None, limits: Limits | None = None) -> App:
        """Return the app, or raise `AppError` with a line and column of the rules as written."""
        try:
            return App(self.text, start_time, limits=limits)
        except AppError as error:
            line_start = sum(len(line) + 1 for line in self.text.split("\n")[: error.line - 1])
            with self._located():
                raise CompileError(line_start + error.column - 1, error.cause) from None

    @property
    def keeps_totals(self) -> bool:
        """Whether the user's own queries remember without end: in a table, or in an aggregate with no window."""
        return self.written != DEFAULT_RULES and bool(_totals(self.text) - _totals(DEFAULT_RULES))

    def origin(self, at: int) -> int | None:
        """Return the offset at which this one was written, or None if it is in the default rules."""
        for edits in reversed(self._passes):
            for start, end, text in edits:
                if at < start:
                    break
                if at < start + len(text):
                    return None
                at += end - start - len(text)
        return at

    @contextmanager
    def _located(self) -> Generator[None]:
        with located(self.written):
            try:
                yield
            except CompileError as error:
                if (at := self.origin(error.at)) is not None:
                    raise CompileError(at, error.cause) from None
                raise CompileError(self._header_at, f"your rules clash with the default ones: {error.cause}") from None


def as_extension(whole: str) -> str | None:
    """Return the extension that equals a copy of the default rules, if only thresholds and additions set it apart."""
    pieces, defaults = _MARKED.split(whole), _MARKED.split(DEFAULT_RULES.rstrip())
    count = len(defaults)
    values = sorted({*zip(pieces[2:count:3], map(int, pieces[1:count:3]), strict=True)})
    blank, blank_defaults = (_MARKED.sub(r"/* \2 */", text, count // 3) for text in (whole, DEFAULT_RULES.rstrip()))
    if not blank.startswith(blank_defaults) or len(values) != len(_DEFAULTS):
        return None
    changed = ", ".join(f"{name} = {value}" for name, value in values if value != _DEFAULTS[name])
    return extension(blank.removeprefix(blank_defaults), changed)


def extension(own_rules: str, thresholds: str = "") -> str:
    header = f"@app:defaults({thresholds})" if thresholds else "@app:defaults"
    return f"{header}\n\n{own_rules.strip()}".rstrip() + "\n"


@lru_cache(4)
def _totals(text: str) -> set[str]:
    """Return the names of an app's tables, and of the streams that aggregates with no window go into."""
    app = parse(text)
    windows = {each.stream.name for each in app.definitions if isinstance(each, tree.WindowDefinition)}
    return {each.stream.name for each in app.definitions if isinstance(each, tree.TableDefinition)} | {
        query.output.target
        for rule in app.rules
        for query in (rule.queries if isinstance(rule, tree.Partition) else [rule])
        if aggregate_calls(query.selection) and not any(each.window or each.name in windows for each in query.inputs)
    }


def _find_header(text: str) -> tuple[_Edit | None, Mapping[str, int]]:
    """Return the edit that takes `@app:defaults` out, if it is there, and the thresholds that it sets."""
    tokens, header, thresholds = TokenCursor(text), None, dict[str, int]()
    for start in _each(tokens, "@", "app", ":", "defaults"):
        if header:
            raise CompileError(start, "@app:defaults may stand only once")
        if tokens.accept("(") and not tokens.accept(")"):
            tokens.several(lambda tokens: _read_threshold(tokens, thresholds))
            tokens.expect(")")
        tokens.accept(";")
        header = _Edit(start, _end_of_last(tokens), "")
    return header, thresholds


def _read_threshold(tokens: TokenCursor, thresholds: dict[str, int]) -> None:
    at, name = tokens.at, tokens.name("a threshold")
    if name not in THRESHOLDS:
        raise CompileError(at, f"the default rules have no threshold '{name[:50]}'{suggest(name, THRESHOLDS)}")
    if name in thresholds:
        raise CompileError(at, f"{name} is set twice")
    tokens.expect("=")
    at, value, most = tokens.at, tokens.take("a whole number", "number", "text"), THRESHOLDS[name].most
    if not (re.fullmatch(r"[0-9]{1,9}", value) and 1 <= int(value) <= most):
        raise CompileError(at, f"{name} must be a whole number from 1 to {most:,}")
    thresholds[name] = int(value)


def _check_targets(text: str) -> None:
    """Refuse an extension that feeds the default rules' own streams, as one does that still holds a copy of them."""
    tokens = TokenCursor(text)
    for _ in _each(tokens, "into"):
        if (name := tokens.peek().text) in _PRIVATE:
            mend = "If this is a copy of them, delete it: @app:defaults runs them already. Or else choose another name"
            raise CompileError(tokens.at, f"{name} is a stream of the default rules. {mend}")


def _merge_definitions(text: str) -> list[_Edit]:
    """Return the edits that move the attributes of a stream's later definitions into its first."""
    tokens, edits = TokenCursor(text), list[_Edit]()
    types, added, ends = dict[str, dict[str, str]](), dict[str, list[str]](), dict[str, int]()
    for start in _each(tokens, "define", "stream"):
        if (stream := tokens.peek().text) not in ("Report", CHANGES):
            continue
        at, _, given = tokens.at, tokens.name(), attributes(tokens)
        if stream not in types:
            types[stream], added[stream], ends[stream] = dict(given), [], tokens.peek(-1).at
            continue
        for name, kind in given:
            if name not in types[stream]:
                added[stream].append(f", `{name}` {kind}")
            if (earlier := types[stream].setdefault(name, kind)) != kind and {earlier, kind} not in _ALIKE:
                raise CompileError(at, f"{stream}.{name} is already defined as {earlier}, and cannot also be {kind}")
        if tokens.peek().kind != "end":
            tokens.expect(";")
        edits.append(_Edit(start, _end_of_last(tokens), ""))
    return sorted([*edits, *(_Edit(end, end, "".join(added[stream])) for stream, end in ends.items())])


def _each(tokens: TokenCursor, *keywords: str) -> Iterator[int]:
    """Yield the offset of each run of these keywords, with the cursor just past it."""
    while tokens.peek().kind != "end":
        if all(tokens.peek(ahead).keyword == keyword for ahead, keyword in enumerate(keywords)):
            at, tokens.position = tokens.at, tokens.position + len(keywords)
            yield at
        else:
            tokens.position += 1


def _end_of_last(tokens: TokenCursor) -> int:
    return tokens.peek(-1).at + len(tokens.peek(-1).text)


def _edited(text: str, edits: list[_Edit]) -> str:
    pieces, done = list[str](), 0
    for start, end, replacement in edits:
        pieces += text[done:start], replacement
        done = end
    return "".join([*pieces, text[done:]])
