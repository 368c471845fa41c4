"""Deletes all that the store has of a post or of an account, and keeps one-way marks so that it stays forgotten."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.envelopes import to_line
from ..model.errors import RoadpulseError
from ..model.posts import Post, account_name, split_credit
from ..model.times import LAST_TIME, to_ms
from . import alerts, erasure, inbox, incidents, outbox, posts, state, words
from .incidents import IncidentFilter
from .posts import Identity, PostRecord, digest, fingerprint
from .sql import EACH, Db, insert, listed, select

_COPIES_WITHIN = 86_400_000  # For how long after a forgotten post a copy of its words is refused.
_ROW_NUMBER = re.compile(r"\d{1,3}")  # Such an id says nothing of its post, and would match "reported by 2 people".
_UNIQUE_ID = 15  # An id of this many characters is no row's number in any file.
_WORD = re.compile(r'[^\s",\[\]]*\w')


class Forgotten(NamedTuple):
    posts: int  # How many went.
    records: list[PostRecord]  # Those that were in the log.
    incidents: set[str]  # The ids of those that they belonged to, which must now be worked out again.


def forget(db: Db, *, post_id: str | None = None, author: str | None = None, source: str | None = None) -> Forgotten:
    """Delete a post, or an account's posts with the typed copies of them. `erasure.scrub` should follow.

    A post's id also finds a retweet or an edit that stands for it. With both, the author says whose post is meant.
    A forgotten account is never stored again.
    """
    account = account_name(author or "", source)
    found = find(db, post_id, account)
    if not post_id:
        _mark(db, {digest("account", account): LAST_TIME})
        db.execute("DELETE FROM muted WHERE account = ?", (account,))
    elif len(post_id) >= _UNIQUE_ID and not found:  # It may be waiting in a broker.
        _mark(db, {digest("id", post_id): LAST_TIME})
    test = "FROM failures WHERE (?1 IS NULL OR id = ?1) AND (?2 = '' OR account = ?2)", (post_id or None, account)
    unlogged = [json.decode(line, type=Post) for (line,) in db.execute(f"SELECT line {test[0]}", test[1])]
    db.execute(f"DELETE {test[0]}", test[1])
    unlogged += _clear_inbox(db, post_id, account)
    _mark(db, marks_of_posts(map(_identity, unlogged)))
    count = len(found) + len(unlogged)
    if not (count or post_id):
        _check_other_sources(db, account)
    return _erase(db, found, "" if post_id else account)._replace(posts=count)


def find(db: Db, post_id: str | None, account: str) -> list[PostRecord]:
    """Return the posts in the log that `forget` would delete."""
    if not (post_id or account):
        raise RoadpulseError("Give a post's id or an author.")
    return _posts_with_id(db, post_id, account) if post_id else _posts_by(db, account)


def is_meant(post: Post, post_id: str | None, account: str) -> bool:
    """Tell whether a post is the one with this id, if one is given, and by this account, if one is."""
    return (not account or _is_by(post, account)) and (not post_id or post_id in (post.id, post.original_id))


def without_forgotten(db: Db, some: Iterable[Post]) -> list[Post]:
    """Return those of some posts that the store would not refuse, and all notices of deletion."""
    each = [(post, _identity(post), account_name(split_credit(post.text)[0] or "", post.source)) for post in some]
    marks = marks_among(db, ((identity, copied or None) for _, identity, copied in each))
    return [post for post, identity, copied in each if post.deletes or not is_marked(marks, identity, copied or None)]


def follow_deletion(db: Db, notice: Post, time: int) -> Forgotten:
    """Forget a post or an account that its source has deleted. An account that comes back may post again."""
    _mark(db, marks_of_deletion(notice, time))
    if notice.deletes == "account":
        account = account_name(notice.author or "", notice.source)
        found = _posts_by(db, account) if account else []
        failed = db.execute("DELETE FROM failures WHERE account = ?", (account,)).rowcount
    else:
        test = "(id = ?1 OR original_id = ?1) AND coalesce(source = ?2, true)"
        account, found = "", _with_versions(db, posts.records(db, test, notice.original_id, notice.source))
        test = "id = ? AND coalesce(json_extract(line, '$.source') = ?, true)"
        failed = db.execute(f"DELETE FROM failures WHERE {test}", (notice.original_id, notice.source)).rowcount
    if failed:
        state.save(db, erasure.SCRAPS, True)
    return _erase(db, found, account)


def marks_of_deletion(notice: Post, time: int) -> dict[int, int]:
    if notice.deletes == "account":
        return {digest("account", account_name(notice.author or "", notice.source)): time}
    return {digest("post", notice.source, notice.original_id): LAST_TIME}


def marks_of_posts(gone: Iterable[Identity]) -> dict[int, int]:
    """Return the marks that refuse these posts and copies of them, each with the time up to which it does."""
    marks: dict[int, int] = {}
    for post in gone:
        first_id = post.original_id or post.id
        marks[digest("row", post.account or post.fingerprint, first_id)] = LAST_TIME
        marks[digest("words", post.fingerprint)] = min(post.created + _COPIES_WITHIN, LAST_TIME)
        if post.source:
            marks[digest("post", post.source, first_id)] = LAST_TIME
    return marks


def marks_among(db: Db, arrived: Iterable[tuple[Identity, str | None]]) -> dict[int, int]:
    """Return the stored marks that these posts have, each given with the account whose words it copies."""
    if not db.execute("SELECT 1 FROM forgotten").fetchone():
        return {}
    wanted = listed(mark for post, copied in arrived for mark in _marks(post, copied))
    return dict(select(db, "mark, until", f"FROM forgotten WHERE mark IN {EACH}", wanted))


def is_marked(marks: Mapping[int, int], post: Identity, copied: str | None) -> bool:
    """Tell whether a post was forgotten, or is by a forgotten account, or copies either."""
    return any(post.created <= marks.get(mark, -LAST_TIME) for mark in _marks(post, copied))


def _marks(post: Identity, copied: str | None) -> Iterator[int]:
    first_id = post.original_id or post.id
    yield digest("post", post.source, first_id)
    yield digest("id", first_id)
    yield digest("row", post.account or post.fingerprint, first_id)  # In a file, an id alone may be a row's number.
    yield from (digest("account", account) for account in (post.account, copied) if account)
    if copied or post.original_id:
        yield digest("words", post.fingerprint)


def _identity(post: Post) -> Identity:
    named, words = split_credit(post.text)
    account, created = post.author and account_name(post.author, post.source), post.created_at
    mark = fingerprint(named or post.author, words or post.id)
    return Identity(0, post.source, post.id, post.original_id, account, to_ms(created) if created else 0, mark)


def _mark(db: Db, marks: Mapping[int, int]) -> None:
    known = dict(select(db, "mark, until", f"FROM forgotten WHERE mark IN {EACH}", listed(marks)))
    insert(
        db,
        "REPLACE INTO forgotten",
        "mark until",
        [(mark, max(until, known.get(mark, 0))) for mark, until in marks.items()],
    )


def _posts_with_id(db: Db, post_id: str, account: str) -> list[PostRecord]:
    found = posts.records(db, "(id = ?1 OR original_id = ?1) AND (?2 = '' OR account = ?2)", post_id, account)
    if len(accounts := {record.account or "no author" for record in found}) > 1:
        raise RoadpulseError(f"Several posts have that id. Give the author too: {', '.join(sorted(accounts)[:10])}.")
    return _with_versions(db, found)


def _with_versions(db: Db, found: list[PostRecord]) -> list[PostRecord]:
    """Add the earlier versions of these posts. One is still there if its edit called it over."""
    versions = {record.key: record for record in found}
    for record in found:
        if first := record.post.original_id:
            test = "(id = ?1 OR original_id = ?1) AND account IS ?2 AND source IS ?3"
            versions |= {it.key: it for it in posts.records(db, test, first, record.account, record.post.source)}
    return [versions[key] for key in sorted(versions)]


def _check_other_sources(db: Db, name: str) -> None:
    """Raise an error if the name that was given has no posts, but is an account's on another source."""
    query = f"SELECT account FROM posts WHERE key IN {EACH} AND substr(account, instr(account, ':') + 1) = ? LIMIT 1"
    for (account,) in db.execute(query, (words.maybe_by(db, name), name)).fetchall():
        raise RoadpulseError(f"The store has no posts by {name}, but has some by {account}. Name that author.")


def _posts_by(db: Db, account: str) -> list[PostRecord]:
    if (name := account.rpartition(":")[2]).isascii():
        test = "?2 IN (account, relay) OR lower(poster) IN (?2, ?3) OR instr(lower(text), '@' || ?3)"
        found = posts.records(db, f"key IN {EACH} AND ({test})", words.maybe_by(db, account), account, name)
    else:  # SQLite knows only ASCII's lower case.
        found = posts.records(db, "? IN (account, relay) OR poster NOT NULL OR instr(text, '@')", account)
    return [record for record in found if account == record.relay or _is_by(record.post, account)]


def _is_by(post: Post, account: str) -> bool:
    names = post.author, post.poster, split_credit(post.text)[0]
    return any(name and account_name(name, post.source) == account for name in names)


def _erase(db: Db, found: list[PostRecord], account: str) -> Forgotten:
    if not found:
        return Forgotten(0, [], set())
    keys, ids = [record.key for record in found], {record.post.id for record in found}
    affected = {link.incident for link in incidents.links(db, "post", keys)}
    gone = (
        Identity(r.key, r.post.source, r.post.id, r.post.original_id, r.account, r.created, r.fingerprint)
        for r in found
    )
    _mark(db, marks_of_posts(gone))
    state.drop_checkpoints(db, with_post=keys[0])
    state.save(db, erasure.SCRAPS, True)
    erasure.erase(db, keys)
    _clear_alerts(db, ids, account, since=min(record.time for record in found))
    empty = f"""id IN {EACH} AND merged_into IS NULL
        AND NOT EXISTS (SELECT 1 FROM sightings WHERE incident = incidents.id)
        AND NOT EXISTS (SELECT 1 FROM alerts WHERE incident_id = incidents.id)"""
    db.execute(f"DELETE FROM actions WHERE incident IN (SELECT id FROM incidents WHERE {empty})", (listed(affected),))
    db.execute(f"DELETE FROM incidents WHERE {empty} AND id NOT IN (SELECT id FROM tracks)", (listed(affected),))
    return Forgotten(len(found), found, affected)


def _clear_alerts(db: Db, ids: set[str], account: str, since: int) -> None:
    """Take these posts out of alerts. One goes whole if nothing else bears it out, or it quotes an id or the name.

    An incident's alert only loses what it quotes, since it would be announced again if it went.
    """
    name = re.compile(rf"(?<!\w){re.escape(account.rpartition(':')[2])}(?!\w)", re.IGNORECASE) if account else None

    def blank(text: str) -> str:
        text = _WORD.sub(lambda word: "…" if word[0] in ids and not _ROW_NUMBER.fullmatch(word[0]) else word[0], text)
        return name.sub("…", text) if name else text

    def unquoted(alert: Alert) -> Alert:
        said = {field: json.encode(value).decode() for field, value in alert.fields.items()}
        fields = {field: value for field, value in alert.fields.items() if blank(said[field]) == said[field]}
        return replace(alert, message=blank(alert.message), key=blank(alert.key), fields=fields)

    unsourced = [(key, it) for key, it in alerts.where(db, "time >= ? AND posts = '[]'", since) if unquoted(it) != it]
    for key, alert in alerts.resting_on(db, ids, since) + unsourced:
        left = [post for it in incidents.each(db, IncidentFilter(ids=[alert.incident_id or ""])) for post in it.posts]
        # Another file's post may have the same id.
        clean, others = unquoted(alert), [post for post in alert.posts if post not in ids or post in left]
        if not others and (alert.rule in ("jam", "incident") or not alert.posts):
            others = left[:20]
        if others and (alert.incident_id or clean == alert):
            alerts.update(db, key, clean := replace(clean, posts=others))
            outbox.rewrite(db, key, clean)
        else:
            db.execute("DELETE FROM alerts WHERE key = ?", (key,))
            outbox.rewrite(db, key, None)
            if alert.posts and not (others or alert.withdrawn):
                outbox.add_amendment(db, key, replace(clean, posts=[], withdrawn=True))


def _clear_inbox(db: Db, post_id: str | None, account: str) -> list[Post]:
    """Turn the waiting posts into ticks, which keep their place in their publisher's order. Return those posts."""
    gone: dict[str, Post] = {}
    for arrival, delivery in inbox.arrivals(db, after=0):
        envelopes = inbox.messages(db, arrival) if delivery.stream == inbox.POSTS else ()
        for envelope in envelopes:
            post = json.decode(envelope.line, type=Post)
            if is_meant(post, post_id, account):
                gone[post.id] = post
                envelope.line = to_line(AnnotatedPost(id="", text=""))
                inbox.rewrite(db, arrival, envelopes)
                state.save(db, erasure.SCRAPS, True)
    return list(gone.values())
