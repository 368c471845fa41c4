"""What a JSON value is: one of X's, a Jetstream frame, a notice, a flat row, or a wrapper around those."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Raw, Struct

from ...model.posts import Post
from ...pipeline.errors import InputError
from ..decoding import decode
from ..jetstream import Commit, Frame
from ..tweets import Includes, Tweet, to_post, to_posts
from .columns import Layout, cell, needs
from .reading import CUT_OFF, NO_TEXT, NOTICE, NoPostsError, OnlyNoticesError, Reading
from .rows import Batch
from .values import BROKEN, Values

_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "control"),
    *("errors", "meta", "search_metadata", "friends", "event"),
}
_WRAPPERS = ("data", "statuses", "tweets", "posts", "results", "items", "features", "tweet", "post", "properties")
_REFERENCES = {"referenced_tweets", "referenced_posts", "edit_history_tweet_ids", "edit_history_post_ids"}
"""Lists that may be empty in one object, and show the next to be a retweet or an edit."""
_MAX_WRAPPING = 5
_Id = Annotated[str, Meta(pattern=r"^([1-9][0-9]*|at://\S+)\Z")]


class Recorded(Struct, forbid_unknown_fields=True, gc=False):
    """A post under our own keys, with nothing in it to mend or to guess."""

    id: _Id
    created_at: Annotated[datetime, Meta(tz=True)]
    text: str
    author: str | None = None
    original_id: _Id | None = None


class Record(Tweet):
    """The shapes that are worth reading without building the rest of the object."""

    tweet: Tweet | str | None = None
    data: Tweet | list[Tweet] | None = None
    includes: Includes | None = None
    did: str | None = None
    time_us: int | None = None
    commit: Commit | None = None
    properties: Raw = Raw()


_RECORDED = msgspec.json.Decoder(Recorded)
_RECORD = msgspec.json.Decoder(Record)
_ANYTHING = msgspec.json.Decoder()


class Objects:
    """Reads one file's values, which need not be all of one kind."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._batch: Batch = []
        self._is_recording = not reading.columns  # Until a value shows otherwise.
        self._flat: dict[tuple[str | int, ...], Layout] = {}  # By depth and keys, for objects that were flat rows.
        self._flat_depth: int | None = None  # Of the last object, if it was one.
        self._layout = lru_cache(maxsize=1000)(self._new_layout)
        self._stranger: Layout | None = None
        self._notices = 0

    def read(self, batches: Iterable[Values]) -> Iterator[Batch]:
        empty = True
        for values in batches:
            for line, value in values:
                try:
                    if self._is_recording and (post := self._recorded(value)):
                        self._batch.append((line, post))
                    elif not value.isspace():
                        self._value(line, value, 0)
                except ValueError:
                    self._broken(line, value)
            batch, self._batch = self._batch, []
            empty = empty and not batch
            yield batch
        if empty:
            raise self._no_posts()

    def _recorded(self, value: str) -> Post | None:
        try:
            post = _RECORDED.decode(value)
            time = post.created_at.astimezone(UTC)
        except (ValueError, OverflowError, RecursionError):
            self._is_recording = False
            return None
        if '.000Z"' in value:  # X's way with times, so its text is escaped.
            return None
        author = post.author or None
        return Post(id=post.id, created_at=time, author=author, text=post.text, original_id=post.original_id)

    def _broken(self, line: int, value: str) -> None:
        if bare := value.strip().strip("\ufeff,"):
            try:
                self._value(line, bare, 0)
            except ValueError:
                ended = value.endswith("\n") and (bare.endswith("}") or not bare.startswith("{"))
                self._reading.skip(line, BROKEN if ended else CUT_OFF)

    def _value(self, line: int, value: str | bytes, depth: int) -> None:
        if depth == self._flat_depth:
            # The quick way, for a row like one before. Only a line of `annotate` may have objects in it.
            found = decode(value, _ANYTHING)
            row = cast(dict[str, Any], found if isinstance(found, dict) else {})
            layout = self._flat.get((depth, *row))
            if layout and ("annotations" in row or dict not in map(type, row.values())):
                cells = list(row.values())
                for at in layout.used:
                    if type(cells[at]) is not str:
                        cells[at] = cell(cells[at])
                self._batch.append(layout.row(line, cells))
                return
            self._flat_depth = None
        if self._reading.columns or not self._known_shape(line, value, depth):
            self._other(line, value, depth)

    def _known_shape(self, line: int, value: str | bytes, depth: int) -> bool:
        try:
            record = decode(value, _RECORD)
        except msgspec.ValidationError:
            return False
        if record.type == "Feature" and not (depth or record.text) and bytes(record.properties).startswith(b"{"):
            self._value(line, bytes(record.properties), 1)
            return True
        if record.data and record.includes:
            posts = to_posts([record.data] if isinstance(record.data, Tweet) else record.data, record.includes)
        elif record.did and record.time_us:
            posts = [Frame(record.did, record.time_us, record.commit).post()]
        else:
            tweet = record.tweet if isinstance(record.tweet, Tweet) else record
            id_is_rounded = isinstance(tweet.id, float) and not tweet.id_str
            post = to_post(tweet, {}, {}) if _is_from_x(tweet) and not id_is_rounded else None
            if not post or (not post.created_at and (tweet.created_at or tweet.date)):
                return False
            posts = [post]
        for post in posts:
            if post:
                self._batch.append((line, post))
            else:
                self._notice(line)
        return True

    def _other(self, line: int, value: str | bytes, depth: int) -> None:
        found = decode(value, _ANYTHING)
        if isinstance(found, list):
            return self._unwrap(line, cast(list[Any], found), depth)
        if not isinstance(found, dict):
            return self._reading.skip(line, "not a JSON object")
        row = cast(dict[str, Any], found)
        if "roadpulse_format" in row:  # The first format is that of a line which states none.
            raise InputError(f"{self._reading.where(line)} was written by a newer roadpulse. Upgrade this one.")
        flat = dict(_flattened(row, "", 3))
        layout = self._layout(tuple(flat), not depth)
        if layout.missing and self._known_shape(line, value, depth):
            return None
        text = layout.text_column
        has_text = text is not None and not isinstance(flat[text], list)
        if not (has_text and (text in row or self._reading.columns)):
            for inner in map(row.get, _WRAPPERS):
                if isinstance(inner, list | dict):
                    items = cast(list[Any], inner if isinstance(inner, list) else [inner])
                    if "includes" in row and len(items) > 1:  # A page in which something is not as X writes it.
                        items = [{"data": each, "includes": row["includes"]} for each in items]
                    return self._unwrap(line, items, depth)
        if has_text:
            if layout.missing:
                self._reading.warn("column", f"{self._reading.where(line)}: {needs(layout.header, layout.missing)}")
            if flat.keys() == row.keys() and not row.keys() & _REFERENCES and len(self._flat) < 1000:
                self._flat[depth, *row], self._flat_depth = layout, depth
            return self._batch.append(layout.row(line, [cell(each) for each in flat.values()]))
        if row.keys() & _NOTICES:
            return self._notice(line)
        self._stranger = self._stranger or layout
        return self._reading.skip(line, NO_TEXT)

    def _new_layout(self, keys: tuple[str, ...], outermost: bool) -> Layout:
        return Layout(keys, self._reading.columns, source="json" if outermost else "wrapped json")

    def _unwrap(self, line: int, items: list[Any], depth: int) -> None:
        if depth == _MAX_WRAPPING:
            return self._reading.skip(line, "nested too deeply")
        if not items:
            self._notice(line)
        for each in items:
            self._value(line, msgspec.json.encode(each), depth + 1)
        return None

    def _notice(self, line: int) -> None:
        self._notices += 1
        self._reading.skip(line, NOTICE)

    def _no_posts(self) -> NoPostsError:
        name = self._reading.name
        if self._stranger:
            return NoPostsError(f"{name}: {needs(self._stranger.header, self._stranger.missing)}")
        if self._notices:
            return OnlyNoticesError(f"{name} has only notices, such as deletions, errors or empty pages, and no posts.")
        return NoPostsError(f"{name} has no whole JSON object in it. A post is one such as " + '{"text": "…"}.')


def _is_from_x(tweet: Tweet) -> bool:
    """A flat row can have `id`, `text` and `created_at` too, and then names its author in some other way."""
    user = tweet.user or tweet.author
    return bool(
        (user and (user.screen_name or user.username))
        or tweet.edit_history_tweet_ids
        or tweet.edit_history_post_ids
        or tweet.referenced_tweets
        or tweet.referenced_posts
        or tweet.retweeted_status
        or tweet.edit_info
    )


def _flattened(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """{"user": {"name": …}} gives "user.name". What annotators added to a line of ours is left alone."""
    for key, value in row.items():
        if depth and isinstance(value, dict) and key not in ("annotations", "fields") and not cell(value):
            yield from _flattened(cast(dict[str, Any], value), f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value
