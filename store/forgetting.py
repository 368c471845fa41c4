"""Finding and deleting all that the store has of a post or of an author."""

import re

from msgspec import json

from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.envelopes import to_line
from ..model.errors import RoadpulseError
from ..model.posts import Post, account_name, split_credit
from . import alerts, erasure, inbox, state
from .alerts import AlertFilter
from .database import Store

_ALERTS = 500  # In one transaction.


def forget(store: Store, *, post_id: str | None = None, author: str | None = None) -> int:
    """Delete a post or an author's posts, and return how many went. No desk may be at work, and `scrub` must follow.

    A post's id also finds a retweet or an edit that stands for it. Cut short, it can be run again.
    """
    post_id, author = post_id or None, account_name(author or "") or None
    if bool(post_id) == bool(author):
        raise RoadpulseError("Give either a post's id or an author.")
    with store.read() as db:
        test = "account = ?1" if author else "id = ?1 OR original_id = ?1"
        found = db.execute(
            f"SELECT key, id, time FROM posts WHERE {test} ORDER BY key", (author or post_id,)
        ).fetchall()
    if found:
        keys, ids, times = zip(*found, strict=True)
        with store.write() as db:
            state.drop_checkpoints(db, with_post=keys[0])
        _clear_alerts(store, set(ids), author, since=min(times))
        for _ in erasure.erase(store, keys):
            pass
    with store.write() as db:
        failed = db.execute("DELETE FROM failures WHERE id = ? OR account = ?", (post_id, author)).rowcount
        db.execute("DELETE FROM muted WHERE account = ?", (author,))
    return len(found) + failed + _clear_inbox(store, post_id, author)


def _clear_alerts(store: Store, ids: set[str], author: str | None, since: int) -> None:
    """Take these posts out of alerts. One goes whole if it rests on them alone, or quotes their ids or author."""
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
                    alerts.set_posts(db, alert, others)
                else:
                    alerts.remove(db, alert)


def _clear_inbox(store: Store, post_id: str | None, author: str | None) -> int:
    """Turn the waiting posts into ticks, which keep their place in their publisher's order. Return how many."""
    gone: set[str] = set()
    with store.read() as db:
        for arrival, delivery in inbox.arrivals(db, after=0):
            envelopes = inbox.messages(db, arrival) if delivery.stream == inbox.POSTS else ()
            for envelope in envelopes:
                post = json.decode(envelope.line, type=Post)
                credited = account_name(split_credit(post.text)[0] or post.author or "")
                if credited == author if author else post_id in (post.id, post.original_id):
                    gone.add(post.id)
                    envelope.line = to_line(AnnotatedPost(id="", text=""))
                    with store.write() as writer:
                        inbox.rewrite(writer, arrival, envelopes)
    return len(gone)
