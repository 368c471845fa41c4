"""A post as a message on the broker, in both directions."""

import codecs
import json
import re
from datetime import UTC, datetime

import msgspec

from ...model.posts import MAX_TEXT, Post
from ...model.times import from_ms, now_ms
from ...pipeline.cas import Cas, Stamp
from ...transport.broker.session import Headers

MAX_BYTES = 500_000
"""The largest message. The longest post fits, even with every character escaped."""

STAMP = "roadpulse-stamp"
ID = "roadpulse-id"
"""In place of the broker's message id, which changes when a dead letter is moved."""

_STAMP = re.compile(r"(\S{1,100}) (\d{1,18}) (\d{1,18})", re.ASCII)
_JSON = re.compile(rb"""\s*(?:\[\s*)?\{\s*(?:["'}]|$)""")
_FOUR_BYTES = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")
_decode = msgspec.json.Decoder(Post).decode


def to_body(post: Post) -> bytes:
    """Return a post as JSON. Emoji are escaped, since ActiveMQ 5's Java clients fail on them in real UTF-8."""
    body = msgspec.json.encode(post)
    return body if body.isascii() else _FOUR_BYTES.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), body)


def to_headers(stamp: Stamp | None) -> dict[str, str]:
    return {STAMP: f"{stamp.run} {stamp.seq} {stamp.sent}"} if stamp else {}


def to_cas(headers: Headers, body: bytes) -> Cas:
    """Read a message. One that cannot be read gives a CAS that says why, and raises nothing."""
    stamp = None
    try:
        if STAMP in headers:
            stamp = _stamp(headers[STAMP])
        return Cas(_post(headers, body), stamp)
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        text = body[:1000].decode(errors="replace")
        post = Post(id=message_id(headers), created_at=_sent(headers), text=text)
        return Cas(post, stamp, failure=f"The message cannot be read: {str(error)[:500]}")


def message_id(headers: Headers) -> str:
    return headers.get(ID) or headers["message-id"]


def to_text(body: bytes) -> str:
    """Decode UTF-8, or Java's variant of it, which has a NUL in two bytes and an emoji as two surrogates."""
    halves = body.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16")


def _stamp(header: str) -> Stamp:
    if not (found := _STAMP.fullmatch(header)):
        raise ValueError(f"its {STAMP} header is not a run and two numbers")
    return Stamp(found[1], int(found[2]), int(found[3]))


def _post(headers: Headers, body: bytes) -> Post:
    if len(body) > MAX_BYTES:
        raise ValueError(f"it has {len(body):,} bytes, and the limit is {MAX_BYTES:,}")
    try:
        post = _decode(body)
    except (ValueError, msgspec.DecodeError):
        post = _loose_post(headers, body.removeprefix(codecs.BOM_UTF8))
    if post.point and not (abs(post.point.lat) <= 90 and abs(post.point.lon) <= 180 and post.point.precision_m >= 0):
        raise ValueError("its point is not on the globe")
    if len(post.text) > MAX_TEXT:
        raise ValueError(f"its text has {len(post.text):,} characters, and the limit is {MAX_TEXT:,}")
    created = post.created_at or _sent(headers)
    if created.tzinfo is None:
        raise ValueError("its created_at has no time zone; end it with Z or an offset")
    if post.created_at and created.tzinfo is UTC and (post.id or not post.text):
        return post
    return msgspec.structs.replace(post, id=post.id or message_id(headers), created_at=created.astimezone(UTC))


def _loose_post(headers: Headers, body: bytes) -> Post:
    try:
        text = to_text(body)
    except UnicodeError:
        raise ValueError("it is not UTF-8") from None
    if _JSON.match(body):
        return _decode(text)
    if not text.strip():
        raise ValueError("it is empty")
    return Post(id=message_id(headers), text=text)


def _sent(headers: Headers) -> datetime:
    """Return when a message was sent, or now: a JMS sender may switch timestamps off, which makes them 0."""
    header = headers.get("timestamp", "")
    header += "000" * (len(header) == 10)  # RabbitMQ's are in seconds.
    return from_ms(int(header) if re.fullmatch(r"[1-9][0-9]{0,13}", header) else now_ms())
