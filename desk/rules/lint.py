"""Warns of rules that compile, but cannot do what their writer meant."""

import operator
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple, get_args

from msgspec import Struct

from ...cep.errors import CompileError, suggest
from ...cep.language import tree
from ...cep.language.parser import parse
from ...cep.language.tree import Call, Constant, Expression, Name, Operation, Query
from ...model.annotated import INCIDENT_KINDS, LEVEL_NAMES
from ...model.incidents import IncidentStatus
from .contract import CHANGES, role
from .expansion import Expansion

MOST_WARNINGS = 50

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.eq,  # To differ from a value that never occurs is as much a slip.
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FALLBACKS = "coalesce", "str:coalesce", "default"


class RulesFault(Struct):
    """A mistake or a warning. Lines and columns count from 1, and are null when it has no one place."""

    line: int | None
    column: int | None
    message: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}" if self.line else self.message


class _Fact(NamedTuple):
    """What is known of an attribute of a stream."""

    values: Collection[str] | Collection[int] = ()  # All that it can have, if they are few.
    proves: tuple[str, ...] = ()  # What the report has ("place", "road") if this is not null.
    needs: str = ""  # What the report must have, or this is null or has a gap.
    at: int | None = None  # Where an earlier query built that gap into it.


_Facts = dict[str, _Fact]

_ROAD, _LEVEL = _Fact(proves=("place", "road"), needs="road"), _Fact(tuple(LEVEL_NAMES))
_GIVEN: dict[str, _Facts] = {
    "Report": {
        **dict.fromkeys(
            ("place", "place_words", "spot", "lat", "lon", "precision_m"), _Fact(proves=("place",), needs="place")
        ),
        "road": _ROAD,
        "level": _LEVEL,
        "incident": _Fact(INCIDENT_KINDS),
        "incident_id": _Fact(proves=("place",)),
        "incident_status": _Fact(get_args(IncidentStatus), proves=("place",)),
    },
    CHANGES: {
        "road": _ROAD,
        "level": _LEVEL,
        "announced_level": _LEVEL,
        "type": _Fact(("jam", *INCIDENT_KINDS)),
        "cause": _Fact(INCIDENT_KINDS),
        "status": _Fact(get_args(IncidentStatus)),
    },
}


def warnings(rules: Expansion) -> list[RulesFault]:
    """Return the first warnings, in the order of the text. Rules that do not parse have none."""
    try:
        app = parse(rules.text)
    except (CompileError, RecursionError):
        return []
    found: list[RulesFault] = []
    for at, message in sorted({*_check_app(app)}):
        if len(found) < MOST_WARNINGS and (at := rules.origin(at)) is not None:
            line, column = rules.written.count("\n", 0, at) + 1, at - rules.written.rfind("\n", 0, at)
            found.append(RulesFault(line, column, message))
    return found


def _check_app(app: tree.AppTree) -> Iterator[tuple[int, str]]:
    queries = [
        (query, rule.keys if isinstance(rule, tree.Partition) else ())
        for rule in app.rules
        for query in (rule.queries if isinstance(rule, tree.Partition) else [rule])
    ]
    feeders = Counter(query.output.target for query, _ in queries)
    stored = {each.stream.name for each in app.definitions if isinstance(each, tree.TableDefinition)}
    read = {each.name for query, _ in queries for each in query.inputs} | {each.input.name for each in app.aggregations}
    streams = {
        name: {attribute: _GIVEN[name].get(attribute, _Fact()) for attribute, _ in each.stream.attributes}
        for each in app.definitions
        if (name := each.stream.name) in _GIVEN and not feeders[name]
    }
    for query, keys in queries:
        scope, target = _Scope(query, keys, streams), query.output.target
        yield from scope.impossible_values()
        if feeders[target] == 1 and target not in stored:  # Of a stream with several feeders, nothing is certain.
            streams[target] = scope.selected
        if role(target) == "Alert":
            yield from _check_message(scope.selected.get("message", _Fact()), query.output.at)
        elif target not in read and target not in stored:
            yield from _check_name(query)


def _check_message(message: _Fact, output_at: int) -> Iterator[tuple[int, str]]:
    if lacked := message.needs:
        mend = f"Filter on [not ({lacked} is null)], or give it a stand-in with coalesce"
        yield message.at or output_at, f"the message has a gap when there is no {lacked}. {mend}"


def _check_name(query: Query) -> Iterator[tuple[int, str]]:
    """Check the name of a stream that nothing reads."""
    at, name = query.output.at, query.output.target
    stem, ending = name.removesuffix("s")[:-5], name.removesuffix("s")[-5:].lower()
    if ending.startswith("a") and sorted(ending) == sorted("alert"):  # Also with two letters swapped.
        yield at, f"{name} is never announced, as its name does not end in 'Alert'. Did you mean '{stem}Alert'?"
    elif "alert" in name.lower() or any(column.name == "message" for column in query.selection.columns):
        yield at, f"{name} is never announced, as its name does not end in 'Alert', and no query reads it"
    elif name != "Condition" and get_close_matches(name.lower()[:100], ["condition"], cutoff=0.85):
        yield at, f"{name} is never drawn on the map. Did you mean 'Condition'?"


class _Scope:
    """What is known of the names in a query, once its conditions have held."""

    def __init__(self, query: Query, keys: Iterable[tree.PartitionKey], streams: dict[str, _Facts]) -> None:
        self._inputs = inputs = query.inputs
        self._facts = [streams.get(each.name, {}) for each in inputs]
        self._proved = set[tuple[int, str]]()
        self._conditions: list[tuple[Expression, int | None]] = [
            (test, side) for side, each in enumerate(inputs) for test in (*each.filters, *each.late_filters)
        ]
        if isinstance(query.input, tree.Join) and query.input.condition:
            self._conditions.append((query.input.condition, None))
        for test, side in self._conditions:
            self._proved |= self._proofs(test, True, side)
        for key in keys:  # A partition drops an event whose key is null.
            for side in (side for side, each in enumerate(inputs) if each.name == key.stream):
                self._proved |= self._proofs_of_value(key.by, side) if isinstance(key.by, Name) else set()
        self._columns = {column.name: column.expression for column in query.selection.columns}
        self._having = having = query.selection.having and tree.rewrite(query.selection.having, self._as_selected)
        self._proved |= self._proofs(having, True, None) if having else set()
        everything = {name: Name(0, name) for facts in self._facts for name in facts}
        self.selected = {name: self._fact(value, self._proved) for name, value in (self._columns or everything).items()}

    def impossible_values(self) -> Iterator[tuple[int, str]]:
        others = [(each, None) for each in (*self._columns.values(), self._having) if each]
        for expression, side in (*self._conditions, *others):
            for node in tree.walk(expression):
                if isinstance(node, Operation) and node.operator in _COMPARISONS:
                    yield from self._check_comparison(node, side)

    def _check_comparison(self, node: Operation, side: int | None) -> Iterator[tuple[int, str]]:
        holds, (left, right) = _COMPARISONS[node.operator], node.operands
        name, constant = (left, right) if isinstance(left, Name) else (right, left)
        if not (isinstance(name, Name) and isinstance(constant, Constant)):
            return
        value, values = constant.value, [*self._look_up(name, side)[1].values]
        if not values or isinstance(value, str) != isinstance(values[0], str):
            return
        if isinstance(value, str):
            if value not in values and holds is operator.eq:
                yield constant.at, f"{name.name} is never '{value[:50]}'{suggest(value, map(str, values))}"
        elif not any(holds(int(each), value) if name is left else holds(value, int(each)) for each in values):
            yield constant.at, f"{name.name} is always a whole number from {values[0]} to {values[-1]}"

    def _as_selected(self, node: object) -> object:
        """Return what a name in `having` stands for: an input's attribute, or else nothing that is known."""
        if not isinstance(node, Name) or node.source or node.name not in self._columns:
            return node
        return value if isinstance(value := self._columns[node.name], Name) else Name(node.at, "")

    def _look_up(self, name: Name, side: int | None) -> tuple[int, _Fact]:
        """Return which input a name is of, and what is known of it. `side` is the input whose filter holds it."""
        for at, (source, facts) in enumerate(zip(self._inputs, self._facts, strict=True)):
            is_meant = name.source == (source.alias or source.name) if name.source else side in (at, None)
            if is_meant and name.name in facts:
                return at, facts[name.name]
        return 0, _Fact()

    def _proofs_of_value(self, name: Expression, side: int | None) -> set[tuple[int, str]]:
        at, fact = self._look_up(name, side) if isinstance(name, Name) else (0, _Fact())
        return {(at, each) for each in fact.proves}

    def _proofs(self, test: Expression, outcome: bool, side: int | None) -> set[tuple[int, str]]:
        """Return what each input is sure to have, when a test has this outcome."""
        match test:
            case Operation(operator="not"):
                return self._proofs(test.operands[0], not outcome, side)
            case Operation(operator="and" | "or"):
                first, *others = (self._proofs(each, outcome, side) for each in test.operands)
                return first.union(*others) if (test.operator == "and") == outcome else first.intersection(*others)
            case Operation() | Call():  # With a null, `is null` and `!=` are true, and all else is false.
                is_true_of_null = isinstance(test, Operation) and test.operator in ("is null", "!=")
                operands = test.operands if outcome != is_true_of_null else ()
                return {proof for each in operands for proof in self._proofs_of_value(each, side)}
            case _:
                return set()

    def _fact(self, value: Expression, proved: set[tuple[int, str]]) -> _Fact:
        """Return what is known of a selected value."""
        if isinstance(value, Name):
            side, fact = self._look_up(value, None)
            if (side, fact.needs) in proved:
                return fact._replace(needs="")
            return fact if fact.at and not fact.proves else fact._replace(at=value.at)
        if not isinstance(value, Call) or not value.operands:
            return _Fact()
        if value.name == "ifThenElse":
            test, *branches = value.operands
            outcomes = zip(branches, (True, False), strict=False)
            parts = [self._fact(each, proved | self._proofs(test, outcome, None)) for each, outcome in outcomes]
        elif value.name in _FALLBACKS:
            parts = [self._fact(value.operands[-1], proved)]
        else:
            is_text = value.name == "convert" or (value.name.startswith("str:") and value.name != "str:groupConcat")
            parts = [self._fact(each, proved) for each in value.operands if is_text]
        return next((_Fact(needs=part.needs, at=part.at) for part in parts if part.needs), _Fact())
