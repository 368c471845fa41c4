"""Reading, checking, trying and applying the rules."""

from typing import Annotated

from msgspec import Struct, structs
from pydantic import Field

from ...cep import AppError
from ...desk import rulebook, trial
from ...desk.rules import DEFAULT_RULES, Rules
from ...model.errors import RulesError
from ...store import alerts
from ...store.alerts import AlertFilter
from ..site import Site
from .moments import span
from .routes import Body, Routes


class RulesText(Body):
    text: Annotated[str, Field(max_length=100_000)]


class RulesOnTrial(RulesText):
    since: str | int | None = None
    until: str | int | None = None


class RunningRules(Struct):
    text: str
    default: str
    source: rulebook.Source


class Mistake(Struct):
    """Lines and columns count from 1, and are null when the mistake has no one place."""

    line: int | None
    column: int | None
    message: str


class Check(Struct):
    error: Mistake | None


class Trial(trial.Outcome, kw_only=True):
    """`stored_by_rule` counts the alerts that were in fact raised between `since` and `until`, the span covered."""

    stored_by_rule: dict[str, int]


def add_to(routes: Routes, site: Site) -> None:
    desk = site.desk

    def read_rules() -> RunningRules:
        """The SiddhiQL that is running, where it came from, and the default rules."""
        return RunningRules(desk.rules.text, DEFAULT_RULES, rulebook.source(desk))

    def check_rules(given: RulesText) -> Check:
        """The first mistake, if there is one."""
        try:
            Rules(given.text)
        except AppError as error:
            return Check(Mistake(error.line, error.column, error.cause))
        except RulesError as error:
            return Check(Mistake(None, None, str(error)))
        return Check(None)

    def try_rules(given: RulesOnTrial) -> Trial:
        """Runs them over the stored history, and changes nothing. It gives counts and the last 100 alerts."""
        since, until = (None if time is None else str(time) for time in (given.since, given.until))
        outcome = trial.run(desk.store, given.text, desk.rules.trusted, *span(since, until, site.timezone))
        with desk.store.read() as db:
            raised = alerts.counts(db, AlertFilter(since=outcome.since, until=outcome.until))["rule"]
        return Trial(**structs.asdict(outcome), stored_by_rule=dict(raised))

    def apply_rules(given: RulesText) -> RunningRules:
        """They take over at once, with their windows filled from the store, and raise nothing for the past."""
        rulebook.apply(desk, given.text)
        return read_rules()

    routes.add("GET", "/rules", "Rules", read_rules)
    routes.add("POST", "/rules/check", "Rules", check_rules)
    routes.add("POST", "/rules/trial", "Rules", try_rules)
    routes.add("PUT", "/rules", "Rules", apply_rules)
