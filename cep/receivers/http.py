"""The HTTP and SOAP receivers, which share a port."""

import asyncio
import logging
import re
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from ...model.errors import RoadpulseError, TooLargeError, UnavailableError, UnknownStreamError
from ...transport import json_events, soap, xml_events
from ...transport.access import Login, is_loopback_header, is_proxied, require_login
from ...transport.events import KEY, MAX_BYTES, STALL_SECONDS, checked_key, find_stream
from ...transport.listener import Listener, listen
from ...transport.stream import Event, EventSink, Stream
from ...transport.tls import Certificate
from . import Refusals

log = logging.getLogger(__name__)

MAX_REQUESTS = 16
"""How many bodies are held at once. Other requests wait their turn."""

_SOAP_PATH = re.compile(r"/services/([^/]+)(?:/receive)?/?")
_HTTP_PATH = re.compile(r"/[^/]+/([^/]+)/?")  # WSO2's /endpoints/<stream>, and Siddhi's /<app>/<stream>.
_LOOKS_LIKE_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|\xff\xfe<|\xfe\xff\0<")
_STATUSES = {TooLargeError: 413, UnknownStreamError: 404, UnavailableError: 503}
_REFUSAL_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="roadpulse", charset="UTF-8"'},
    405: {"Allow": "POST"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


@contextmanager
def http_receiver(
    sink: EventSink,
    host: str = "127.0.0.1",
    port: int = 9763,
    *,
    login: Login | None = None,
    certificate: Certificate | None = None,
    refusals: Refusals | None = None,
) -> Generator[Listener]:
    """Take JSON and XML at /endpoints/<stream> and SOAP at /services/<stream>, until the block ends."""
    require_login("The HTTP and SOAP receiver", host, login)
    app = _HttpReceiver(sink, login, refusals or Refusals())
    with listen(app, host, port, certificate=certificate, lifespan="off", ws="none", timeout_keep_alive=300) as at:
        yield at


class _HttpReceiver:
    def __init__(self, sink: EventSink, login: Login | None, refusals: Refusals) -> None:
        self._sink = sink
        self._login = login
        self._refusals = refusals
        self._slots = asyncio.Semaphore(MAX_REQUESTS)
        self._decoding = threading.Lock()  # A parsed body is many times its size, so only one exists at a time.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._answer(request)
        except ClientDisconnect:
            return
        except HTTPException as error:
            response = self._refuse(request, error.status_code, error.detail)
        except RoadpulseError as error:
            status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
            response = self._refuse(request, status, str(error))
        except Exception:
            log.exception("A request to the HTTP receiver failed.")
            response = self._refuse(request, 500, "The receiver failed. Its log says why.")
        await response(scope, receive, send)

    def _refuse(self, request: Request, status: int, reason: str) -> Response:
        if request.method == "POST" and status != 503:
            self._refusals.note("HTTP", reason)
        return _refusal(request, status, reason)

    async def _answer(self, request: Request) -> Response:
        self._admit(request)
        service = _SOAP_PATH.fullmatch(request.scope["path"])
        if not (path := service or _HTTP_PATH.fullmatch(request.scope["path"])):
            raise HTTPException(404, "Post events to /endpoints/<stream>, or SOAP to /services/<stream>.")
        stream = find_stream(self._sink.streams, path[1])
        if service and request.method == "GET":
            address = f"{request.base_url}services/{stream.name}/receive"
            return Response(soap.wsdl(stream, address), media_type="text/xml")
        if request.method != "POST":
            raise HTTPException(405, "Send events with POST.")
        key = checked_key(request.headers.get(KEY))
        async with self._slots:
            body = await _body(request)
            # Clients label their bodies carelessly (curl calls everything a form), and the first byte tells.
            decode = (
                soap.decode if service else xml_events.decode if _LOOKS_LIKE_XML.match(body) else json_events.decode
            )
            await run_in_threadpool(self._store, decode, stream, body, key)
        return Response(status_code=202 if service else 200)

    def _admit(self, request: Request) -> None:
        headers = request.headers
        # The receiver serves no page, so any Origin is another site's. With a login, a proxy's Host does no harm.
        if "origin" in headers or not (self._login or is_loopback_header(headers.get("host", "localhost"))):
            raise HTTPException(403, "Web pages may not send events. Send no Origin, and a loopback address as Host.")
        if not self._login and is_proxied(request.scope):
            raise HTTPException(403, "Through a proxy, the receiver needs a login. Set `user` in [receivers].")
        if self._login and not self._login.matches_header(headers.get("authorization")):
            raise HTTPException(401, "Wrong user name or password.")

    def _store(
        self, decode: Callable[[Stream, bytes], list[Event]], stream: Stream, body: bytes, key: str | None
    ) -> None:
        with self._decoding:
            events = decode(stream, body)
        if events:
            self._sink.accept(stream.name, events, key=key)


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise TooLargeError
    body = bytearray()
    try:
        async with asyncio.timeout(STALL_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise TooLargeError
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {STALL_SECONDS} seconds.") from None
    return bytes(body)


def _refusal(request: Request, status: int, reason: str) -> Response:
    headers = {"X-Content-Type-Options": "nosniff", **_REFUSAL_HEADERS.get(status, {})}
    if not request.scope["path"].startswith("/services/"):
        return PlainTextResponse(f"{reason}\n", status, headers)
    version = soap.version_of(request.headers.get("content-type", ""))
    fault = soap.Fault(reason, senders=status < 500 and status != 408)
    if request.method == "POST" and status in (400, 404, 503):  # SOAP fixes these. The rest are HTTP's own matters.
        status = 400 if fault.senders and version is soap.SOAP_12 else 500
    return Response(soap.encode_fault(version, fault), status, headers, f"{version.media_type}; charset=utf-8")
