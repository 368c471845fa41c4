"""A link to an HTTP or SOAP receiver."""

import http.client
import socket
import ssl
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import SplitResult, quote

from ..model.errors import TooLargeError, UnavailableError
from ..transport import json_events, soap, xml_events
from ..transport.access import Login
from ..transport.stream import Event, Stream
from .publisher import CONNECT_SECONDS, REPLY_SECONDS, refused, within_limit

_MAX_REPLY = 2**16


class Format(NamedTuple):
    encode: Callable[[Stream, Sequence[Event]], bytes]
    headers: dict[str, str]


FORMATS = {
    "json": Format(json_events.encode, {"Content-Type": "application/json"}),
    "siddhi": Format(json_events.encode_flat, {"Content-Type": "application/json"}),
    "xml": Format(xml_events.encode, {"Content-Type": "application/xml; charset=utf-8"}),
    "soap": Format(soap.encode, {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": f'"{soap.ACTION}"'}),
}


class HttpLink:
    _if_not_http = ""

    def __init__(
        self, url: SplitResult, stream: Stream, format: str, login: Login | None, tls: ssl.SSLContext | None
    ) -> None:
        self.url = url._replace(query="").geturl()  # A query may hold a key.
        self.stream = stream
        default = f"/services/{stream.name}/receive" if format == "soap" else f"/endpoints/{stream.name}"
        path = (url.path if url.path.strip("/") else default) + (f"?{url.query}" if url.query else "")
        self._path = quote(path, safe="/?&=:%@+,;")
        self._encode, headers = FORMATS[format]
        self._headers = headers | ({"Authorization": login.header} if login else {})
        host = url.hostname or ""
        self._connection = (
            http.client.HTTPSConnection(host, url.port or 443, timeout=CONNECT_SECONDS, context=tls)
            if tls
            else http.client.HTTPConnection(host, url.port or 80, timeout=CONNECT_SECONDS)
        )

    @property
    def socket(self) -> socket.socket | None:
        return self._connection.sock

    def send(self, events: Sequence[Event]) -> None:
        status, reply = self._exchange("POST", self._path, within_limit(self._encode(self.stream, events)), _MAX_REPLY)
        if status // 100 == 2:
            return
        if status == 413:
            raise TooLargeError
        fault = soap.decode_fault(reply)
        reason = " ".join((fault.reason if fault else reply.decode(errors="replace")).split())
        said = f"{status} {reason[:300]}".rstrip(". ")
        if may_pass(status) and not (status >= 500 and fault and fault.senders):
            raise UnavailableError(said)
        raise refused(self, said, wrong_login=status == 401)

    def close(self) -> None:
        self._connection.close()

    def _exchange(self, method: str, path: str, body: bytes | None, most: int | None = None) -> tuple[int, bytes]:
        """The status, and the reply's first `most` bytes."""
        connection = self._connection
        if not connection.sock:
            connection.connect()
            connection.sock.settimeout(REPLY_SECONDS)
        try:
            connection.request(method, path, body, self._headers)
            with connection.getresponse() as response:
                reply = response.read(most)
        except http.client.HTTPException as error:
            raise UnavailableError(f"it gave no HTTP reply ({str(error)[:100]!r}){self._if_not_http}") from None
        if len(reply) == most:
            self.close()
        return response.status, reply


def may_pass(status: int) -> bool:
    return status in (408, 429) or status >= 500
