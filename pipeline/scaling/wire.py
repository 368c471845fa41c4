"""A batch on its way to another process or machine, and the findings on their way back. Both are typed JSON."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import Any

import msgspec
from msgspec import Struct

from ...model.errors import RoadpulseError
from ...model.posts import Post
from ..annotations import Known, known
from ..cas import Cas
from ..errors import HaltError
from ..executor import Annotated, Executor, driven

VERSION = 1


class Description(Struct):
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


class _Found(Struct, array_like=True, gc=False):
    annotations: list[Known]  # Only the new ones.
    results: dict[str, Any]
    fields: dict[str, Any]
    failure: str | None


class Reply(Struct):
    found: list[_Found] = []
    seconds: dict[str, float] = {}
    description: Description | None = None
    halt: str | None = None


_encode = msgspec.json.encode
_decode_request = msgspec.json.Decoder(list[_Asked]).decode
_decode_reply = msgspec.json.Decoder(Reply).decode


def request(batch: Sequence[Cas]) -> bytes:
    return _encode([(cas.post, known(cas.annotations), cas.results, cas.fields) for cas in batch])


def answer(executor: Executor, request: bytes) -> Future[bytes]:
    """A request that cannot be read gets a refusal."""

    def steps() -> Generator[Future[Annotated], None, bytes]:
        try:
            asked = _decode_request(request)
        except (ValueError, RecursionError) as error:
            return refusal(HaltError(f"A request to {executor.name} cannot be read: {error}."))
        batch = [Cas(each.post, None, [*each.annotations], each.results, each.fields) for each in asked]
        yield (work := executor.submit(batch))
        seconds = work.result().seconds
        found = [
            _Found(known(cas.annotations[len(each.annotations) :]), cas.results, cas.fields, cas.failure)
            for each, cas in zip(asked, batch, strict=True)
        ]
        return _encode(Reply(found, seconds))

    return driven(steps())


def merge(batch: Sequence[Cas], reply: bytes) -> dict[str, float]:
    """Adds the findings to the CASes that were asked about. Returns the seconds that each annotator took."""
    read = _read(reply)
    for cas, found in zip(batch, read.found, strict=True):
        cas.annotations += found.annotations
        cas.results, cas.fields, cas.failure = found.results, found.fields, found.failure
    return read.seconds


def describe(executor: Executor) -> bytes:
    description = Description(executor.name, sorted(executor.needs), sorted(executor.gives), executor.width)
    return _encode(Reply(description=description))


def description(reply: bytes) -> Description:
    found = _read(reply).description
    if found is None or found.version != VERSION:
        raise HaltError("An annotator is served by another version of roadpulse. Use the same one at both ends.")
    return found


def refusal(error: RoadpulseError) -> bytes:
    return _encode(Reply(halt=str(error)))


def _read(reply: bytes) -> Reply:
    read = _decode_reply(reply)
    if read.halt is not None:
        raise HaltError(read.halt)
    return read
