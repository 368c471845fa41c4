"""Notifications that a target has refused."""

from msgspec import Struct

from ...desk.notifications.notifier import Notifier
from ...store import outbox
from ...store.outbox import Notification
from ..site import Site
from .routes import RequestBody, Routes


class RefusedChoice(RequestBody):
    """Leave out `ids` to mean all."""

    ids: list[int] | None = None


class Resolved(Struct):
    notifications: int


def add_to(routes: Routes, site: Site, notifier: Notifier) -> None:
    def list_refused_notifications() -> list[Notification]:
        """The first 1,000 that were set aside, each with the target's reason."""
        with site.desk.store.read() as db:
            return outbox.refused(db)

    def send_again(given: RefusedChoice) -> Resolved:
        """Puts refused notifications back in their targets' queues."""
        return Resolved(notifier.resolve_refused(given.ids, send=True))

    def discard(given: RefusedChoice) -> Resolved:
        """Deletes refused notifications. Their alerts stay."""
        return Resolved(notifier.resolve_refused(given.ids, send=False))

    routes.add("GET", "/notifications", "Notifications", list_refused_notifications)
    routes.add("POST", "/notifications/retry", "Notifications", send_again)
    routes.add("POST", "/notifications/discard", "Notifications", discard)
