"""Checks every request's origin and credentials before an endpoint sees it."""

import asyncio
import hmac
import socket
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..model.errors import RoadpulseError
from ..transport.access import is_loopback, is_proxied
from . import sessions
from .site import TOKEN_VARIABLE, Site

_OPEN = ("/static/", "/api/docs", "/healthz", "/report")  # They hold nothing of the desk's, or check for themselves.
_PUBLIC_FORM = {("POST", "/api/posts"), ("GET", "/api/places"), ("GET", "/page/basemap")}
_ONLY_READS = ("/api/annotate", "/page/covered")
_FEEDS = ("/api/conditions.geojson", "/api/incidents.geojson", "/api/cifs.json", "/api/cifs.xml")
_SIGNED_OUT = 4401  # The code with which a websocket is closed.


class Access:
    """Decides who may view and who may change. With no token, only this machine may change, and not by a proxy."""

    def __init__(self, site: Site) -> None:
        settings, token = site.settings, site.token
        self._public = settings.public
        self._public_form = settings.public_form
        self._token = token
        self._feed_password = site.feed_password
        self._sessions = sessions.Sessions(site.desk.store, _to_bytes(token or ""))
        self._proxied = {name.lower() for name in settings.allowed_hosts}
        self._names = set(self._proxied)
        self._on_loopback = is_loopback(settings.host)
        if not self._on_loopback:
            self._names |= {settings.host.lower(), socket.gethostname().lower()}
        self._exposed = not (self._on_loopback and all(map(is_loopback, self._proxied)))
        # Browsers share cookies between the ports of a host.
        self._cookie = f"roadpulse-{settings.port}"
        if self._exposed and not (token or self._public):
            raise RoadpulseError(
                f"The dashboard would be open to anyone who can reach {', '.join(self._proxied) or settings.host}. "
                f"Set {TOKEN_VARIABLE} to a long secret, or listen on 127.0.0.1."
            )

    def may_view(self, request: HTTPConnection) -> bool:
        return self._public or self.may_change(request)

    def may_change(self, request: HTTPConnection) -> bool:
        return self._has_token(request) if self._token else not (self._exposed or is_proxied(request.scope))

    async def sign_in(self, request: HTTPConnection, response: Response) -> None:
        """Give a browser a cookie of its own. A cookie cannot get another, which would outlive its sign-out."""
        if not _is_secret(_credentials(request, "bearer"), self._token):
            raise HTTPException(401, "Signing in takes the token itself.", {"WWW-Authenticate": "Bearer"})
        await self._sessions.end(self._cookie_of(request))
        cookie, secure = await self._sessions.start(), request.headers.get("origin", "").startswith("https:")
        response.set_cookie(self._cookie, cookie, sessions.SECONDS, httponly=True, samesite="strict", secure=secure)

    async def sign_out(self, request: HTTPConnection, response: Response) -> None:
        """End this browser's session, for all of its tabs and any copy of its cookie."""
        await self._sessions.end(self._cookie_of(request))
        response.delete_cookie(self._cookie)

    async def wait_for_sign_out(self, request: HTTPConnection) -> None:
        """Return when the session that a request came in ends. With no session, wait for ever."""
        cookie = self._cookie_of(request)
        if self._sessions.is_open(cookie):
            await self._sessions.wait_for_end(cookie)
        elif self.may_view(request):  # Or else the session has ended since the request was let in.
            await asyncio.Event().wait()

    def refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        """Return the status and the reason with which to refuse a request, or None to let it in."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        polls_feed = self._has_feed_password(request)
        if not (self._is_ours(host) or polls_feed or self._has_token(request)):
            return 403, "The dashboard is not known by that name. Add the name to allowed_hosts under [web]."
        if origin is not None and origin.lower().partition("://")[2] not in {host, *self._proxied}:
            return 403, "Another site's page may not use the dashboard."
        path, reads = request.scope["path"], request.scope.get("method", "GET") in ("GET", "HEAD")
        if reads and (path in ("/", "/way") or path.startswith(_OPEN)) and request.scope["type"] == "http":
            return None
        for_the_form = self._public_form and (request.scope.get("method"), path) in _PUBLIC_FORM
        if for_the_form and "authorization" not in request.headers:  # A wrong token must not pass for a visitor.
            return None
        only_views = (reads or path in _ONLY_READS) and not _reveals_corrections(request)
        if polls_feed or (self.may_view(request) if only_views else self.may_change(request)):
            return None
        if not (self._token or self._public):
            return 403, f"Through a proxy, the dashboard needs a token. Start it with {TOKEN_VARIABLE} set."
        if not self._token:
            return 403, f"This dashboard can only be viewed. To allow changes, start it with {TOKEN_VARIABLE} set."
        return 401, 'This needs the token. Sign in, or send it as "Authorization: Bearer TOKEN".'

    def _cookie_of(self, request: HTTPConnection) -> str:
        return request.cookies.get(self._cookie, "")

    def _has_token(self, request: HTTPConnection) -> bool:
        if (given := _credentials(request, "bearer")) is not None:
            return _is_secret(given, self._token)
        return bool(self._token) and self._sessions.is_open(self._cookie_of(request))

    def _has_feed_password(self, request: HTTPConnection) -> bool:
        """Check Basic authentication, under any user name. Browsers resend it unasked, so it opens only the feeds."""
        if request.scope["path"] not in _FEEDS:
            return False
        try:
            password = b64decode(_credentials(request, "basic") or b"").partition(b":")[2]
        except ValueError:
            return False
        return _is_secret(password, self._feed_password) or _is_secret(password, self._token)

    def _is_ours(self, host: str) -> bool:
        """Tell whether a Host header names us. Another site can point its name here, but not a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return is_loopback(name) or name in self._names or (not self._on_loopback and bool(ip_address(name)))
        except ValueError:
            return False


class Guard:
    """Middleware that refuses what `Access` refuses, and adds the security headers."""

    def __init__(self, app: ASGIApp, access: Access, tiles: str) -> None:
        self._app = app
        self._access = access
        self._headers = [(name.encode(), value.encode()) for name, value in _security_headers(tiles).items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        refusal = self._access.refusal(request)
        request.state.may_change = self._access.may_change(request)
        if scope["type"] == "websocket":
            return await (send({"type": "websocket.close"}) if refusal else self._serve_socket(request, receive, send))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message.get("headers", ())  # A review brings its own security policy.
                message["headers"] = [*own, *(header for header in self._headers if header[0] not in dict(own))]
            await send(message)

        app = self._app
        if refusal:
            status, detail = refusal
            challenge = 'Basic realm="roadpulse", charset="UTF-8"' if scope["path"] in _FEEDS else "Bearer"
            app = JSONResponse({"detail": detail}, status, {"WWW-Authenticate": challenge} if status == 401 else None)
        return await app(scope, receive, send_with_headers)

    async def _serve_socket(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        serving = asyncio.ensure_future(self._app(request.scope, receive, send))
        signing_out = asyncio.create_task(self._access.wait_for_sign_out(request))
        try:
            await asyncio.wait([serving, signing_out], return_when=asyncio.FIRST_COMPLETED)
        finally:
            serving.cancel()
            signing_out.cancel()
        if serving.done():
            await serving
            return
        await asyncio.wait([serving])
        with suppress(OSError, RuntimeError, TimeoutError):  # The client may have left, or stopped reading.
            await asyncio.wait_for(send({"type": "websocket.close", "code": _SIGNED_OUT}), 1)


def _reveals_corrections(request: HTTPConnection) -> bool:
    """Tell whether a request asks what is for operators alone: who is muted, or what was dismissed or refused."""
    path, kinds = request.scope["path"], request.query_params.getlist("kind")
    return path in ("/api/muted", "/api/notifications") or "dismissed" in kinds


def _credentials(request: HTTPConnection, scheme: str) -> bytes | None:
    given, _, value = request.headers.get("authorization", "").partition(" ")
    return value.strip().encode("latin-1") if given.lower() == scheme else None


def _is_secret(given: bytes | None, secret: str | None) -> bool:
    return bool(given and secret and hmac.compare_digest(given, _to_bytes(secret)))


def _security_headers(tiles: str) -> dict[str, str]:
    url = urlsplit(tiles)
    tile_server = f" {url.scheme}://{url.netloc.replace('{s}', '*')}" if tiles else ""
    return {
        "content-security-policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:{tile_server}; "
            "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
        ),
        "cache-control": "private, no-cache",
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "referrer-policy": "strict-origin",  # OpenStreetMap wants a Referer, and need not see what was searched for.
        "x-content-type-options": "nosniff",
    }


def _to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
