"""Encodes the batches that go to another process or machine, and the findings that come back, as JSON."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ...model.errors import RoadpulseError
from ...model.posts import Post
from ..annotations import Known, known
from ..cas import Cas
from ..components import Executor
from ..errors import HaltError

VERSION = 2


class Description(Struct):
    """What a flow at the other end tells of itself."""

    name: str
    needs: list[str]
    gives: list[str]
    width: int = 1
    version: int = VERSION


class _Asked(Struct, array_like=True, gc=False):
    post: Post
    annotations: list[Known]
    results: dict[str, Any]
    fields: dict[str, Any]


class _Findings(Struct, array_like=True, gc=False):
    annotations: list[Known]  # Only the new ones.
    results: dict[str, Any]
    fields: dict[str, Any]
    failure: str | None
    post: Post | None  # Only if an annotator has changed it, as by filling in its language.


class _Answer(Struct):
    found: list[_Findings] = []
    seconds: dict[str, float] = {}
    description: Description | None = None
    halt: str | None = None


_encode = msgspec.json.encode
_decode_request = msgspec.json.Decoder(list[_Asked]).decode
_decode_answer = msgspec.json.Decoder(_Answer).decode


def request(batch: Sequence[Cas]) -> bytes:
    return _encode([(cas.post, known(cas.annotations), cas.results, cas.fields) for cas in batch])


def answer(executor: Executor, request: bytes) -> bytes:
    """Annotate the posts of a request, and return the reply. A request that cannot be read gets a refusal."""
    try:
        asked = _decode_request(request)
    except (ValueError, RecursionError) as error:
        return refusal(HaltError(f"A request to {executor.name} cannot be read: {error}."))
    batch = [Cas(each.post, None, [*each.annotations], each.results, each.fields) for each in asked]
    seconds = executor.submit(batch).result().seconds
    found: list[_Findings] = []
    for before, cas in zip(asked, batch, strict=True):
        new = known(cas.annotations[len(before.annotations) :])
        changed = None if cas.post is before.post else cas.post
        found.append(_Findings(new, cas.results, cas.fields, cas.failure, changed))
    return _encode(_Answer(found, seconds))


def merge(batch: Sequence[Cas], reply: bytes) -> dict[str, float]:
    """Add a reply's findings to the CASes that were asked about. Return the seconds that each annotator took."""
    read = _read(reply)
    for cas, found in zip(batch, read.found, strict=True):
        cas.annotations += found.annotations
        cas.post = found.post or cas.post
        cas.results, cas.fields, cas.failure = found.results, found.fields, found.failure
    return read.seconds


def describe(executor: Executor) -> bytes:
    description = Description(executor.name, sorted(executor.needs), sorted(executor.gives), executor.width)
    return _encode(_Answer(description=description))


def description(reply: bytes) -> Description:
    found = _read(reply).description
    if found is None or found.version != VERSION:
        raise HaltError("An annotator is served by another version of roadpulse. Use the same one at both ends.")
    return found


def refusal(error: RoadpulseError) -> bytes:
    """Return a reply that raises `HaltError` where it is read."""
    return _encode(_Answer(halt=str(error)))


def _read(reply: bytes) -> _Answer:
    read = _decode_answer(reply)
    if read.halt is not None:
        raise HaltError(read.halt)
    return read
