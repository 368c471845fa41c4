"""Finds which column holds what, and reads a row's cells as the draft of a post."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from ...model.posts import Post
from ..formats.decoding import parse_language, parse_point, parse_url
from ..formats.tweets import RETWEET, unescape
from .context import excerpt

# The best name comes first. Case, spaces and punctuation do not count.
_NAMES = {
    "id": "exact_id id_str tweet_id status_id post_id id message_id tweet_id_str uri",
    "date": """created_at tweet_created tweet_created_at created_at_utc created created_utc created_date created_on
        creation_date date_created datetime datetime_utc timestamp timestamp_utc timestamp_ms tweet_timestamp posted_at
        posted_on published_at publish_date tweet_date post_date date_posted tweet_at date date_utc utc_date posted
        published record_created_at epoch ts when day""",
    "time": "time time_of_day tweet_time post_time created_time time_posted time_utc utc_time",
    "zone": "timezone tz utc_offset",
    "author": """screen_name user_screen_name author_username user_username author_handle handle twitter_handle
        username from_user author user account from_user_name author_screen_name posted_by author_name name""",
    "text": """full_text text tweet_text tweet raw_content content tweet_content original_tweet post_text status_text
        message body post tweets sentiment_text record_text""",
    "long_text": "note_tweet_text note_post_text extended_tweet_full_text",
    "original_id": """exact_original_id original_id referenced_tweets_retweeted_id retweeted_status_id_str
        retweeted_status_id retweet_status_id retweet_id retweet_or_quote_id retweeted_tweet_id retweet_tweet_id
        retweeted_id source_tweet_id retweeted_status retweeted_tweet referenced_tweets""",
    "original_author": """retweeted_username retweeted_status_user_screen_name retweet_screen_name
        retweet_or_quote_screen_name retweeted_user retweeted_tweet_user_username retweeted_tweet_author_username
        retweet_author_username""",
    "original_text": "retweeted_status_extended_tweet_full_text retweeted_tweet_raw_content retweet_full_text",
    "original_short_text": """retweeted_status_full_text retweeted_status_text retweet_text user_rt
        retweeted_tweet_text retweeted_tweet_content source_tweet_text""",
    "kind": "tweet_type source_tweet_type is_retweet",
    "unix_time": "unix_timestamp unix_time date_unixtime timestamp_ms timestamp_utc created_utc epoch unix timestamp",
    "source": "platform source",
    "poster": "poster",
    "author_name": "author_name",
    "url": "permalink tweet_url status_url post_url url link",
    "language": "lang language",
    "point": "point",
    "lat": "lat latitude",
    "lon": "lon lng longitude",
    "deletes": "deletes",
}
_MAIN = ("id", "date", "time", "zone", "unix_time", "author", "text")
_RETWEET = ("long_text", "original_id", "original_author", "original_text", "original_short_text", "kind")
_ORIGIN = ("source", "poster", "author_name", "url", "language", "point", "lat", "lon", "deletes")
FIELDS = ("id", "created_at", "date", "time", "zone", "author", "text", "original_id")
"""What `--column` can name. `created_at` and `date` are one: the whole time, or the day beside a `time`."""

NOTHING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N", "-"})
_OUR_KEYS = {*Post.__struct_fields__}
_PLATFORMS = {"twitter": "x"} | {name: name for name in ("x", "bluesky", "mastodon", "telegram", "whatsapp", "rss")}
OUR_SOURCE = re.compile(r"(?!web$)[a-z][a-z0-9_-]*")  # In tweets, `source` is the app that sent them, such as "web".
_GUARD = re.compile(r"'+[=+\-@\t\r]")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?!.*\b20\d\d\b)")
_PART_OF_DAY = re.compile(r"0([.,]\d+)?")  # A spreadsheet's time, with its format lost.
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?$| 12:00(:00)? AM$")
_UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z+-])", re.IGNORECASE)
_BYTES_LITERAL = re.compile(r"""b(['"])((?:[ -\[\]-~]|\\[\\'"nrt]|\\x[0-9a-f]{2})*)\1""")
_RETWEET_KINDS = {"retweet", "retweeted", "true", "yes", "1"}
_OTHER_KINDS = {"quote", "quoted", "reply", "replied_to"}
# A cell may hold a link to the original, or what Python prints for it or for a list of references.
_ID_WITHIN = re.compile(
    r"""/status/(\d+)|id=(\d+) type='?retweeted|retweeted['"], ['"]id['"]: ['"]?(\d+)"""
    r"""|['"]id['"]: ['"]?(\d+)['"]?, ['"]type['"]: ['"]retweeted|^\{.*?'id': '?(\d+)"""
)
_STATUS_URL = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/(\d+)")
_PROFILE = re.compile(r"(?:twitter|x)\.com/(\w+)|'(?:username|screen_name)': '(\w+)'")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_USUAL = {field: [plain(name) for name in names.split()] for field, names in _NAMES.items()}
KNOWN = {name for field in _MAIN + _RETWEET for name in _USUAL[field]}


class Draft(Struct, gc=False):
    """A post as a row gives it. Its time and its ids are settled later, by what the whole file shows."""

    line: int
    post: Post
    time: str = ""
    zone: str = ""
    time_column: str = ""
    id_may_be_rounded: bool = False
    unix_time: str = ""


class RowReader:
    """Reads the rows under one header."""

    def __init__(
        self, header: Sequence[str], chosen: Mapping[str, str], kind: Literal["table", "json", "wrapped json"] = "table"
    ) -> None:
        names = [plain(name) or name for name in header]
        at = _positions(names, chosen)
        if "source" in header and {*header} <= _OUR_KEYS and "author" not in {*header, *chosen}:
            at.pop("author", None)  # In a recording, `author_name` is only for show.
        self.header = list(header)
        self.fields = set(at) - {*_ORIGIN, "unix_time"}  # The others are too common as words to show a header.
        self.text_column = header[at["text"]] if "text" in at else None
        self.missing = [name for field, name in chosen.items() if field not in at]
        self._time_column = header[at.get("date", at.get("time", 0))].strip() if header else ""
        self._time_is_chosen = "time" in chosen
        self._zone = "UTC" if any(_UTC.search(header[at[field]]) for field in ("date", "time") if field in at) else ""
        self._main, self._retweet, self._origin = (
            itemgetter(*(at.get(field, -1) for field in fields)) for fields in (_MAIN, _RETWEET, _ORIGIN)
        )
        self._has_retweets, self._has_origin = bool(at.keys() & _RETWEET), bool(at.keys() & _ORIGIN)
        self.used = sorted({*at.values()})
        """The positions of the cells that `draft` looks at."""
        self._exported = "report" in names and ("precisionm" in names or "places" in names)
        self._ours = self._exported or (kind == "json" and {*header} <= _OUR_KEYS)
        self._guarded = self._exported and kind == "table"
        self._foreign_table = kind == "table" and not self._exported
        self._twarc = "twarcversion" in names or "referencedtweetsretweetedid" in names

    def draft(self, line: int, cells: list[str]) -> Draft:
        """Read a row. This takes over `cells`, which has as many as the header."""
        cells.append("")
        if self._guarded:
            for at in self.used:
                if cells[at].startswith("'") and _GUARD.match(cells[at]):
                    cells[at] = cells[at][1:]
        key, day, clock, zone, unix_time, author, text = self._main(cells)
        original = poster = ""
        if not self._ours and text.startswith("b"):
            text = from_bytes_literal(text)
        if self._has_retweets:
            long_text, original, first_author, first_text, short_text, kind = self._retweet(cells)
            text, kind = _given(long_text) or text, kind.lower()
            original = "" if kind in _OTHER_KINDS else _original_id(original)
            if not self._ours and (original or kind in _RETWEET_KINDS or (_given(first_author) and not kind)):
                prefix = RETWEET.match(text)
                if first_author := _given(first_author) or (prefix[1] if prefix else ""):
                    poster, author = _account(author), first_author
                text = max(_given(first_text), _given(short_text), text[prefix.end() if prefix else 0 :], key=len)
        if not self._ours or day.endswith(".000Z"):  # A bare post of API v2 has our keys, but not our way with times.
            if "&" in text:
                text = unescape(text.replace("&quot;", '"'))  # Until 2009 X escaped quotes too.
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            if self._twarc:
                text = text.replace("\\n", "\n")
            author = _account(author)
        post = Post(
            id=key,
            author=author.removeprefix("@") or None,
            text=text,
            original_id=original or None,
            poster=poster or None,
        )
        if self._has_origin:
            post = self._with_origin(post, *self._origin(cells))
        when = self._joined(day.strip(), clock.strip()) if clock else day.strip()
        return Draft(line, post, when, zone or self._zone, self._time_column, self._foreign_table, unix_time)

    def _with_origin(self, post: Post, *cells: str) -> Post:
        source, poster, author_name, url, language, point, lat, lon, deletes = cells
        if not point and lat and not self._exported:  # There they give the place that the text names.
            point = f"{lat.replace(',', '.')},{lon.replace(',', '.')}"
        poster = poster if self._ours else _account(poster)
        if not self._ours and (status := _STATUS_URL.match(url)) and post.id in ("", status[1]):
            post, source = replace(post, id=status[1]), "x"
        return replace(
            post,
            source=source if self._ours and OUR_SOURCE.fullmatch(source) else _PLATFORMS.get(source.lower()),
            poster=post.poster if not poster or (self._exported and poster == post.author) else poster,
            author_name=(self._ours and author_name != post.author and author_name) or None,
            url=parse_url(url),
            language=None if language in NOTHING else parse_language(language),
            point=parse_point(*point.split(",")) if 0 < point.count(",") < 3 else None,
            deletes=deletes if self._ours and deletes in ("post", "account") else None,
        )

    def _joined(self, day: str, clock: str) -> str:
        if clock in NOTHING:
            return day
        if _PART_OF_DAY.fullmatch(clock):
            clock = str(timedelta(seconds=round(float(clock.replace(",", ".")) * 86_400)))
        day = _MIDNIGHT.sub("", day)
        is_whole = ":" in day or (day.isdigit() and len(day) > 8)
        if _TIME_OF_DAY.match(clock):
            return day if is_whole else f"{day} {clock}"
        return day if is_whole and not self._time_is_chosen else clock


def cell(value: Any) -> str:
    """Write a value from JSON, a workbook or a database as a CSV would have it."""
    match value:
        case str():
            return value
        case True:
            return "true"
        case None | False | list():
            return ""
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
        case {"lat": lat, "lon": lon, **rest} if rest.keys() <= {"precision_m"}:
            return f"{lat},{lon},{rest.get('precision_m', 0)}"
        case dict():  # MongoDB writes {"$date": …} and {"$numberLong": …}.
            return next((cell(each) for key, each in cast(dict[str, Any], value).items() if key.startswith("$")), "")
        case bytes():
            return value.decode()
        case _:
            return str(value)


def needs(header: Sequence[str], missing: Sequence[str] = ()) -> str:
    """Say what a header has, and what it lacks."""
    names = [excerpt(name.strip(), 30) for name in header if name.strip()]
    found = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
    if missing:
        return f"--column names {missing[0]!r}, but the columns are {found}."
    return f"found {found}, but no column of posts, such as 'text' or 'tweet'. Name it with --column text=NAME."


def _positions(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    wanted = {**_USUAL, **{field: [plain(name) or name] for field, name in chosen.items()}}
    # Twint's created_at names a zone that may be anywhere, but beside it are a date, a time and an offset.
    if "date" not in chosen and ("time" in chosen or {"date", "time", "timezone"} <= {*names}):
        wanted["date"] = ["date", "day"]
    if "text" in chosen:
        wanted["long_text"] = wanted["original_text"] = wanted["original_short_text"] = []
    taken = {plain(name) for name in chosen.values()}
    positions: dict[str, int] = {}
    for field, candidates in wanted.items():
        if name := next(
            (each for each in candidates if each in names and (field in chosen or each not in taken)), None
        ):
            positions[field] = names.index(name)
    return positions


def _given(value: str) -> str:
    """Return "" for the ways in which R, pandas and databases write nothing."""
    value = value.strip()
    return "" if value in NOTHING else value


def _account(value: str) -> str:
    if value.isalnum() and value not in NOTHING:
        return value
    name = from_bytes_literal(_given(value)).removeprefix("@")
    if len(name) > 14 and (profile := _PROFILE.search(name)):  # Pandas writes a whole user object so.
        return profile[1] or profile[2]
    return name


def from_bytes_literal(text: str) -> str:
    """Undo `str(text.encode())`, by which many Python scripts saved b'caf\\xc3\\xa9' for "café"."""
    if literal := _BYTES_LITERAL.fullmatch(text):
        return literal[2].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
    return text


def _original_id(value: str) -> str:
    if value.startswith(("[", "{", "http")):
        return "".join(found.groups("")) if (found := _ID_WITHIN.search(value)) else ""
    return "" if value.lower() in ("0", "true", "false") else _given(value)
