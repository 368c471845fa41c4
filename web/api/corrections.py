"""Dismissing and moving reports, acknowledging alerts, muting authors, and forgetting."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import Field

from ...app.forgetting import ForgetResult
from ...model.alerts import Alert
from ...store import corrections, posts
from ...store.posts import StoredPost, stored
from ..site import Site
from .places import Somewhere, spot_of
from .routes import RequestBody, Routes

_Source = Annotated[str | None, Field(max_length=100, description="The `source` of the author's posts.")]


class DismissRequest(RequestBody):
    id: str
    dismissed: bool = True


class MoveRequest(Somewhere):
    """Give a known place's name, or a latitude and a longitude. With both, the name only labels the point."""

    id: str
    moved: bool = True


class AcknowledgeRequest(RequestBody):
    id: str
    acknowledged: bool = True


class MuteRequest(RequestBody):
    author: Annotated[str, Field(max_length=1000)]
    muted: bool = True
    source: _Source = None


class ForgetRequest(RequestBody):
    """Give a post's id or an author. With both, the author says which of several posts with that id is meant."""

    id: str | None = None
    author: str | None = None
    source: _Source = None


def add_to(routes: Routes, site: Site) -> None:
    desk = site.desk

    def corrected(keys: Sequence[int]) -> StoredPost:
        with desk.store.read() as db:
            return stored(posts.by_key(db, keys)[0])

    def dismiss_report(given: DismissRequest) -> StoredPost:
        """Takes it off the map and out of searches and exports, or puts it back."""
        return corrected(desk.correct(corrections.dismiss, given.id, given.dismissed))

    def move_report(given: MoveRequest) -> StoredPost:
        """Gives it one location in place of its own. `"moved": false` gives it those back."""
        return corrected(desk.correct(corrections.move, given.id, spot_of(site, given) if given.moved else None))

    def acknowledge_alert(given: AcknowledgeRequest) -> Alert:
        """Marks it as seen, on every open page."""
        return desk.acknowledge(given.id, given.acknowledged)

    def list_muted() -> list[str]:
        """The muted authors, in lower case."""
        with desk.store.read() as db:
            return corrections.muted(db)

    def mute_author(given: MuteRequest) -> list[str]:
        """A muted author's posts, past and future, are stored and count as dismissed. Returns all who are muted."""
        desk.correct(corrections.mute, given.author, given.muted, given.source)
        return list_muted()

    def forget(given: ForgetRequest) -> ForgetResult:
        """Deletes a post, or an author's posts, as `roadpulse forget` does. It cannot be undone."""
        in_store = partial(desk.forget, post_id=given.id, author=given.author, source=given.source)
        if not site.forget_everywhere:
            return ForgetResult(in_store(), [], [])
        return site.forget_everywhere(in_store, given.id, given.author, given.source)

    routes.add("POST", "/reports/dismiss", "Corrections", dismiss_report)
    routes.add("POST", "/reports/move", "Corrections", move_report)
    routes.add("POST", "/alerts/acknowledge", "Corrections", acknowledge_alert)
    routes.add("GET", "/muted", "Corrections", list_muted)
    routes.add("POST", "/muted", "Corrections", mute_author)
    routes.add("POST", "/forget", "Corrections", forget)
