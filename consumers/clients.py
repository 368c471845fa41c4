"""Clients of HTTP, SOAP and Thrift receivers. Each connects when it first sends, and again after `close`.

They mark each request with its key, but for `Report` events, whose posts the desk knows by their ids.
"""

import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import closing
from io import BufferedReader
from typing import Any, cast
from urllib.parse import SplitResult

import httpx

from ..model.errors import MalformedError, RoadpulseError, TooLargeError, UnavailableError
from ..pipeline.errors import SetupError
from ..pipeline.report_stream import REPORT
from ..transport import databridge, json_events, soap, thrift, xml_events
from ..transport.access import Login
from ..transport.events import KEY, MAX_BYTES
from ..transport.stream import Event, Stream
from ..transport.tls import cut_off

CONNECT_SECONDS = 3
REPLY_SECONDS = 60

JSON = {"Content-Type": "application/json"}
FORMATS: dict[str, tuple[Callable[[Stream, Sequence[Event]], bytes], dict[str, str]]] = {
    "json": (json_events.encode, JSON),
    "siddhi": (json_events.encode_flat, JSON),
    "xml": (xml_events.encode, {"Content-Type": "application/xml; charset=utf-8"}),
    "soap": (soap.encode, {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": f'"{soap.ACTION}"'}),
}
"""The encoder and the headers of each format over HTTP."""

_TIMEOUTS = httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS).as_dict()
_THRIFT_PORT = 7611


class HttpConnection:
    """Keeps a connection to one server. It uses httpx's transport, since httpx's client logs URLs, keys and all."""

    def __init__(self, url: SplitResult, login: Login | None, tls: ssl.SSLContext | None) -> None:
        self._origin = f"{'https' if tls else 'http'}://{url.netloc}"
        self._login = {"Authorization": login.header} if login else {}
        self._transport = httpx.HTTPTransport(verify=tls or False, limits=httpx.Limits(keepalive_expiry=None))

    def request(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        """Return the reply's status and its body, of which no more is read than a request may hold."""
        request = httpx.Request(
            method,
            self._origin + path,
            content=_limited(body),
            headers=headers | self._login,
            extensions={"timeout": _TIMEOUTS},
        )
        reply = b""
        try:
            with closing(self._transport.handle_request(request)) as response:
                for chunk in response.iter_raw():
                    if len(reply := reply + chunk) > MAX_BYTES:
                        break
        except httpx.TransportError as error:
            cause = error.__context__
            while cause and not isinstance(cause, OSError):
                cause = cause.__context__
            raise cause or UnavailableError(
                f"it gave no HTTP reply ({str(error)[:100]!r}), so it may want TLS"
            ) from None
        if response.status_code == 413:
            raise TooLargeError
        return response.status_code, reply

    def close(self) -> None:
        self._transport.close()


class HttpClient:
    """Posts events to an HTTP or SOAP receiver."""

    def __init__(
        self, url: SplitResult, stream: Stream, format: str, login: Login | None, tls: ssl.SSLContext | None
    ) -> None:
        self.url = url._replace(query="").geturl()  # A query may hold a key.
        self._stream = stream
        default = f"/services/{stream.name}/receive" if format == "soap" else f"/endpoints/{stream.name}"
        self._path = (url.path if url.path.strip("/") else default) + (f"?{url.query}" if url.query else "")
        self._encode, self._headers = FORMATS[format]
        self._connection = HttpConnection(url, login, tls)
        self.close = self._connection.close

    def send(self, items: list[Event], key: str) -> None:
        headers = self._headers if self._stream is REPORT else self._headers | {KEY: key}
        status, reply = self._connection.request("POST", self._path, self._encode(self._stream, items), headers)
        if status // 100 == 2:
            return
        fault = soap.decode_fault(reply)
        said = summary(status, fault.reason.encode() if fault else reply)
        if is_transient(status) and not (status >= 500 and fault and fault.senders):
            raise UnavailableError(said)
        raise _refused(self.url, self._stream, said, wrong_login=status == 401)


class ThriftClient:
    """Publishes events to a Databridge receiver.

    `thrift://` names the data port, and only the login goes over TLS. `thrifts://` sends all to the TLS port.
    """

    def __init__(self, url: SplitResult, stream: Stream, login: Login | None, tls: ssl.SSLContext) -> None:
        self.url = url._replace(query="").geturl()
        self._stream = stream
        self._socket: socket.socket | None = None
        self._host = url.hostname or ""
        self._data_port = None if url.scheme == "thrifts" else url.port or _THRIFT_PORT
        default = (self._data_port or _THRIFT_PORT) + databridge.TLS_OFFSET
        self._tls_port = default if self._data_port else url.port or default
        if self._tls_port > 65535:
            raise SetupError(f"{self.url} leaves no room for the TLS port, which is 100 higher. Check the port.")
        self._login = login or Login("roadpulse", "none")  # A receiver with no login takes any.
        self._tls = tls
        self._replies: BufferedReader | None = None
        self._session = ""

    def send(self, items: list[Event], key: str) -> None:
        if not self._socket:
            self._log_in()
        mark = None if self._stream is REPORT else key
        self._call("publish", databridge.encode_bundle(self._session, self._stream, items, mark))

    def close(self) -> None:
        if self._socket and self._replies:
            cut_off(self._socket)  # A thread that still waits for a reply holds the reader's lock.
            self._replies.close()
            self._socket.close()
        self._socket = self._replies = None

    def _log_in(self) -> None:
        self._open(self._tls_port, self._tls)
        self._session = str(self._call("connect", self._login.user, self._login.password))
        self._call("defineStream", self._session, databridge.encode_definition(self._stream))
        if self._data_port:
            self._open(self._data_port, None)

    def _open(self, port: int, tls: ssl.SSLContext | None) -> None:
        self.close()
        connection = socket.create_connection((self._host, port), CONNECT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = tls.wrap_socket(connection, server_hostname=self._host) if tls else connection
        self._socket.settimeout(REPLY_SECONDS)
        self._replies = self._socket.makefile("rb")

    def _call(self, name: str, *arguments: object) -> object:
        assert self._socket and self._replies
        call = thrift.ThriftMessage(name, thrift.CALL, 0, dict(enumerate(arguments, 1)))
        self._socket.sendall(_limited(thrift.encode(call)))
        try:
            reply = thrift.ThriftReader(self._replies.read).message()
        except (EOFError, MalformedError):
            raise UnavailableError("it gave no Thrift reply") from None
        if reply.kind == thrift.EXCEPTION:
            said = str(reply.fields.get(1))
            if reply.fields.get(2) in (thrift.UNKNOWN_METHOD, thrift.PROTOCOL_ERROR):
                raise _refused(self.url, self._stream, said)
            raise UnavailableError(said)
        if reply.kind != thrift.REPLY or reply.name != name:
            raise UnavailableError(f"it did not answer {name}")
        for field, thrown in reply.fields.items():
            if field == databridge.SESSION_EXPIRED.get(name):
                raise UnavailableError("the session ended")  # Trying again logs in again.
            if field:
                said = cast(dict[int, Any], thrown).get(1) if isinstance(thrown, dict) else thrown
                raise _refused(self.url, self._stream, str(said), wrong_login=name == "connect")
        return reply.fields.get(0)


def is_transient(status: int) -> bool:
    """Tell whether the same request may succeed later."""
    return status in (408, 429) or status >= 500


def summary(status: int, reply: bytes) -> str:
    """Return an HTTP reply as a part of a sentence."""
    return f"{status} {' '.join(reply[:300].decode(errors='replace').split())}".rstrip(". ")


def _limited(request: bytes) -> bytes:
    if len(request) > MAX_BYTES:
        raise TooLargeError
    return request


def _refused(url: str, stream: Stream, said: str, *, wrong_login: bool = False) -> RoadpulseError:
    advice = (
        "Give the consumer the receiver's user name and password."
        if wrong_login
        else f"Check the URL and the format, and that the receiver defines {stream.name} as the sender does."
    )
    return RoadpulseError(f"{url} refused the events ({said.rstrip('.')}). {advice}")
