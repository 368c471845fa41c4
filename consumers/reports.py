"""A CAS as events of the `Report` stream, which every transport carries unchanged."""

import json
import re

import msgspec

from ..model.annotated import LEVEL_NUMBERS, AnnotatedPost
from ..model.errors import MalformedError
from ..model.posts import MAX_TEXT, Post, split_credit
from ..model.times import to_ms
from ..pipeline.cas import Cas, Stamp, to_annotated_post
from ..transport.events import MAX_BYTES, arrival, checked
from ..transport.report import REPORT, Report

MAX_RESULT = MAX_BYTES // 6
"""The most bytes in one post's events. They must fit one request, even in XML, where "&" takes five."""

_NO_STAMP = Stamp("", 0)
_MARKUP = 150  # Weighed like text, this covers the names and numbers of one event in any format.
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = msgspec.json.Encoder().encode


def to_reports(cas: Cas) -> list[Report]:
    """One event for each location, or one with no place. A result that no receiver would take becomes a failure."""
    try:
        reports = _reports(cas)
        checked(REPORT, reports)
    except (MalformedError, TypeError, ValueError, RecursionError) as error:
        post = cas.post
        bare = Post(id=post.id[:1000], created_at=post.created_at, text=post.text[:MAX_TEXT])
        return _reports(Cas(bare, cas.stamp, failure=f"Its result cannot be sent: {error}"))
    return reports


def _reports(cas: Cas) -> list[Report]:
    post, stamp = cas.post, cas.stamp or _NO_STAMP
    time = to_ms(post.created_at) if post.created_at else stamp.sent or arrival()
    line = to_annotated_post(cas)
    kind = line.kind
    details = b"" if kind == "tick" else _details(line)
    run, post_id = _flat(stamp.run), _flat(post.id)
    original, author = _optional(post.original_id), _optional(split_credit(post.text)[0] or post.author)

    # A place's name is in the details too, so it counts twice. A character takes up to four bytes.
    shared = 4 * (len(run) + len(post_id) + len(original or "") + len(author or "")) + _MARKUP
    names = sum(len(spot.name) + len(spot.road or "") for spot in line.locations)
    if len(details) + 4 * names + shared * (len(line.locations) or 1) > MAX_RESULT:
        raise MalformedError(f"it is larger than {MAX_RESULT:,} bytes.")

    head = time, run, stamp.seq, stamp.sent, kind, post_id, original, author, time
    text, incident = details.decode(), _optional(line.incident)
    reports: list[Report] = []
    for spot in line.locations:
        where = _flat(spot.name), _optional(spot.road), float(spot.lat), float(spot.lon), float(spot.precision_m)
        reports.append(Report(*head, *where, LEVEL_NUMBERS[spot.level], incident, "" if reports else text))
    return reports or [Report(*head, None, None, 0.0, 0.0, 0.0, LEVEL_NUMBERS[line.level], incident, text)]


def _details(line: AnnotatedPost) -> bytes:
    try:
        details = _encode(line)
    except UnicodeEncodeError:
        # Half of a surrogate pair is no character. One U+FFFD for each keeps the spans right.
        details = _SURROGATE.sub("\ufffd", json.dumps(msgspec.to_builtins(line), ensure_ascii=False)).encode()
    # JSON escapes the control characters. These two are the rest of what XML forbids.
    return details.replace("\ufffe".encode(), rb"\ufffe").replace("\uffff".encode(), rb"\uffff")


def _flat(text: str) -> str:
    """The text, with a look-alike for what XML or Thrift cannot carry."""
    if text == "_null":  # Thrift's null. The word joiner does not show.
        return "_null\u2060"
    return text if text.isprintable() else _NOT_XML.sub(_picture, text)


def _optional(text: str | None) -> str | None:
    return text and _flat(text)


def _picture(found: re.Match[str]) -> str:
    code = ord(found[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"
