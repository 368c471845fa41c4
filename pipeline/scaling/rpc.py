"""An annotator behind MessagePack-RPC, with the calls that RaSC's services have: `analyze` and `analyzeArray`."""

import socket
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import msgpack
import msgspec

from ...model.errors import RoadpulseError
from ...model.posts import MAX_TEXT, Post
from ...transport.listener import bind, serve_sockets
from ..cas import Cas, to_annotated_post
from ..components import Executor

HOST = "127.0.0.1"
"""The protocol has no login, so only this machine may reach it."""

MAX_BYTES = 16_000_000
MAX_TEXTS = 10_000
MAX_CLIENTS = 200

_REQUEST, _RESPONSE, _NOTIFICATION = range(3)
_Unpacker: Callable[..., Any] = cast(Any, msgpack).Unpacker


@contextmanager
def rpc_server(name: str, flow: Executor, port: int) -> Generator[int]:
    """Serve a flow, and yield the port. A call returns the result of `name`, or else a whole line of `annotate`."""
    with bind(HOST, port) as listening, serve_sockets({listening: None}, partial(_converse, name, flow), MAX_CLIENTS):
        yield listening.getsockname()[1]


def _converse(name: str, flow: Executor, client: socket.socket) -> Iterator[None]:
    unpacker = _Unpacker(max_buffer_size=MAX_BYTES, max_array_len=MAX_TEXTS, max_map_len=0)
    received = start = 0
    try:
        while data := client.recv(65536):
            if (received := received + len(data)) - start > MAX_BYTES:
                raise ValueError("it is too long")
            unpacker.feed(data)
            for message in unpacker:
                start = unpacker.tell()
                client.sendall(_respond(message, name, flow))
                yield
    except (ValueError, msgpack.UnpackException) as error:
        limits = f"A call has at most {MAX_TEXTS:,} texts and {MAX_BYTES:,} bytes."
        client.sendall(_response(0, f"That is no MessagePack-RPC call: {error or 'it is malformed'}. {limits}"))


def _respond(message: Any, name: str, flow: Executor) -> bytes:
    if isinstance(message, list) and message[:1] == [_NOTIFICATION]:
        return b""
    kind, number, method, parameters = msgspec.convert(message, tuple[int, int, str, list[Any]])
    if kind != _REQUEST:
        raise ValueError("it is not a request")
    try:
        if method == "analyze":
            (text,) = msgspec.convert(parameters, tuple[str])
            return _response(number, None, _analyze([text], name, flow)[0])
        if method == "analyzeArray":
            (texts,) = msgspec.convert(parameters, tuple[list[str]])
            return _response(number, None, _analyze(texts, name, flow))
    except (RoadpulseError, msgspec.ValidationError, OverflowError) as error:
        return _response(number, f"{method}: {error}")
    return _response(number, f"There is no method {method[:100]!r}. Call analyze or analyzeArray.")


def _analyze(texts: list[str], name: str, flow: Executor) -> list[Any]:
    if any(len(text) > MAX_TEXT for text in texts):
        raise RoadpulseError(f"a text has at most {MAX_TEXT:,} characters")
    batch = [Cas(Post(id=str(number), text=text)) for number, text in enumerate(texts, 1)]
    for work in [flow.submit(batch[first :: flow.width]) for first in range(min(flow.width, len(batch)))]:
        work.result()
    for cas in batch:
        if cas.failure:
            raise RoadpulseError(f"text {cas.post.id} failed in {cas.failure}")
    return [cas.results[name] if name in cas.results else msgspec.to_builtins(to_annotated_post(cas)) for cas in batch]


def _response(number: int, error: str | None, result: Any = None) -> bytes:
    return msgspec.msgpack.encode([_RESPONSE, number, error, result])
