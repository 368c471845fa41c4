"""Which column holds what, and a table's cells as a row that is nearly a post."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal, cast

from msgspec import Struct

from ..tweets import RETWEET, unescape
from .reading import excerpt

# The best name comes first. Case, spaces and punctuation do not count.
_NAMES = {
    "id": "id_str tweet_id status_id post_id id message_id tweet_id_str uri",
    "date": """created_at tweet_created tweet_created_at created_at_utc created created_utc created_date created_on
        creation_date date_created datetime datetime_utc timestamp timestamp_utc timestamp_ms tweet_timestamp posted_at
        posted_on published_at publish_date tweet_date post_date date_posted tweet_at date date_utc utc_date posted
        published record_created_at epoch ts when day""",
    "time": "time time_of_day tweet_time post_time created_time time_posted time_utc utc_time",
    "zone": "timezone tz utc_offset",
    "author": """screen_name user_screen_name author_username user_username author_handle handle twitter_handle
        username from_user author user account author_name posted_by name""",
    "text": """full_text text tweet_text tweet raw_content content tweet_content original_tweet post_text status_text
        message body post tweets sentiment_text record_text""",
    "long_text": "note_tweet_text note_post_text extended_tweet_full_text",
    "original_id": """original_id referenced_tweets_retweeted_id retweeted_status_id_str retweeted_status_id
        retweet_status_id retweet_id retweet_or_quote_id""",
    "original_author": """retweeted_username retweeted_status_user_screen_name retweet_screen_name
        retweet_or_quote_screen_name""",
    "original_text": "retweeted_status_extended_tweet_full_text",
    "original_short_text": "retweeted_status_full_text retweeted_status_text retweet_text user_rt",
    "kind": "tweet_type",
}
FIELDS = ("id", "created_at", "date", "time", "zone", "author", "text", "original_id")
"""What `--column` can name. `created_at` and `date` are one: the whole time, or the day beside a `time`."""

NOTHING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N", "-"})
_OUR_KEYS = {"id", "created_at", "author", "text", "original_id"}
_GUARD = re.compile(r"'+[=+\-@\t\r]")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?!.*\b20\d\d\b)")
_PART_OF_DAY = re.compile(r"0([.,]\d+)?")  # A spreadsheet's time, with its format lost.
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?$| 12:00(:00)? AM$")
_UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z+-])", re.IGNORECASE)
_PROFILE = re.compile(r"(?:twitter|x)\.com/(\w+)|'(?:username|screen_name)': '(\w+)'")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_USUAL = {field: [plain(name) for name in names.split()] for field, names in _NAMES.items()}
KNOWN = {name for names in _USUAL.values() for name in names}


Source = Literal["table", "json", "wrapped json"]


class Row(Struct, gc=False):
    line: int
    id: str
    time: str
    zone: str
    author: str
    text: str
    original_id: str
    time_column: str = ""
    id_may_be_rounded: bool = False


class Layout:
    """How to read the rows under one header."""

    def __init__(self, header: Sequence[str], chosen: Mapping[str, str], *, source: Source = "table") -> None:
        names = [plain(name) or name for name in header]
        at = _positions(names, chosen)
        self.header = list(header)
        self.fields = set(at)
        self.text_column = header[at["text"]] if "text" in at else None
        self.missing = [name for field, name in chosen.items() if field not in at]
        self._time_column = header[at.get("date", at.get("time", 0))].strip() if header else ""
        self._time_is_chosen = "time" in chosen
        self._zone = "UTC" if any(_UTC.search(header[at[field]]) for field in ("date", "time") if field in at) else ""
        self._main = itemgetter(*(at.get(field, -1) for field in ("id", "date", "time", "zone", "author", "text")))
        more = ("long_text", "original_id", "original_author", "original_text", "original_short_text", "kind")
        self._more = itemgetter(*(at.get(field, -1) for field in more)) if self.fields & {*more} else None
        self.used = sorted({*at.values()})
        """The positions of the cells that `row` looks at."""
        exported = "report" in names and ("precisionm" in names or "places" in names)
        self._ours = exported or (source == "json" and {*header} <= _OUR_KEYS)
        self._guarded = exported and source == "table"
        self._foreign_table = source == "table" and not exported
        self._twarc = "twarcversion" in names or "referencedtweetsretweetedid" in names

    def row(self, line: int, cells: list[str]) -> Row:
        """Takes over `cells`, which has as many as the header."""
        cells.append("")
        if self._guarded:
            for at in self.used:
                if cells[at].startswith("'") and _GUARD.match(cells[at]):
                    cells[at] = cells[at][1:]
        key, day, clock, zone, author, text = self._main(cells)
        original = ""
        if self._more:
            long_text, original, first_author, first_text, short_text, kind = self._more(cells)
            text = _given(long_text) or text
            original = "" if kind == "quote" or original == "0" else _given(original)
            if original and not self._ours:
                prefix = RETWEET.match(text)
                author = _given(first_author) or (prefix[1] if prefix else author)
                text = max(_given(first_text), _given(short_text), text[prefix.end() if prefix else 0 :], key=len)
        if not self._ours or day.endswith(".000Z"):  # A bare post of API v2 has our keys, but not our way with times.
            if "&" in text:
                text = unescape(text.replace("&quot;", '"'))  # Until 2009 X escaped quotes too.
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            if self._twarc:
                text = text.replace("\\n", "\n")
            author = _given(author).removeprefix("@")
            if len(author) > 14 and (profile := _PROFILE.search(author)):  # Pandas writes a whole user object so.
                author = profile[1] or profile[2]
        when = self._joined(day.strip(), clock.strip()) if clock else day.strip()
        return Row(line, key, when, zone or self._zone, author, text, original, self._time_column, self._foreign_table)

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
    """A value from JSON, a workbook or a database, as a CSV would have it."""
    match value:
        case str():
            return value
        case None | bool() | list():
            return ""
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
        case dict():  # MongoDB writes {"$date": …} and {"$numberLong": …}.
            return next((cell(each) for key, each in cast(dict[str, Any], value).items() if key.startswith("$")), "")
        case bytes():
            return value.decode()
        case _:
            return str(value)


def needs(header: Sequence[str], missing: Sequence[str] = ()) -> str:
    """What a header has, and what it lacks."""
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
    """Nothing, for the ways in which R, pandas and databases write nothing."""
    value = value.strip()
    return "" if value in NOTHING else value
