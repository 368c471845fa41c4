"""Finding and deleting all that the store has of a post or of an author."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import json
from msgspec.structs import replace

from ..model.envelopes import ReportEvent
from ..model.errors import RoadpulseError
from . import alerts, checkpoints, erasure, inbox, posts
from .alerts import Alert, AlertFilter
from .database import Store

_ALERTS = 500  # In one transaction.


def forget(store: Store, *, post_id: str | None = None, author: str | None = None) -> int:
    """Returns how many posts went. The desk must be paused or absent, and `erasure.scrub` must follow.

    A post's id also finds a retweet or an edit that stands for it. Cut short, it can be run again.
    """
    post_id, author = post_id or None, posts.handle(author or "") or None
    if bool(post_id) == bool(author):
        raise RoadpulseError("Give either a post's id or an author.")
    with store.read() as db:
        query = "SELECT key, position, id, time FROM posts WHERE id = ?1 OR original_id = ?1 ORDER BY key"
        by_author = "SELECT key, position, id, time FROM posts WHERE author = ? ORDER BY key"
        found = (db.execute(by_author, (author,)) if author else db.execute(query, (post_id,))).fetchall()
    if found:
        with store.write() as db:
            checkpoints.drop(db, after=found[0][1])
        _clear_alerts(store, {row[2] for row in found}, author, since=min(row[3] for row in found))
        for _ in erasure.erase(store, [row[:2] for row in found]):
            pass
    with store.write() as db:
        failed = db.execute("DELETE FROM failures WHERE id = ? OR author = ?", (post_id, author)).rowcount
        db.execute("DELETE FROM muted WHERE author = ?", (author,))
    return len(found) + failed + _clear_inbox(store, post_id, author)


def _clear_alerts(store: Store, ids: set[str], author: str | None, since: int) -> None:
    """An alert stays, less these posts, if it rests on others too and neither quotes their ids nor their author."""
    names = re.compile(rf"(?<!\w){re.escape(author)}(?!\w)", re.IGNORECASE) if author else None

    def quotes(alert: Alert) -> bool:
        said = " ".join([alert.message, alert.key, json.encode(list(alert.fields.values())).decode()])
        return bool(names and names.search(said)) or not ids.isdisjoint(re.findall(r'[^\s",\[\]]*\w', said))

    with store.read() as db:
        touched = [
            alert
            for alert in alerts.each(db, AlertFilter(since=since))
            if (not ids.isdisjoint(alert.posts) if alert.posts else quotes(alert))
        ]
    for start in range(0, len(touched), _ALERTS):
        with store.write(durable=False) as db:
            for alert in touched[start : start + _ALERTS]:
                if (others := [post for post in alert.posts if post not in ids]) and not quotes(alert):
                    alerts.update(db, replace(alert, posts=others))
                else:
                    alerts.remove(db, alert)


def _clear_inbox(store: Store, post_id: str | None, author: str | None) -> int:
    """A waiting post turns into a tick, which keeps its place in its publisher's order."""

    def doomed(event: ReportEvent) -> bool:
        return (event.author or "").lower() == author if author else post_id in (event.post_id, event.original_id)

    def tick(event: ReportEvent) -> Sequence[Any]:
        return ReportEvent(*event[:4], "tick", "", None, None, event.posted, None, None, 0.0, 0.0, 0.0, 0, None, "")

    gone: set[str] = set()
    with store.read() as db:
        for arrival, _ in inbox.arrivals(db, after=0):
            delivery = inbox.get(db, arrival)
            events = list(map(ReportEvent._make, delivery.events)) if delivery.stream == "Report" else []
            if ids := {event.post_id for event in events if doomed(event)}:
                gone |= ids
                with store.write() as writer:
                    inbox.rewrite(writer, arrival, [tick(event) if doomed(event) else event for event in events])
    return len(gone)
