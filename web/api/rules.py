"""Reading, checking, trying and applying the rules."""

from typing import Annotated, Any

from msgspec import Struct, json, structs
from pydantic import Field

from ...cep import AppError
from ...desk.rules import DEFAULT_RULES, Rules, backtest, rulebook
from ...model.errors import RulesError
from ...store import alerts
from ...store.alerts import AlertFilter
from ..site import Site
from .routes import RequestBody, Routes, parse_span


class RulesText(RequestBody):
    text: Annotated[str, Field(max_length=100_000)]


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


class RulesFault(Struct):
    """Lines and columns count from 1, and are null when the mistake has no one place."""

    line: int | None
    column: int | None
    message: str


class RulesCheck(Struct):
    error: RulesFault | None


class TrialResult(backtest.BacktestResult, kw_only=True):
    """`stored_by_rule` counts the alerts that were in fact raised between `since` and `until`, the span covered."""

    stored_by_rule: dict[str, int]


def add_to(routes: Routes, site: Site) -> None:
    desk = site.desk

    def read_rules() -> RunningRules:
        """The SiddhiQL that is running, where it came from, and the default rules."""
        with desk.store.read() as db:
            return RunningRules(desk.rules.text, DEFAULT_RULES, rulebook.origin(db, desk.rules.text))

    def check_rules(given: RulesText) -> RulesCheck:
        """The first mistake, if there is one."""
        try:
            Rules(given.text)
        except AppError as error:
            return RulesCheck(RulesFault(error.line, error.column, error.cause))
        except RulesError as error:
            return RulesCheck(RulesFault(None, None, str(error)))
        return RulesCheck(None)

    def try_rules(given: TrialRequest) -> TrialResult:
        """Runs them over the stored history, and changes nothing. It gives counts and the last 100 alerts."""
        since, until = (None if time is None else str(time) for time in (given.since, given.until))
        outcome = backtest.run(desk.store, given.text, desk.rules, *parse_span(since, until, site.timezone))
        with desk.store.read() as db:
            raised = alerts.counts(db, AlertFilter(since=outcome.since, until=outcome.until))["rule"]
        return TrialResult(**structs.asdict(outcome), stored_by_rule=dict(raised))

    def query_rules(given: QueryRequest) -> QueryAnswer:
        """Reads a table, a named window or an aggregation of the running rules, with an on-demand query."""
        return QueryAnswer(json.decode(backtest.query(desk.store, desk.rules.text, desk.rules, given.query)))

    def apply_rules(given: RulesText) -> RunningRules:
        """They take over at once, with their windows filled from the store, and raise nothing for the past."""
        desk.apply_rules(given.text)
        return read_rules()

    routes.add("GET", "/rules", "Rules", read_rules)
    routes.add("POST", "/rules/check", "Rules", check_rules)
    routes.add("POST", "/rules/trial", "Rules", try_rules)
    routes.add("POST", "/rules/query", "Rules", query_rules)
    routes.add("PUT", "/rules", "Rules", apply_rules)
