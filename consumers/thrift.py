"""A link to a Databridge receiver."""

import socket
import ssl
from collections.abc import Sequence
from io import BufferedReader
from typing import Any, cast
from urllib.parse import SplitResult

from ..model.errors import MalformedError, UnavailableError
from ..pipeline.errors import SetupError
from ..transport import databridge, thrift
from ..transport.access import Login
from ..transport.stream import Event, Stream
from .publisher import CONNECT_SECONDS, REPLY_SECONDS, refused, within_limit

_DATA_PORT = 7611


class ThriftLink:
    """`thrift://` names the data port, and only the login goes over TLS. `thrifts://` sends all to the TLS port."""

    def __init__(self, url: SplitResult, stream: Stream, login: Login | None, tls: ssl.SSLContext) -> None:
        self.url = url._replace(query="").geturl()
        self.stream = stream
        self.socket: socket.socket | None = None
        self._host = url.hostname or ""
        self._data_port = None if url.scheme == "thrifts" else url.port or _DATA_PORT
        default = (self._data_port or _DATA_PORT) + databridge.TLS_OFFSET
        self._tls_port = default if self._data_port else url.port or default
        if self._tls_port > 65535:
            raise SetupError(f"{self.url} leaves no room for the TLS port, which is 100 higher. Check the port.")
        self._login = login or Login("roadpulse", "none")  # A receiver with no login takes any.
        self._tls = tls
        self._replies: BufferedReader | None = None
        self._session = ""

    def send(self, events: Sequence[Event]) -> None:
        if not self.socket:
            self._log_in()
        self._call("publish", databridge.encode_bundle(self._session, self.stream, events))

    def close(self) -> None:
        for resource in (self._replies, self.socket):
            if resource:
                resource.close()
        self.socket = self._replies = None

    def _log_in(self) -> None:
        try:
            self._open(self._tls_port, self._tls)
            self._session = str(self._call("connect", self._login.user, self._login.password))
            self._call("defineStream", self._session, databridge.encode_definition(self.stream))
            if self._data_port:
                self._open(self._data_port, None)
        except BaseException:
            self.close()
            raise

    def _open(self, port: int, tls: ssl.SSLContext | None) -> None:
        self.close()
        connection = socket.create_connection((self._host, port), CONNECT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = tls.wrap_socket(connection, server_hostname=self._host) if tls else connection
        self.socket.settimeout(REPLY_SECONDS)
        self._replies = self.socket.makefile("rb")

    def _call(self, name: str, *arguments: object) -> object:
        assert self.socket and self._replies
        call = thrift.Message(name, thrift.CALL, 0, dict(enumerate(arguments, 1)))
        self.socket.sendall(within_limit(thrift.encode(call)))
        try:
            reply = thrift.Reader(self._replies.read).message()
        except (EOFError, MalformedError):
            raise UnavailableError("it gave no Thrift reply") from None
        if reply.kind == thrift.EXCEPTION:
            said = str(reply.fields.get(1))
            if reply.fields.get(2) in (thrift.UNKNOWN_METHOD, thrift.PROTOCOL_ERROR):
                raise refused(self, said)
            raise UnavailableError(said)
        if reply.kind != thrift.REPLY or reply.name != name:
            raise UnavailableError(f"it did not answer {name}")
        for field, thrown in reply.fields.items():
            if field == databridge.SESSION_EXPIRED.get(name):
                raise UnavailableError("the session ended")  # Trying again logs in again.
            if field:
                said = cast(dict[int, Any], thrown).get(1) if isinstance(thrown, dict) else thrown
                raise refused(self, str(said), wrong_login=name == "connect")
        return reply.fields.get(0)
