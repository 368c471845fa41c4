"""What every request passes first: whose page sent it, and whether it holds the token."""

import hmac
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..app.settings import WebSettings
from ..model.errors import RoadpulseError
from ..transport.access import is_loopback
from .site import TOKEN_VARIABLE

_OPEN = ("/static/", "/api/docs", "/healthz")  # They hold nothing of the desk's, or check for themselves.
_ONLY_READS = ("/api/annotate",)


class Access:
    """Decides who may view and who may change. With no token, only a dashboard on loopback can be changed."""

    def __init__(self, settings: WebSettings, token: str | None) -> None:
        self._public = settings.public
        self._token = token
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
        return self._has_token(request) if self._token else not self._exposed

    def sign_in(self, request: HTTPConnection, response: Response) -> None:
        """Give a browser its cookie. That is made from the token, so a new token signs everyone out."""
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(self._cookie, self._session, 30 * 86400, httponly=True, samesite="strict", secure=secure)

    def sign_out(self, response: Response) -> None:
        response.delete_cookie(self._cookie)

    def refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        """Return the status and the reason with which to refuse a request, or None to let it in."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not (self._is_ours(host) or self._has_token(request)):
            return 403, "The dashboard is not known by that name. Add the name to allowed_hosts under [web]."
        if origin is not None and origin.lower().partition("://")[2] not in {host, *self._proxied}:
            return 403, "Another site's page may not use the dashboard."
        path, reads = request.scope["path"], request.scope.get("method", "GET") in ("GET", "HEAD")
        if reads and (path == "/" or path.startswith(_OPEN)) and request.scope["type"] == "http":
            return None
        if self.may_view(request) if reads or path in _ONLY_READS else self.may_change(request):
            return None
        if not self._token:
            return 403, f"This dashboard can only be viewed. To allow changes, start it with {TOKEN_VARIABLE} set."
        return 401, 'This needs the token. Sign in, or send it as "Authorization: Bearer TOKEN".'

    @property
    def _session(self) -> str:
        return hmac.new(_to_bytes(self._token or ""), b"session", "sha256").hexdigest()

    def _has_token(self, request: HTTPConnection) -> bool:
        if not self._token:
            return False
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(given.strip().encode("latin-1"), _to_bytes(self._token))
        return hmac.compare_digest(_to_bytes(request.cookies.get(self._cookie, "")), _to_bytes(self._session))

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
        if scope["type"] == "websocket":
            return await (send({"type": "websocket.close"}) if refusal else self._app(scope, receive, send))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        app = self._app
        if refusal:
            status, detail = refusal
            app = JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        return await app(scope, receive, send_with_headers)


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
