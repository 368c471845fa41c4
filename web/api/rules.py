"""Reading, checking, trying and applying the rules, and their history."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Path, Query
from msgspec import Struct, json, structs
from pydantic import Field

from ...cep import AppError
from ...desk.rules import DEFAULT_RULES, Rules, backtest, lint, rulebook
from ...desk.rules.expansion import THRESHOLDS, Expansion, Threshold, as_extension, extension
from ...desk.rules.lint import RulesFault
from ...model.errors import NotFoundError, RoadpulseError, RulesError
from ...model.times import parse_span
from ...store import alerts, rule_versions
from ...store.alerts import AlertFilter
from ...store.rule_versions import RulesVersion
from ..site import Site
from .routes import RequestBody, Routes

_PAGE = 50  # Versions.
_LAST_VERSION = 2**62


class RulesText(RequestBody):
    text: Annotated[str, Field(max_length=100_000)]


class ApplyRequest(RulesText):
    version: Annotated[int | None, Field(ge=0, le=_LAST_VERSION, description="The version that was edited.")] = None


class TrialRequest(RulesText):
    since: str | int | None = None
    until: str | int | None = None


class QueryRequest(RequestBody):
    query: Annotated[str, Field(max_length=10_000)]


class QueryAnswer(Struct):
    rows: list[dict[str, Any]]


class RunningRules(Struct):
    text: str
    default: str
    source: rulebook.RulesOrigin
    version: int
    thresholds: list[Threshold]
    warnings: list[RulesFault]
    extension: str | None


class RulesCheck(Struct):
    """The faults in some rules. `extension` is a whole file rewritten as additions to the defaults, if it can be."""

    error: RulesFault | None
    warnings: list[RulesFault]
    extension: str | None = None


class RulesHistory(Struct):
    """The newest versions first. `next` is the `before` of the next page."""

    versions: list[RulesVersion]
    next: int | None


class PastRules(RulesVersion):
    """One version of the rules, with the lines that were `added` and `removed` once the defaults are filled in."""

    text: str
    added: list[str]
    removed: list[str]


class TrialResult(backtest.BacktestResult, kw_only=True):
    """A backtest's result. `stored_by_rule` counts the alerts that were really raised between `since` and `until`."""

    stored_by_rule: dict[str, int]


def add_to(routes: Routes, site: Site) -> None:
    desk = site.desk

    def read_rules() -> RunningRules:
        """The SiddhiQL that is running, where it came from, and the default rules."""
        return _running(*desk.running_rules())

    def check_rules(given: RulesText) -> RulesCheck:
        """The first mistake, if there is one, and warnings of what would run but is probably not meant."""
        return _check(given.text, desk.rules)

    def try_rules(given: TrialRequest) -> TrialResult:
        """Runs them over the stored history, and changes nothing. It gives counts, and what is gained and lost."""
        since, until = (None if time is None else str(time) for time in (given.since, given.until))
        outcome = backtest.run(desk.store, given.text, desk.rules, *parse_span(since, until, site.timezone))
        with desk.store.read() as db:
            raised = alerts.counts(db, AlertFilter(since=outcome.since, until=outcome.until))["rule"]
        return TrialResult(**structs.asdict(outcome), stored_by_rule=dict(raised))

    def query_rules(given: QueryRequest) -> QueryAnswer:
        """Reads a table, a named window or an aggregation of the running rules, with an on-demand query."""
        return QueryAnswer(json.decode(backtest.query(desk.store, desk.rules.text, desk.rules, given.query)))

    def apply_rules(given: ApplyRequest) -> RunningRules:
        """They take over at once, with their windows filled. If `version` is not the running one, the status is 409."""
        version = desk.apply_rules(given.text, given.version)
        return _running(given.text, version, "default" if given.text == DEFAULT_RULES else "applied")

    def list_rule_versions(before: Annotated[int | None, Query(ge=0, le=_LAST_VERSION)] = None) -> RulesHistory:
        """Each time that other rules took over."""
        with desk.store.read() as db:
            found = rule_versions.newest(db, _PAGE + 1, before)
        return RulesHistory(found[:_PAGE], found[_PAGE - 1].version if len(found) > _PAGE else None)

    def read_rule_version(version: Annotated[int, Path(ge=0, le=_LAST_VERSION)]) -> PastRules:
        """To restore it, apply its text."""
        with desk.store.read() as db:
            if not (found := rule_versions.by_number(db, version)):
                raise NotFoundError(f"The rules have no version {version}.")
            text, earlier = (rulebook.text_of(db, each) for each in (found, rule_versions.by_number(db, version - 1)))
        now, then = _lines(text), _lines(earlier)
        added, removed = [*(now - then).elements()], [*(then - now).elements()]
        return PastRules(**structs.asdict(found), text=text, added=added, removed=removed)

    routes.add("GET", "/rules", "Rules", read_rules)
    routes.add("POST", "/rules/check", "Rules", check_rules)
    routes.add("POST", "/rules/trial", "Rules", try_rules)
    routes.add("POST", "/rules/query", "Rules", query_rules)
    routes.add("PUT", "/rules", "Rules", apply_rules)
    routes.add("GET", "/rules/history", "Rules", list_rule_versions)
    routes.add("GET", "/rules/history/{version}", "Rules", read_rule_version)


def _running(text: str, version: int, source: rulebook.RulesOrigin) -> RunningRules:
    warnings, shorter = ([], None) if text == DEFAULT_RULES else (lint.warnings(Expansion(text)), as_extension(text))
    return RunningRules(text, DEFAULT_RULES, source, version, [*THRESHOLDS.values()], warnings, shorter)


def _check(text: str, running: Rules) -> RulesCheck:
    try:
        rules = Rules(text)
    except AppError as error:
        return RulesCheck(RulesFault(error.line, error.column, error.cause), [])
    except RulesError as error:
        return RulesCheck(RulesFault(None, None, str(error)), lint.warnings(Expansion(text)))
    check = RulesCheck(None, lint.warnings(rules.expansion))
    if ended := [name for name in running.alert_streams if name not in rules.alert_streams]:
        words = f"These rules replace the running ones, so there will be no more of: {', '.join(ended)}."
        check.warnings.append(RulesFault(None, None, words))
    if not rules.expansion.is_extension and text != DEFAULT_RULES:
        check.extension = as_extension(text) or _beside_defaults(rules)
    return check


def _beside_defaults(rules: Rules) -> str | None:
    """Return a whole file as an extension, if it raises none of the default alerts and can run beside them."""
    if not {*rules.alert_streams} & {*Rules().alert_streams}:
        with suppress(RoadpulseError):
            return Rules(extension(rules.text)).text
    return None


def _lines(text: str) -> Counter[str]:
    with suppress(AppError):  # An old version may set a threshold that is gone.
        text = Expansion(text).text
    return Counter(filter(None, map(str.strip, text.splitlines())))
