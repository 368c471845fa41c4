"""Reads the values that posts are made of, as other programs write them: JSON, HTML, times, languages and points."""

import html
import json
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from ...model.posts import Point
from ...model.times import from_ms

T = TypeVar("T")

_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTHS = {name: f"{number:02}" for number, name in enumerate(_MONTH_NAMES, 1)}
_LANGUAGE = re.compile(r"(?!und|zxx|art|q[a-t][a-z])([a-z]{2,3})(?:[-_]\w+)*")  # Those four say that there is none.
_OLD_LANGUAGE_CODES = {"in": "id", "iw": "he"}
_HIDDEN_HTML = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL | re.IGNORECASE)
_LINE_BREAK = re.compile(r"</?(?:p|br|div|li|tr|h\d|blockquote)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_ENTITY = re.compile(r"&#?\w{1,32};")  # Only with its semicolon, or "5&region" would be spoilt.
_METRES_A_DEGREE = 111_195


def decode(data: bytes | str, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode JSON, or raise ValueError. Half an emoji, left where a text was cut, becomes "�", and NaN becomes null."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeEncodeError):
            value = json.loads(data, parse_constant=lambda _: None, strict=False)
            return decoder.decode(without_surrogates(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise msgspec.DecodeError("JSON is nested too deeply") from None


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def html_to_text(markup: str) -> str:
    """Return the words of a piece of HTML, a line for each paragraph."""
    if "<" in markup:
        markup = _TAG.sub("", _LINE_BREAK.sub("\n", _HIDDEN_HTML.sub("", markup)).replace("</td>", " "))
    if "&" in markup:
        markup = _ENTITY.sub(lambda entity: html.unescape(entity[0]), markup)
    return "\n".join(filter(None, map(str.strip, markup.split("\n")))) if "\n" in markup else markup.strip()


def from_unix(seconds: str | int | None) -> datetime | None:
    try:
        return from_ms(int(seconds) * 1000) if seconds else None
    except (ValueError, OverflowError):
        return None


def parse_time(text: str) -> datetime | None:
    """Read ISO 8601 with an offset, or X's older "Thu Mar 04 02:15:00 +0000 2021"."""
    if month := _MONTHS.get(text[4:7]):
        text = f"{text[26:]}-{month}-{text[8:10]}T{text[11:19]}{text[20:25]}"
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else None
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=256)
def parse_language(tag: str | None) -> str | None:
    """Return the ISO 639 code in a language tag: "pt-BR" gives "pt"."""
    found = _LANGUAGE.fullmatch(tag.lower()) if tag else None
    return _OLD_LANGUAGE_CODES.get(found[1], found[1]) if found else None


def parse_url(text: str | None) -> str | None:
    """Return the text if it is a web address, and so safe to link to."""
    return text if text and text.startswith(("https://", "http://")) else None


def parse_point(lat: Any, lon: Any, precision_m: Any = 0) -> Point | None:
    """Return the point that these numbers or digits give. Programs write 0, 0 when they have none."""
    try:
        point = Point(float(lat), float(lon), float(precision_m or 0))
    except (TypeError, ValueError, OverflowError):
        return None
    on_earth = abs(point.lat) <= 90 and abs(point.lon) <= 180 and 0 <= point.precision_m < 1e8
    return point if on_earth and (point.lat or point.lon) else None


def middle_of(corners: Iterable[tuple[Any, Any]]) -> Point | None:
    """Return the middle of the box around some (lat, lon) pairs. Its precision reaches to the box's corners."""
    if not (points := [point for lat, lon in corners if (point := parse_point(lat, lon))]):
        return None
    lats, lons = sorted(point.lat for point in points), sorted(point.lon for point in points)
    across = math.hypot(lats[-1] - lats[0], (lons[-1] - lons[0]) * math.cos(math.radians(lats[0])))
    return Point((lats[0] + lats[-1]) / 2, (lons[0] + lons[-1]) / 2, round(across * _METRES_A_DEGREE / 2))
