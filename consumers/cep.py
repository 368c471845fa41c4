"""From a URL to a consumer that publishes there."""

import threading
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from ..pipeline.errors import SetupError
from ..pipeline.report_stream import REPORT
from ..transport.access import Login
from ..transport.stream import Stream
from ..transport.tls import client_context
from .http import FORMATS, HttpLink
from .publisher import CepConsumer
from .thrift import ThriftLink

_SCHEMES = ("http", "https", "soap", "soaps", "thrift", "thrifts")


def open_consumer(
    url: str,
    *,
    format: str | None = None,
    login: Login | None = None,
    ca_file: Path | str | None = None,
    stop: threading.Event | None = None,
    name: str | None = None,
    stream: Stream = REPORT,
) -> CepConsumer:
    """A consumer for `http(s)://`, `soap(s)://` or `thrift(s)://`. It connects when it has something to send.

    Over HTTP, `format` is "json" (WSO2's, the default), "xml", "siddhi" (flat JSON) or "soap".
    With another `stream`, its events go through `publish`.
    """
    parts = _split(url)
    kind = parts.scheme.removesuffix("s")
    formats = {"http": [*FORMATS], "soap": ["soap"], "thrift": ["thrift"]}[kind]
    format = format or formats[0]
    if format not in formats:
        raise SetupError(f"{parts.scheme}:// has no format {format!r}. Choose from: {', '.join(formats)}.")
    if kind == "thrift":
        link = ThriftLink(parts, stream, login, client_context(ca_file))
    else:
        link = HttpLink(parts, stream, format, login, client_context(ca_file) if parts.scheme.endswith("s") else None)
    return CepConsumer(name or ("soap" if format == "soap" else kind), link, stop or threading.Event())


def _split(url: str) -> SplitResult:
    if "@" in url:
        raise SetupError("A consumer's URL holds a login, which would show in logs. Give it apart, or write @ as %40.")
    try:
        parts = urlsplit(url)
        if (
            parts.scheme in _SCHEMES
            and parts.hostname
            and parts.hostname.encode("idna")
            and parts.port != 0
            and " " not in parts.netloc
        ):
            return parts
    except ValueError:
        pass
    raise SetupError(
        f"{url.partition('?')[0]!r} is not a receiver's URL. Write one such as http://127.0.0.1:9763, "
        f"with a scheme from: {', '.join(_SCHEMES)}."
    )
