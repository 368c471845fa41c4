"""Which rules run. Every change is kept as a version, and the last one wins: an operator's, or the file's."""

import logging
from contextlib import suppress
from typing import Literal

from ...model.errors import ConflictError, RoadpulseError
from ...store import rule_versions, state
from ...store.database import Store
from ...store.log import Position
from ...store.rule_versions import Origin, RulesVersion
from ...store.sql import Db
from ..trust import Trust
from .engine import Rules
from .expansion import DEFAULT_RULES

log = logging.getLogger(__name__)

RulesOrigin = Literal["default", "file", "applied"]

_SINCE_START = "applied", "fallback"


def at_start(store: Store, configured: Rules, *, from_file: bool) -> Rules:
    """Return the rules to run: the configured ones, or those that were applied since."""
    store.claim()
    with store.read() as db:
        current, file = rule_versions.current(db), rule_versions.last_file(db)
        text = text_of(db, current)
        is_new_file = from_file and not (file and text_of(db, file) == configured.text)
    is_applied = current is not None and current.origin in _SINCE_START
    if is_new_file or not current or (text != configured.text and not is_applied):
        if is_applied and text not in (DEFAULT_RULES, configured.text):
            kept = store.path.with_name(f"{store.path.name}-replaced.siddhi")
            kept.write_text(text, encoding="utf-8")
            log.warning("The rules file is new or changed, so it replaces the applied rules. They are in %s.", kept)
        with store.write() as db:
            _add(db, "file" if from_file else "default", configured.text)
        return configured
    if text == configured.text:
        return configured
    if current.origin == "applied":
        log.warning(
            "Running the rules that were applied in the dashboard, not %s. To go back, apply those there, or %s.",
            *(("the rules file", "edit the file") if from_file else ("the default ones", "name a new file in --rules")),
        )
    try:
        return Rules(text, configured.trust, configured.language)
    except RoadpulseError as error:
        raise RoadpulseError(f"The applied rules no longer work. Name a new file in --rules. {error}") from error


def text_of(db: Db, version: RulesVersion | None) -> str:
    return (version and rule_versions.text(db, version.version)) or DEFAULT_RULES


def running_version(db: Db) -> int:
    """Return the number of the running rules, or 0 if the store has no history of rules."""
    return current.version if (current := rule_versions.current(db)) else 0


def origin(db: Db, text: str) -> RulesOrigin:
    """Tell where the running rules came from."""
    current = rule_versions.current(db)
    is_applied = current and current.origin in _SINCE_START and text == text_of(db, current)
    return "default" if text == DEFAULT_RULES else "applied" if is_applied else "file"


def check_version(db: Db, edited: int | None) -> None:
    """Raise `ConflictError` if a change was made from a version that is not the running one."""
    if edited is not None and edited != (running := running_version(db)):
        raise ConflictError(
            f"Your rules were not applied. You edited version {edited}, but the rules have been changed since, and "
            f"version {running} is running. Look at that change, and then apply again from version {running}."
        )


def save_applied(db: Db, text: str, before: str, checkpoint: tuple[Position, bytes] | None) -> None:
    """Keep rules that an operator has applied, with their memory in place of the last rules'."""
    _note_running(db, before)
    _add(db, "applied", text)
    state.drop_checkpoints(db)
    if checkpoint:
        state.add_checkpoint(db, *checkpoint)


def go_back(store: Store, text: str, cause: str) -> str:
    """Put the last good rules in the place of these, which have passed their limits. Return their text."""
    kept = store.path.with_name(f"{store.path.name}-stopped.siddhi")
    with suppress(OSError):
        kept.write_text(text, encoding="utf-8")
    with store.write() as db:
        has_gone_back = _note_running(db, text).origin == "fallback"  # A second time goes straight to the defaults.
        rule_versions.stop_current(db, cause)
        good = DEFAULT_RULES if has_gone_back else text_of(db, rule_versions.last_good(db))
        try:
            Rules(good)
        except RoadpulseError:  # They were written for an earlier release.
            good = DEFAULT_RULES
        _add(db, "fallback", good)
        state.drop_checkpoints(db)
        log.error("%s The stopped text is also in %s.", why_stopped(db), kept)
    return good


def why_stopped(db: Db) -> str | None:
    """Say why the running rules took the place of others, if nobody chose that."""
    match rule_versions.newest(db, 2):
        case [running, stopped] if running.origin == "fallback":
            back = "the default ones" if text_of(db, running) == DEFAULT_RULES else "the last good ones"
            mend = f"Open version {stopped.version} under Rules, mend it, and apply it again."
            return f"The rules were stopped, and {back} are running. {stopped.stopped} {mend}"
        case _:
            return None


def save_reviewed(db: Db, rules: Rules | None) -> None:
    """Note that these rules have been shown every open incident as it stands. None says that no rules have."""
    state.save(db, "reviewed", rules.expansion.text if rules else "")
    if rules:
        state.save(db, "trust", rules.trust)


def is_reviewed(db: Db, rules: Rules) -> bool:
    return state.load(db, "reviewed", str) == rules.expansion.text and has_same_trust(db, rules)


def has_same_trust(db: Db, rules: Rules) -> bool:
    return state.load(db, "trust", Trust) in (None, rules.trust)


def _add(db: Db, origin: Origin, text: str) -> None:
    # A file's text is always kept, since the next start compares the file with it.
    rule_versions.add(db, origin, None if text == DEFAULT_RULES and origin != "file" else text)


def _note_running(db: Db, text: str) -> RulesVersion:
    """Return the version of the running rules. Those that a program gave its own `Desk` get theirs now."""
    if (current := rule_versions.current(db)) and text_of(db, current) == text:
        return current
    _add(db, "default" if text == DEFAULT_RULES else "file", text)
    return rule_versions.newest(db, 1)[0]
