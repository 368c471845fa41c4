"""Reads X's objects as posts: API v1.1 and v2, twarc's flattened form, the archive, scrapers, and the web app's."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from ...model.posts import Point, Post
from ...model.times import from_ms
from .decoding import middle_of, parse_language, parse_point, parse_time

ID_EPOCH = 1288834974657
_FIRST_TIMED_ID = 10**14  # Until November 2010 ids were counted up from 1, and then they leapt past this.
RETWEET = re.compile(r"RT @(\w+): ")


class User(Struct, gc=False):
    id: str | int | None = None
    username: str | None = None
    screen_name: str | None = None


class LongText(Struct, gc=False):
    text: str | None = None
    full_text: str | None = None


class Edits(Struct, gc=False):
    initial_tweet_id: str | None = None
    archived_id: str | None = field(name="initialTweetId", default=None)
    edit: "Edits | None" = None


class Tweet(Struct, gc=False):
    """The fields that we need of a post, under every name that they have had."""

    id: str | int | float | None = None
    id_str: str | int | None = None
    created_at: str | int | None = None
    text: str | None = None
    lang: str | None = None
    coordinates: Any = None
    place: Any = None
    geo: Any = None
    # v1.1 and the archive
    full_text: str | None = None
    extended_tweet: LongText | None = None
    user: User | None = None
    retweeted_status: "Tweet | None" = None
    edit_history: Edits | None = None
    edit_info: Edits | None = None
    # v2. Twarc adds `author`, and fills in the references.
    author_id: str | int | None = None
    author: User | None = None
    type: str | None = None
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    referenced_tweets: "list[Tweet] | None" = None
    referenced_posts: "list[Tweet] | None" = None
    edit_history_tweet_ids: list[str | int] | None = None
    edit_history_post_ids: list[str | int] | None = None
    # Scrapers
    date: str | int | None = None
    content: str | None = None
    raw_content: str | None = field(name="rawContent", default=None)
    scraped_retweet: "Tweet | None" = field(name="retweetedTweet", default=None)
    retweeted_tweet: "Tweet | None" = None

    def key(self) -> str:
        return str(self.id_str or self.id or "")

    def words(self) -> str | None:
        if long := self.note_tweet or self.note_post or self.extended_tweet:
            return long.full_text or long.text or self.text
        return self.full_text or self.raw_content or self.content or self.text


class Includes(Struct, dict=True):
    """The users, posts and places that a reply of API v2 refers to."""

    users: list[User] = []
    tweets: list[Tweet] = []
    posts: list[Tweet] = []
    places: list[dict[str, Any]] = []

    @cached_property
    def names(self) -> dict[str | int | None, str | None]:
        return {user.id: user.username for user in self.users}

    @cached_property
    def originals(self) -> dict[str, Tweet]:
        return {tweet.key(): tweet for tweet in self.tweets or self.posts}


_NOTHING_INCLUDED = Includes()


class TweetPage(Struct):
    """A reply of API v2, or a line of its stream."""

    data: Tweet | list[Tweet] | None = None
    includes: Includes | None = None

    def posts(self) -> Iterator[Post | None]:
        tweets = [self.data] if isinstance(self.data, Tweet) else self.data or []
        return (to_post(tweet, self.includes or _NOTHING_INCLUDED) for tweet in tweets)


class WebPart(Struct, gc=False):
    """One of the wrappers that the web app puts around a user or a long text."""

    user_results: "WebPart | None" = None
    note_tweet_results: "WebPart | None" = None
    result: "WebPart | None" = None
    legacy: User | None = None
    core: User | None = None  # Has the name since 2025.
    text: str | None = None

    def inner(self) -> "WebPart":
        wrapped = self.user_results or self.note_tweet_results or self.result
        return wrapped.inner() if wrapped else self


class WebLegacy(Tweet, gc=False):
    retweeted_status_result: "WebTweet | None" = None


class WebTweet(Struct, gc=False):
    """A post as X's web app gets it, and as Zeeschuimer saves it, or one of the wrappers around that."""

    data: "WebTweet | None" = None
    result: "WebTweet | None" = None
    tweet: "WebTweet | None" = None
    legacy: WebLegacy | None = None
    core: WebPart | None = None
    user: User | None = None  # Until 2023.
    note_tweet: WebPart | None = None
    edit_control: Edits | None = None

    def posts(self) -> Iterator[Post | None]:
        if tweet := self._as_v1():
            yield to_post(tweet)

    def _as_v1(self) -> Tweet | None:
        if not (tweet := self.legacy):
            wrapped = self.data or self.result or self.tweet
            return wrapped._as_v1() if wrapped else None
        tweet.user = self.user
        if self.core:
            user = self.core.inner()
            tweet.user = user.core if user.core and user.core.screen_name else user.legacy
        if self.note_tweet:
            tweet.note_tweet = LongText(self.note_tweet.inner().text)
        if tweet.retweeted_status_result:
            tweet.retweeted_status = tweet.retweeted_status_result._as_v1()
        tweet.edit_history = self.edit_control
        return tweet


def to_post(tweet: Tweet, includes: Includes = _NOTHING_INCLUDED) -> Post | None:
    """Return the post, or None for an object that has no id or no text."""
    key, text = tweet.key(), tweet.words()
    if not key or text is None:
        return None
    author = sender = _author(tweet, includes)
    first = _first_version(tweet)
    if original := _retweeted(tweet, includes):
        prefix = RETWEET.match(text)
        author = _author(original, includes) or (prefix[1] if prefix else None)
        text = original.words() or text[prefix.end() if prefix else 0 :]
        first = _first_version(original) or original.key() or None
    written, shown = tweet.created_at or tweet.date, original or tweet
    return Post(
        id=key,
        created_at=(parse_time(written) if isinstance(written, str) else None) or time_of_id(key),
        author=author,
        text=unescape(text),
        original_id=None if first == key else first,
        source="x",
        poster=sender if original else None,
        url=f"https://x.com/{sender or 'i'}/status/{key}",
        language=parse_language(tweet.lang),
        point=_point(shown, includes) if shown.coordinates or shown.geo or shown.place else None,
    )


def unescape(text: str) -> str:
    """Undo the three escapes that X makes. A full HTML decoder would spoil "5&region"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def time_of_id(key: str) -> datetime | None:
    """Return when X gave out this id, or None if it is not one that holds a time."""
    if len(key) <= 19 and key.isdecimal() and _FIRST_TIMED_ID < (number := int(key)) < 2**63:
        return from_ms((number >> 22) + ID_EPOCH)
    return None


def last_id_at(time: int) -> str:
    """Return the highest id that a post of this millisecond can have."""
    return str(((time - ID_EPOCH + 1) << 22) - 1)


def _retweeted(tweet: Tweet, includes: Includes) -> Tweet | None:
    for reference in tweet.referenced_tweets or tweet.referenced_posts or ():
        if reference.type in ("retweeted", "reposted"):
            return includes.originals.get(reference.key(), reference)
    return tweet.retweeted_status or tweet.scraped_retweet or tweet.retweeted_tweet


def _author(tweet: Tweet, includes: Includes) -> str | None:
    user = tweet.user or tweet.author
    name = (user.screen_name or user.username) if user else includes.names.get(tweet.author_id)
    return name.removeprefix("@") if name else None


def _first_version(tweet: Tweet) -> str | None:
    if versions := tweet.edit_history_tweet_ids or tweet.edit_history_post_ids:
        return str(versions[0])
    if edits := tweet.edit_history or (tweet.edit_info and tweet.edit_info.edit):
        return edits.initial_tweet_id or edits.archived_id
    return None


def _point(tweet: Tweet, includes: Includes) -> Point | None:
    """Return a post's geotag, or else the middle of the place that it is tagged with."""
    match tweet.coordinates or tweet.geo:
        case {"longitude": lon, "latitude": lat} | {"coordinates": [lon, lat] | {"coordinates": [lon, lat]}}:
            return parse_point(lat, lon)
        case {"place_id": key}:
            place = next((each for each in includes.places if each.get("id") == key), tweet.geo)
        case _:
            place = tweet.place
    match place:
        case {"geo": {"bbox": [w, s, e, n]}} | {"bounding_box": {"coordinates": [[[w, s], _, [e, n], *_]]}}:
            return middle_of([(s, w), (n, e)])
        case _:
            return None
