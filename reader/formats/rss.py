"""Reads the entries of an RSS or Atom feed as posts, with their GeoRSS points."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from hashlib import blake2b
from html import escape
from typing import NamedTuple
from urllib.parse import urlsplit

from lxml import etree
from lxml.etree import _Element as Element  # pyright: ignore[reportPrivateUsage]

from ...model.posts import Point, Post
from .decoding import html_to_text, middle_of, parse_language, parse_point, parse_time, parse_url

FEED_START = re.compile(rb"(?s)(?:\xef\xbb\xbf)?\s*(?:<[?!](?!(?i:doctype html)).*?)?<(?:rss|feed|rdf:RDF)[\s>]")
MAX_ENTRY = 16_000_000
"""The most bytes in one entry."""

# Feeds are often pasted together, with bare ampersands and HTML's entities. Escaping all but XML's own five also means
# that no entity which a feed defines is ever expanded.
_LOOSE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_CDATA = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_WORDS = ("title", "description", "summary", "content", "encoded")
# Turns the control characters that XML forbids into spaces.
_NO_CONTROLS = bytes(32 if byte < 32 and byte not in b"\t\n\r\x1b" else byte for byte in range(256))
_OTHER_SPACES = ("{http://search.yahoo.com/mrss", "{http://www.itunes.com")  # They have a title and a content too.


class FeedEntry(NamedTuple):
    line: int
    post: Post  # It has a time only if the date is written as the standards ask.
    date: str


def read_feed(chunks: Iterable[bytes], author: str | None = None) -> Iterator[list[FeedEntry]]:
    """Yield the entries at hand. Raises ValueError where the XML breaks off.

    The author is by default the host that the feed links to. What an entry says of its own could be anyone's name.
    """
    parser = etree.XMLPullParser(tag=("{*}item", "{*}entry"), resolve_entities=False, remove_comments=True)
    language, begun = None, False
    for chunk in _whole_entries(chunks):
        failure = None
        try:
            parser.feed(_escape_loose_ampersands(chunk.translate(_NO_CONTROLS)))
            if not chunk:
                parser.close()
        except etree.XMLSyntaxError as error:
            failure = ValueError(error.msg)
        posts: list[FeedEntry] = []
        for _, entry in parser.read_events():
            if (feed := entry.getparent()) is None:
                continue
            if not begun:
                channel = next(feed.iterchildren("{*}channel"), feed)
                author = author or urlsplit(_link(channel) or "").hostname
                language, begun = channel.findtext("{*}language") or channel.get(_LANGUAGE), True
            posts.append(_entry(entry, author, language))
            entry.clear()
            while entry.getprevious() is not None:
                del feed[0]
        yield posts
        if failure:
            raise failure


def _whole_entries(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the bytes where entries end, so that no entity is split. The last piece is empty."""
    rest, begun = b"", False
    for chunk in chunks:
        rest = rest + chunk if begun else (rest + chunk).lstrip(b"\xef\xbb\xbf \t\r\n")
        if (end := max(rest.rfind(b"</item>"), rest.rfind(b"</entry>"))) > 0:
            end, begun = rest.index(b">", end) + 1, True
            yield rest[:end]
            rest = rest[end:]
        elif len(rest) > MAX_ENTRY:
            raise ValueError(f"an entry may have {MAX_ENTRY:,} bytes, and this has more")
    yield from (rest, b"") if rest else [b""]


def _escape_loose_ampersands(xml: bytes) -> bytes:
    pieces = _CDATA.split(xml)
    pieces[::2] = [_LOOSE_AMPERSAND.sub(b"&amp;", piece) for piece in pieces[::2]]
    return b"".join(pieces)


@lru_cache(maxsize=256)
def _local_name(tag: str) -> str | None:
    return None if tag.startswith(_OTHER_SPACES) else tag.rpartition("}")[2]


def _entry(entry: Element, author: str | None, language: str | None) -> FeedEntry:
    parts: dict[str, str] = {}
    for child in entry:
        text = child.text
        if len(child):  # Markup, or a geometry's numbers.
            is_markup = _local_name(str(child.tag)) in _WORDS
            text = etree.tostring(child, encoding=str, with_tail=False) if is_markup else " ".join(child.itertext())
        elif text and "<" in text and child.get("type") == "text":
            text = escape(text)
        if text and (name := _local_name(str(child.tag))):
            parts[name] = text.strip()
    title = html_to_text(parts.get("title", ""))
    body = html_to_text(
        parts.get("description") or parts.get("summary") or parts.get("content") or parts.get("encoded", "")
    )
    url = parse_url(parts.get("link")) or _link(entry)
    written = parts.get("pubDate") or parts.get("published") or parts.get("date") or parts.get("updated", "")
    # Entries with no id often share one link, to the agency's page.
    key = (
        parts.get("guid")
        or parts.get("id")
        or blake2b(f"{url} {written} {title or body}".encode(), digest_size=8).hexdigest()
    )
    post = Post(
        id=f"{author}/{key}" if author else key,
        created_at=_time(written),
        author=author,
        text=body if body.startswith(title.rstrip(".…")) else f"{title}\n{body}".strip(),
        source="rss",
        url=url,
        language=parse_language(entry.get(_LANGUAGE) or language),
        point=_point(parts),
    )
    return FeedEntry(entry.sourceline or 0, post, written)


def _link(element: Element) -> str | None:
    links = (link for link in element.iterchildren("{*}link") if link.get("rel", "alternate") == "alternate")
    return next((parse_url((link.get("href") or link.text or "").strip()) for link in links), None)


def _time(text: str) -> datetime | None:
    if text[4:5] == "-":
        return parse_time(text)
    try:
        time = parsedate_to_datetime(text)
        if text.endswith("-0000"):  # UTC, as RFC 5322 writes it when the local zone is unknown.
            time = time.replace(tzinfo=UTC)
        return time.astimezone(UTC) if time.tzinfo else None
    except (ValueError, OverflowError):
        return None


def _point(parts: dict[str, str]) -> Point | None:
    """Read GeoRSS, simple or GML, and W3C's geo. A line or an area gives its middle."""
    if "lat" in parts:
        return parse_point(parts["lat"], parts.get("long") or parts.get("lon"))
    for name in ("point", "where", "Point", "line", "box", "polygon"):
        if numbers := parts.get(name, "").replace(",", " ").split():
            if len(numbers) == 2:
                return parse_point(numbers[0], numbers[1], parts.get("radius"))
            return middle_of(zip(numbers[::2], numbers[1::2], strict=False))
    return None
