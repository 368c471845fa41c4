"""Rules that an operator applies. They are kept in the store, and the last change wins: theirs, or the file's."""

import logging
from typing import Literal

from msgspec import Struct

from ..model.errors import RoadpulseError
from ..store import checkpoints, state
from ..store.database import Store
from . import trial
from .desk import Desk
from .rules import DEFAULT_RULES, Rules

log = logging.getLogger(__name__)

Source = Literal["default", "file", "applied"]


class _Book(Struct):
    file: str | None = None  # The text of the rules file at the last start that named one.
    applied: str | None = None


def at_start(store: Store, configured: Rules, *, from_file: bool) -> Rules:
    """The rules to run."""
    store.claim()
    book = _load(store)
    if from_file and configured.text != book.file:
        if book.applied is not None:
            kept = store.path.with_name(f"{store.path.name}-replaced.siddhi")
            kept.write_text(book.applied, encoding="utf-8")
            log.warning("The rules file is new or changed, so it replaces the applied rules. They are in %s.", kept)
        with store.write() as db:
            state.save(db, "rules", book := _Book(configured.text))
    if book.applied is None or book.applied == configured.text:
        return configured
    log.warning(
        "Running the rules that were applied in the dashboard, not %s. To go back, apply those there, or %s.",
        *(("the rules file", "edit the file") if from_file else ("the default ones", "name a new file in --rules")),
    )
    try:
        return Rules(book.applied, configured.trusted)
    except RoadpulseError as error:
        raise RoadpulseError(f"The applied rules no longer work. Name a new file in --rules. {error}") from error


def source(desk: Desk) -> Source:
    text = desk.rules.text
    return "default" if text == DEFAULT_RULES else "applied" if text == _load(desk.store).applied else "file"


def apply(desk: Desk, text: str) -> None:
    """Their windows are filled from the log in another process, so rules that are too costly never reach the desk."""
    Rules(text)
    with desk.editing:
        position, clock, snapshot = trial.prepare(desk.store, text, desk.rules.trusted)
        with desk.paused():
            book = _load(desk.store)
            # The default rules are not kept, so that a later release can improve them.
            book.applied = None if text == DEFAULT_RULES and book.file is None else text
            with desk.store.write() as db:
                state.save(db, "rules", book)
                checkpoints.drop(db)
                checkpoints.add(db, position, clock, snapshot)
            desk.rebuild(text)


def _load(store: Store) -> _Book:
    with store.read() as db:
        return state.load(db, "rules", _Book) or _Book()
