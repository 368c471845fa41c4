"""Reads JSON values as posts. A value is a service's object, a notice, a flat row, or a wrapper around those."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, cast

import msgspec
from msgspec import Raw, Struct

from ...model.posts import Post
from ...pipeline.errors import InputError
from ..formats.bluesky import Frame, PostView
from ..formats.decoding import T, decode
from ..formats.mastodon import Activity, MastodonStatus
from ..formats.tweets import Includes, Tweet, TweetPage, WebTweet, to_post
from .columns import RowReader, cell, needs
from .context import CUT_OFF, NO_TEXT, NOTICE, NoPostsError, ReadContext
from .drafts import Drafts
from .recorded import read_recorded
from .values import BROKEN, Values

_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "control"),
    *("errors", "meta", "search_metadata", "friends", "event", "erased"),
}
_WRAPPERS = (
    *("data", "statuses", "tweets", "posts", "results", "items", "features", "tweet", "post", "properties"),
    *("orderedItems", "feed", "thread", "records"),
)
_REFERENCES = {"referenced_tweets", "referenced_posts", "edit_history_tweet_ids", "edit_history_post_ids"}
"""Lists that may be empty in one object, and show the next to be a retweet or an edit."""
_MAX_WRAPPING = 5


class XShape(Tweet):
    """One of X's posts, the wrapper around one, or a page of them."""

    tweet: Tweet | str | None = None
    data: Tweet | list[Tweet] | None = None
    includes: Includes | None = None

    def posts(self) -> Iterable[Post | None]:
        if self.data and self.includes:
            return TweetPage(self.data, self.includes).posts()
        tweet = self.tweet if isinstance(self.tweet, Tweet) else self
        id_is_rounded = isinstance(tweet.id, float) and not tweet.id_str
        post = to_post(tweet) if _is_from_x(tweet) and not id_is_rounded else None
        return [post] if post and (post.created_at or not (tweet.created_at or tweet.date)) else []


class GeoFeature(Struct):
    type: Literal["Feature"]
    properties: Raw
    geometry: Raw


_SHAPES: dict[str, msgspec.json.Decoder[Any]] = {
    '"time_us"': msgspec.json.Decoder(Frame),
    '"at://': msgspec.json.Decoder(PostView),
    '"acct"': msgspec.json.Decoder(MastodonStatus),
    '"actor"': msgspec.json.Decoder(Activity),
    '"legacy"': msgspec.json.Decoder(WebTweet),
    "{": msgspec.json.Decoder(XShape),
}
"""The services' objects, each under a piece of text that it must have. One that gives no posts is something else."""
_FEATURE = msgspec.json.Decoder(GeoFeature)
_ANYTHING = msgspec.json.Decoder()


class JsonReader:
    """Reads one file's values, which need not be all of one kind."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._batch: Drafts = []
        self._flat: dict[tuple[str | int, ...], RowReader] = {}  # By depth and keys, for objects that were flat rows.
        self._flat_depth: int | None = None  # Of the last object, if it was one.
        self._layout = lru_cache(maxsize=1000)(self._new_layout)
        self._stranger: RowReader | None = None
        self._notices = 0
        self._shapes = OrderedDict(_SHAPES)  # The last that fitted comes first.

    def read(self, batches: Iterable[Values]) -> Iterator[Drafts]:
        empty = True
        for values in batches:
            is_recording = not self._context.columns  # Until a value of this batch shows otherwise.
            for line, value in values:
                if is_recording and (post := read_recorded(value)):
                    self._batch.append((line, post))
                    continue
                is_recording = False
                try:
                    if not value.isspace():
                        self._value(line, value, 0)
                except (ValueError, RecursionError):
                    self._broken(line, value)
            batch, self._batch = self._batch, []
            empty = empty and not batch
            yield batch
        if empty:
            raise self._no_posts()

    def _broken(self, line: int, value: str) -> None:
        if bare := value.strip().strip("\ufeff,"):
            try:
                self._value(line, bare, 0)
            except (ValueError, RecursionError):
                ended = value.endswith("\n") and (bare.endswith("}") or not bare.startswith("{"))
                self._context.skip(line, BROKEN if ended else CUT_OFF)

    def _value(self, line: int, value: str, depth: int) -> None:
        if depth == self._flat_depth:
            # The quick way, for a row like one before. Only a line of `annotate` may have objects in it.
            found = decode(value, _ANYTHING)
            row = cast(dict[str, Any], found if isinstance(found, dict) else {})
            columns = self._flat.get((depth, *row))
            if columns and ("annotations" in row or dict not in map(type, row.values())):
                cells = list(row.values())
                for at in columns.used:
                    if type(cells[at]) is not str:
                        cells[at] = cell(cells[at])
                self._batch.append(columns.draft(line, cells))
                return
            self._flat_depth = None
        if self._context.columns or not self._known_shape(line, value, depth):
            self._other(line, value, depth)

    def _known_shape(self, line: int, value: str, depth: int) -> bool:
        """Read a value as a service's object, if it is one. Only the fields that we need are built."""
        for sign, decoder in self._shapes.items():
            if sign in value and (shape := _as(value, decoder)) and (posts := list(shape.posts())):
                for post in posts:
                    if post:
                        self._batch.append((line, post))
                    else:
                        self._notice(line)
                self._shapes.move_to_end(sign, last=False)
                return True
        if not depth and '"Feature"' in value and (feature := _as(value, _FEATURE)):
            self._value(line, bytes(feature.properties).decode(), 1)
            return True
        return False

    def _other(self, line: int, value: str, depth: int) -> None:
        found = decode(value, _ANYTHING)
        if isinstance(found, list):
            return self._unwrap(line, cast(list[Any], found), depth)
        if not isinstance(found, dict):
            return self._context.skip(line, "not a JSON object")
        row = cast(dict[str, Any], found)
        if "roadpulse_format" in row:  # The first format is that of a line which states none.
            raise InputError(f"{self._context.where(line)} was written by a newer roadpulse. Upgrade this one.")
        flat = dict(_flattened(row, "", 3))
        columns = self._layout(tuple(flat), not depth)
        if columns.missing and self._known_shape(line, value, depth):
            return None
        text = columns.text_column
        has_text = text is not None and not isinstance(flat[text], list)
        if not (has_text and (text in row or self._context.columns)):
            if "descendants" in row:  # A thread on Mastodon.
                return self._unwrap(line, [row.get("ancestors", []), row["descendants"]], depth)
            for inner in map(row.get, _WRAPPERS):
                if isinstance(inner, list | dict):
                    items = cast(list[Any], inner if isinstance(inner, list) else [inner])
                    if "includes" in row and len(items) > 1:  # A page in which something is not as X writes it.
                        items = [{"data": each, "includes": row["includes"]} for each in items]
                    return self._unwrap(line, items, depth)
        if has_text:
            if columns.missing:
                self._context.warn("column", f"{self._context.where(line)}: {needs(columns.header, columns.missing)}")
            if flat.keys() == row.keys() and not row.keys() & _REFERENCES and len(self._flat) < 1000:
                self._flat[depth, *row], self._flat_depth = columns, depth
            return self._batch.append(columns.draft(line, [cell(each) for each in flat.values()]))
        if row.keys() & _NOTICES:
            return self._notice(line)
        self._stranger = self._stranger or columns
        return self._context.skip(line, NO_TEXT)

    def _new_layout(self, keys: tuple[str, ...], outermost: bool) -> RowReader:
        return RowReader(keys, self._context.columns, "json" if outermost else "wrapped json")

    def _unwrap(self, line: int, items: list[Any], depth: int) -> None:
        if depth == _MAX_WRAPPING:
            return self._context.skip(line, "nested too deeply")
        if not items:
            self._notice(line)
        for each in items:
            self._value(line, msgspec.json.encode(each).decode(), depth + 1)
        return None

    def _notice(self, line: int) -> None:
        self._notices += 1
        self._context.skip(line, NOTICE)

    def _no_posts(self) -> NoPostsError:
        name = self._context.name
        if self._stranger:
            return NoPostsError(f"{name}: {needs(self._stranger.header, self._stranger.missing)}")
        if self._notices:
            return NoPostsError(f"{name} has only notices, such as deletions or empty pages, and no posts.", empty=True)
        return NoPostsError(f"{name} has no whole JSON object in it. A post is one such as " + '{"text": "…"}.')


def _as(value: str, decoder: msgspec.json.Decoder[T]) -> T | None:
    try:
        return decode(value, decoder)
    except msgspec.ValidationError:
        return None


def _is_from_x(tweet: Tweet) -> bool:
    """Tell X's objects from flat rows, which can have `id`, `text` and `created_at` too."""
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
    """Turn {"user": {"name": …}} into "user.name". What annotators added to a line of ours is left alone."""
    for key, value in row.items():
        if depth and isinstance(value, dict) and key not in ("annotations", "fields") and not cell(value):
            yield from _flattened(cast(dict[str, Any], value), f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value
