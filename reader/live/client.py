"""The HTTP client of the live sources. It limits a reply's size and time, and keeps tokens out of the log."""

import os
import re
import time
from collections.abc import Container
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any

import httpx

from ...model.times import to_ms
from ...pipeline.errors import SetupError
from ..formats.decoding import parse_time
from .source import HOUR, SECOND, SourceContext, SourceError

MAX_REPLY = 16_000_000

_SECRETS = re.compile(r"(?<=//)[^/]*@|(?<=/bot)\d+:[^/]*|\?.*")  # A login, a Telegram bot's token, and a query.


class ServiceClient:
    """Makes requests for one source. Every failure is a SourceError, with the pause that the service asks for."""

    def __init__(self, context: SourceContext, *, token: str | None = None, seconds: float = 20) -> None:
        self._context, self._seconds = context, seconds
        headers = {"User-Agent": f"roadpulse/{version('roadpulse')}"}
        self._client = httpx.Client(headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}))

    def request(
        self, url: str, method: str = "GET", *, expect: Container[int] = (), redirects: bool = False, **options: Any
    ) -> tuple[httpx.Response, bytes]:
        """Return a reply and its body. Its status is one of success, or is in `expect`. The options are httpx's."""
        request = self._client.build_request(method, url, timeout=self._seconds, **options)
        request.url, host = _DiscreetUrl(request.url), request.url.host
        content, deadline = bytearray(), time.monotonic() + 2 * self._seconds
        try:
            response = self._client.send(request, stream=True, follow_redirects=redirects)
            try:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY or time.monotonic() > deadline:
                        raise SourceError(f"{host} sent over {MAX_REPLY:,} bytes, or sent them too slowly.", 200)
            finally:
                response.close()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SourceError(f"{self._context.title} is disconnected ({host}: {error or 'no answer'}).") from None
        if not (response.is_success or response.status_code in expect):
            raise SourceError(
                f"{host} answered {response.status_code}.", response.status_code, wait=self._wait(response)
            )
        return response, bytes(content)

    def _wait(self, response: httpx.Response) -> int:
        """Return the pause that Retry-After asks for, or the time until Mastodon's rate limit ends."""
        after, reset = response.headers.get("retry-after", ""), response.headers.get("x-ratelimit-reset", "")
        try:
            if after.isdecimal():
                return min(int(after) * SECOND, HOUR)
            end = parsedate_to_datetime(after) if after else parse_time(reset) if response.status_code == 429 else None
            return min(to_ms(end) - self._context.clock.now(), HOUR) if end else 0
        except (ValueError, TypeError):
            return 0


class _DiscreetUrl(httpx.URL):
    """A URL that httpx may log."""

    def __str__(self) -> str:
        return without_secrets(super().__str__())


def without_secrets(url: str) -> str:
    return _SECRETS.sub("", url)


def read_token(variable: str) -> str | None:
    """Return the token in an environment variable, if it is set."""
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!#-&(-~]*", token):
        raise SetupError(f"{variable} has spaces, quotes or other stray characters. Set it to the token alone.")
    return token or None
