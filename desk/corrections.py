"""What an operator can put right. The rules then go on as if it had always been so, and raise nothing for the past."""

from collections.abc import Callable

from msgspec.structs import replace

from ..model.annotated import Spot
from ..model.errors import NotFoundError, RoadpulseError
from ..store import alerts, blocks, checkpoints, corrections, erasure, forgetting, log, posts
from ..store.alerts import Alert
from ..store.corrections import Stored
from ..store.database import Db
from . import recovery
from .desk import Desk


def dismiss(desk: Desk, post_id: str, dismissed: bool = True) -> str:
    """Returns the post's line."""
    return _correct(desk, post_id, lambda db, post: corrections.dismiss(db, post.key, dismissed))


def move(desk: Desk, post_id: str, spot: Spot) -> str:
    """Returns the post's line."""

    def change(db: Db, post: Stored) -> None:
        if post.kind == "other":
            raise RoadpulseError("That post is not a report, so it has no place on the map.")
        corrections.move(db, post, spot)
        blocks.outdate(db, [post.key])

    return _correct(desk, post_id, change)


def mute(desk: Desk, author: str, muted: bool = True) -> None:
    """A muted author's posts are stored, and count as dismissed, the earlier ones too."""
    if not (author := posts.handle(author)):
        raise RoadpulseError("Name the author.")
    with desk.paused():
        with desk.store.read() as db:
            first = _first_by(db, author, recovery.recent(db, desk.rules, desk.progress.clock))
        with desk.store.write() as db:
            corrections.mute(db, author, muted)
            if first is not None:
                checkpoints.drop(db, after=first)
        if first is not None:
            desk.rebuild()


def acknowledge(desk: Desk, alert_id: str, acknowledged: bool = True) -> Alert:
    with desk.paused():
        with desk.store.read() as db:
            if not (alert := alerts.by_id(db, alert_id)):
                raise NotFoundError("The store has no alert with that id.")
        with desk.store.write() as db:
            alerts.update(db, alert := replace(alert, acknowledged=acknowledged))
    return alert


def forget(desk: Desk, *, post_id: str | None = None, author: str | None = None) -> int:
    """Returns how many posts went."""
    with desk.editing:
        with desk.paused():
            try:
                count = forgetting.forget(desk.store, post_id=post_id, author=author)
            finally:
                desk.rebuild()
        erasure.scrub(desk.store, alone=False)
    return count


def _correct(desk: Desk, post_id: str, change: Callable[[Db, Stored], None]) -> str:
    with desk.paused():
        with desk.store.write() as db:
            if not (post := corrections.find(db, post_id)):
                raise NotFoundError("The store has no post with that id.")
            change(db, post)
            recent = recovery.recent(db, desk.rules, desk.progress.clock)
            if counts := post.kind == "report" and log.row_end(db, post.position) > recent:
                checkpoints.drop(db, after=post.position)
            (line,) = posts.by_key(db, [post.key])
        if counts:
            desk.rebuild()
    return line


def _first_by(db: Db, author: str, after: int) -> int | None:
    """A position before the author's first event after this one."""
    for position, entries in log.rows(db, after):
        if any(entry.post and entry.values["author"] == author for entry in entries):
            return after
        after = position
    return None
