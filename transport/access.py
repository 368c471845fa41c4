"""Who may use a listener: logins, and the rule that only loopback goes without one."""

import secrets
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from ..model.errors import RoadpulseError

_PROXY_HEADERS = {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"}


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.user or not self.password:
            raise RoadpulseError("A login needs both a user name and a password.")
        if ":" in self.user:
            raise RoadpulseError("A user name cannot hold a colon, since HTTP ends the name there. Choose another.")

    @property
    def header(self) -> str:
        """The value of an Authorization header."""
        return "Basic " + b64encode(_raw(f"{self.user}:{self.password}")).decode()

    def matches(self, user: str, password: str) -> bool:
        return _same(user, self.user) & _same(password, self.password)

    def matches_header(self, authorization: str | None) -> bool:
        scheme, _, token = (authorization or "").partition(" ")
        return scheme.lower() == "basic" and _same(f"Basic {token.strip()}", self.header)


def throwaway_login() -> Login:
    return Login("roadpulse", secrets.token_urlsafe())


def is_loopback(host: str) -> bool:
    """Tell whether only this machine can reach an address. Of names, only "localhost" counts."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_loopback_header(host: str | None) -> bool:
    """Tell whether a Host header names loopback. It does not when a site points its own name at this machine."""
    try:
        return is_loopback(urlsplit(f"//{host or ''}").hostname or "")
    except ValueError:
        return False


def is_proxied(scope: Mapping[str, Any]) -> bool:
    """Tell whether an ASGI request came through a proxy, and so may be anyone's, though it comes from loopback.

    With no settings nginx adds no header, but it speaks HTTP/1.0, as no browser or client library does.
    """
    return scope.get("http_version") == "1.0" or any(name in _PROXY_HEADERS for name, _ in scope["headers"])


def require_tls(url: str, hosts: Iterable[str], scheme: str) -> None:
    """Refuse to send a password with no TLS to any host but this machine. `scheme` is the one that has TLS."""
    if not all(map(is_loopback, hosts)):
        raise RoadpulseError(
            f"{url} would carry the password in the clear. Use {scheme}://, "
            "or on a network that you trust set cleartext = true beside `user`."
        )


def require_login(what: str, host: str, login: object | None) -> None:
    """Refuse to let `what`, such as "The dashboard", be reached from other machines with no credentials."""
    if not login and not is_loopback(host):
        raise RoadpulseError(
            f"{what} would be open to anyone who can reach {host or 'this machine'}. "
            "Give it a user name and a password, or listen on 127.0.0.1."
        )


def _same(given: str, right: str) -> bool:
    return secrets.compare_digest(_raw(given), _raw(right))


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
