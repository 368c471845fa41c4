"""X's objects as posts, live or recorded: API v1.1 and v2, twarc's flattened form, the archive, and snscrape."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from ..model.posts import Post
from ..model.times import from_ms
from .decoding import decode

ID_EPOCH = 1288834974657
_FIRST_TIMED_ID = 10**14  # Until November 2010 ids were counted up from 1, and then they leapt past this.
_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTHS = {name: f"{number:02}" for number, name in enumerate(_NAMES, 1)}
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
    """What we need of a post, under every name that it has had."""

    id: str | int | float | None = None
    id_str: str | int | None = None
    created_at: str | int | None = None
    text: str | None = None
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
    # snscrape
    date: str | int | None = None
    content: str | None = None
    raw_content: str | None = field(name="rawContent", default=None)
    retweeted_tweet: "Tweet | None" = field(name="retweetedTweet", default=None)

    def key(self) -> str:
        return str(self.id_str or self.id or "")

    def words(self) -> str | None:
        if long := self.note_tweet or self.note_post or self.extended_tweet:
            return long.full_text or long.text or self.text
        return self.full_text or self.raw_content or self.content or self.text


class Includes(Struct, gc=False):
    users: list[User] = []
    tweets: list[Tweet] = []
    posts: list[Tweet] = []


class Page(Struct, gc=False):
    """A reply of API v2, or a line of its stream."""

    data: Tweet | list[Tweet] | None = None
    includes: Includes | None = None


_PAGE = msgspec.json.Decoder(Page)


def posts_in(reply: bytes | str) -> list[Post]:
    """The posts of a v2 reply or stream line, in its order. One with only errors has none. Raises ValueError."""
    page = decode(reply, _PAGE)
    tweets = [page.data] if isinstance(page.data, Tweet) else page.data or []
    return [post for post in to_posts(tweets, page.includes) if post]


def to_posts(tweets: Iterable[Tweet], includes: Includes | None) -> Iterator[Post | None]:
    names = {user.id: user.username for user in includes.users} if includes else {}
    originals = {tweet.key(): tweet for tweet in includes.tweets or includes.posts} if includes else {}
    return (to_post(tweet, names, originals) for tweet in tweets)


def to_post(tweet: Tweet, names: Mapping[Any, str | None], originals: Mapping[str, Tweet]) -> Post | None:
    """None for an object that has no id or no text."""
    key, text = tweet.key(), tweet.words()
    if not key or text is None:
        return None
    if original := _retweeted(tweet, originals):
        prefix = RETWEET.match(text)
        author = _author(original, names) or (prefix[1] if prefix else None)
        text = original.words() or text[prefix.end() if prefix else 0 :]
        first = _first_version(original) or original.key() or None
    else:
        author, first = _author(tweet, names), _first_version(tweet)
    written = tweet.created_at or tweet.date
    time = (parse_time(written) if isinstance(written, str) else None) or time_of_id(key)
    return Post(
        id=key, created_at=time, author=author, text=unescape(text), original_id=None if first == key else first
    )


def unescape(text: str) -> str:
    """X escapes just these three. A full HTML decoder would spoil "5&region"."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def time_of_id(key: str) -> datetime | None:
    """When X gave out this id, or None if it is not one that holds a time."""
    if len(key) <= 19 and key.isdecimal() and _FIRST_TIMED_ID < (number := int(key)) < 2**63:
        return from_ms((number >> 22) + ID_EPOCH)
    return None


def last_id_at(time: int) -> str:
    """The highest id that a post of this millisecond can have."""
    return str(((time - ID_EPOCH + 1) << 22) - 1)


def parse_time(text: str) -> datetime | None:
    """ISO 8601 with an offset, or v1.1's "Thu Mar 04 02:15:00 +0000 2021"."""
    if month := _MONTHS.get(text[4:7]):
        text = f"{text[26:]}-{month}-{text[8:10]}T{text[11:19]}{text[20:25]}"
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else None
    except (ValueError, OverflowError):
        return None


def _retweeted(tweet: Tweet, originals: Mapping[str, Tweet]) -> Tweet | None:
    for reference in tweet.referenced_tweets or tweet.referenced_posts or ():
        if reference.type in ("retweeted", "reposted"):
            return originals.get(reference.key(), reference)
    return tweet.retweeted_status or tweet.retweeted_tweet


def _author(tweet: Tweet, names: Mapping[Any, str | None]) -> str | None:
    user = tweet.user or tweet.author
    return (user.screen_name or user.username) if user else names.get(tweet.author_id)


def _first_version(tweet: Tweet) -> str | None:
    if versions := tweet.edit_history_tweet_ids or tweet.edit_history_post_ids:
        return str(versions[0])
    if edits := tweet.edit_history or (tweet.edit_info and tweet.edit_info.edit):
        return edits.initial_tweet_id or edits.archived_id
    return None
