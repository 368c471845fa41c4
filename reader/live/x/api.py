"""tweepy, made safe to leave running: with a timeout, no retries of its own, and no sight of the token."""

# tweepy has no type annotations, and this is the one module that touches it.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false, reportUnknownVariableType=false

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import requests
import tweepy
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from ....pipeline.errors import SetupError
from ..settings import TOKEN_VARIABLE
from .replies import Reply, reply_in

TAG = "roadpulse"

TIMEOUT = 25.0
"""Seconds. The stream sends a blank line every 20."""

_STAND_IN_TOKEN = "hidden"  # What tweepy is given, since it logs its token.
_FIELDS: dict[str, Any] = {
    "tweet_fields": "created_at,author_id,note_tweet,referenced_tweets,edit_history_tweet_ids",
    "expansions": "author_id,referenced_tweets.id,referenced_tweets.id.author_id",
}


class Failure(Exception):
    """A request that X refused or, with no status, one that did not get through."""

    def __init__(self, cause: str, status: int = 0, *, kind: str = "", reset: int = 0) -> None:
        super().__init__(cause.rstrip("."))
        self.status = status
        self.kind = kind  # X's name for the problem.
        self.reset = reset  # When the rate limit ends, in milliseconds.


def token_from_environment() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        raise SetupError(
            f"X needs a token. Set {TOKEN_VARIABLE} to your app's Bearer Token from X's developer console, "
            "or take [x] out of roadpulse.toml."
        )
    if not re.fullmatch(r"[!#-&(-~]+", token):
        raise SetupError(f"{TOKEN_VARIABLE} has spaces, quotes or other stray characters. Set it to the token alone.")
    return token


class Api:
    """Each call is one request. It returns the reply's body, or raises Failure."""

    def __init__(self, url: str, token: str) -> None:
        self._client: Any = tweepy.Client(_STAND_IN_TOKEN, return_type=requests.Response)  # pyright: ignore[reportArgumentType]
        self._stream: Any = _Stream(_STAND_IN_TOKEN, return_type=requests.Response)  # pyright: ignore[reportArgumentType]
        self._adapter = _Adapter(url, token)
        for session in (self._client.session, self._stream.session):
            session.mount("https://", self._adapter)
            session.mount("http://", self._adapter)

    def search(self, query: str, since_id: str, until_id: str | None, size: int, page: str | None) -> bytes:
        return self._client.search_recent_tweets(
            query, since_id=since_id, until_id=until_id, max_results=size, next_token=page, **_FIELDS
        ).content

    def timeline(self, user: str, size: int, page: str | None) -> bytes:
        return self._client.get_users_tweets(user, max_results=size, pagination_token=page, **_FIELDS).content

    def user(self, name: str) -> bytes:
        return self._client.get_user(username=name).content

    def rules(self) -> bytes:
        return self._stream.get_rules().content

    def add_rules(self, values: list[str]) -> bytes:
        return self._stream.add_rules([tweepy.StreamRule(value, TAG) for value in values]).content

    def delete_rules(self, ids: list[str]) -> bytes:
        return self._stream.delete_rules(ids).content

    def listen(self, on_connect: Callable[[], None], on_line: Callable[[bytes], None]) -> NoReturn:
        """One connection to the stream. It ends with Failure, or with what a callback raised."""
        self._stream.on_connect = on_connect
        self._stream.on_data = on_line  # tweepy's own gives up on a line that is not JSON, and on a rule with no tag.
        self._stream.on_keep_alive = lambda: on_line(b"")
        self._stream.filter(**_FIELDS)
        raise self._stream.ending

    def hang_up(self) -> None:
        if self._adapter.streaming is not None:
            with suppress(OSError, RuntimeError, ValueError):  # It had ended already.
                self._adapter.streaming.raw.shutdown()


class _Stream(tweepy.StreamingClient):
    """Left alone, tweepy reconnects at once and for ever. An exception in a callback is the way out of its loop."""

    ending: Exception

    def on_closed(self, response: requests.Response) -> None:
        raise Failure("it closed the stream")

    def on_connection_error(self) -> None:
        raise Failure("the stream broke off or fell silent")

    def on_exception(self, exception: Exception) -> None:
        broken = isinstance(exception, OSError)
        self.ending = Failure("the stream broke off") if broken else exception

    def on_disconnect(self) -> None:
        pass


class _Adapter(HTTPAdapter):
    """Sends every request to the configured host, in place of tweepy's fixed one, and adds the token on the way."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__()
        self.streaming: requests.Response | None = None
        self._url = url.rstrip("/")
        self._token = token

    def send(
        self, request: requests.PreparedRequest, stream: bool = False, *_: Any, **options: Any
    ) -> requests.Response:  # pyright: ignore[reportIncompatibleMethodOverride]
        request = request.copy()
        request.url = self._url + request.path_url
        request.headers["Authorization"] = f"Bearer {self._token}"
        try:
            response = super().send(request, stream, TIMEOUT, options["verify"], None, get_environ_proxies(self._url))
            if not 200 <= response.status_code < 300:
                raise self._refusal(response)
            if stream:
                self.streaming = response
            else:
                response.content  # noqa: B018  Read here, where a reply that breaks off is caught.
        except requests.exceptions.SSLError as error:
            raise Failure(f"TLS with {self._url} failed, perhaps for its certificate") from error
        except requests.RequestException as error:
            raise Failure(f"no answer from {self._url}") from error
        return response

    def _refusal(self, response: requests.Response) -> Failure:
        try:
            reply = reply_in(response.content)
        except ValueError:
            reply = Reply()
        cause = (str(reply.problem) or response.reason).replace(self._token, "…")
        reset = response.headers.get("x-rate-limit-reset", "")
        # The header comes with every reply, and says when to come back only if nothing is left.
        limited = reset.isdecimal() and response.headers.get("x-rate-limit-remaining", "0") == "0"
        kind = reply.connection_issue or reply.problem.connection_issue or reply.title
        return Failure(cause, response.status_code, kind=kind, reset=1000 * int(reset) if limited else 0)
