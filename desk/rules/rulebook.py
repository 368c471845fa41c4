"""Rules that an operator applies. They are kept in the store, and the last change wins: theirs, or the file's."""

import logging
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from ...model.errors import RoadpulseError
from ...store import state
from ...store.database import Store
from ...store.log import Position
from ...store.sql import Db
from ..trust import Trust
from .engine import DEFAULT_RULES, Rules

log = logging.getLogger(__name__)

RulesOrigin = Literal["default", "file", "applied"]


class _Book(Struct):
    file: str | None = None  # The text of the rules file at the last start that named one.
    applied: str | None = None
    last_good: str | None = None  # What ran before the present rules, if not the default ones.
    stopped: str | None = None  # Why the present rules took the place of others.


def at_start(store: Store, configured: Rules, *, from_file: bool) -> Rules:
    """Return the rules to run: the configured ones, or those that were applied since."""
    store.claim()
    with store.read() as db:
        book = _load(db)
    if from_file and configured.text != book.file:
        if book.applied is not None:
            kept = store.path.with_name(f"{store.path.name}-replaced.siddhi")
            kept.write_text(book.applied, encoding="utf-8")
            log.warning("The rules file is new or changed, so it replaces the applied rules. They are in %s.", kept)
        with store.write() as db:
            state.save(db, "rules", book := _Book(configured.text, last_good=book.applied or book.file))
    if book.applied is None or book.applied == configured.text:
        return configured
    if book.stopped is None:
        log.warning(
            "Running the rules that were applied in the dashboard, not %s. To go back, apply those there, or %s.",
            *(("the rules file", "edit the file") if from_file else ("the default ones", "name a new file in --rules")),
        )
    try:
        return Rules(book.applied, configured.trust, configured.language)
    except RoadpulseError as error:
        raise RoadpulseError(f"The applied rules no longer work. Name a new file in --rules. {error}") from error


def origin(db: Db, text: str) -> RulesOrigin:
    """Tell where the running rules came from."""
    return "default" if text == DEFAULT_RULES else "applied" if text == _load(db).applied else "file"


def save_applied(db: Db, text: str, before: str, checkpoint: tuple[Position, bytes] | None) -> None:
    """Keep rules that an operator has applied, with their memory in place of the last rules'."""
    book = _load(db)
    # The default rules are not kept, so that a later release can improve them.
    book.applied = None if text == DEFAULT_RULES and book.file is None else text
    book.last_good, book.stopped = None if before == DEFAULT_RULES else before, None
    state.save(db, "rules", book)
    state.drop_checkpoints(db)
    if checkpoint:
        state.add_checkpoint(db, *checkpoint)


def go_back(store: Store, text: str, cause: str) -> str:
    """Put the last good rules in the place of these, which have passed their limits. Return their text."""
    kept = store.path.with_name(f"{store.path.name}-stopped.siddhi")
    with suppress(OSError):
        kept.write_text(text, encoding="utf-8")
    with store.write() as db:
        book = _load(db)
        good = book.last_good if book.last_good and book.last_good != text else DEFAULT_RULES
        back = "the default ones" if good == DEFAULT_RULES else "the last good ones"
        stopped = f"The rules were stopped, and {back} are running. {cause} Mend them in {kept}, and apply them again."
        state.save(db, "rules", _Book(book.file, good, stopped=stopped))
        state.drop_checkpoints(db)
    log.error("%s", stopped)
    return good


def why_stopped(db: Db) -> str | None:
    return _load(db).stopped


def save_reviewed(db: Db, rules: Rules | None) -> None:
    """Note that these rules have been shown every open incident as it stands. None says that no rules have."""
    state.save(db, "reviewed", rules.text if rules else "")
    if rules:
        state.save(db, "trust", rules.trust)


def is_reviewed(db: Db, rules: Rules) -> bool:
    return state.load(db, "reviewed", str) == rules.text and has_same_trust(db, rules)


def has_same_trust(db: Db, rules: Rules) -> bool:
    return state.load(db, "trust", Trust) in (None, rules.trust)


def _load(db: Db) -> _Book:
    return state.load(db, "rules", _Book) or _Book()
