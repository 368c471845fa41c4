"""Calls X's API v2 through tweepy, made safe to leave running: it gets a timeout, no retries, and not the token."""

# tweepy has no type annotations, and this is the one module that touches it.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false, reportUnknownVariableType=false

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlencode

import msgspec
import requests
import tweepy
from msgspec import Struct
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from ....pipeline.errors import SetupError
from ...formats.decoding import decode
from ..client import read_token
from ..source import MINUTE, SECOND, SourceContext, SourceError

TOKEN_VARIABLE = "X_BEARER_TOKEN"
TAG = "roadpulse"

TIMEOUT = 25.0
"""Seconds. The stream sends a blank line every 20."""

_STAND_IN_TOKEN = "hidden"  # What tweepy is given, since it logs its token.
_FIELDS: dict[str, Any] = {
    "tweet_fields": "created_at,author_id,note_tweet,referenced_tweets,edit_history_tweet_ids,lang,geo",
    "expansions": "author_id,referenced_tweets.id,referenced_tweets.id.author_id,geo.place_id",
    "place_fields": "geo",
}
_NEWER_FIELDS = (
    {
        "post.fields": _FIELDS["tweet_fields"].replace("tweet", "post"),
        "expansions": _FIELDS["expansions"].replace("tweet", "post"),
    },
    {"post.fields": "created_at,note_post,lang,geo", "expansions": "author_id,referenced_posts,geo.place_id"},
)
"""What to ask for if X refuses the old names: the same under the new ones, then only what its OpenAPI file lists."""
_CROWDED = (
    "X allows an app one connection to the stream, and another is open. "
    'Stop the other program or roadpulse, or set mode = "poll" under [x].'
)
_ADVICE = {
    400: "Check the keywords and queries under [x].",
    401: f"The token is wrong or revoked. Set {TOKEN_VARIABLE} to your app's Bearer Token from X's developer console.",
    402: "The account has no credit. Buy some in X's developer console, or follow Bluesky, which is free.",
    403: "Check in X's developer console that the token's app may read posts. If only the stream is barred, "
    'set mode = "poll" under [x].',
}


class XObject(Struct):
    """A post, a user, a rule or a compliance job."""

    id: str
    value: str = ""
    tag: str | None = None
    status: str = ""
    upload_url: str = ""
    download_url: str = ""


class XProblem(Struct):
    title: str = ""
    detail: str = ""
    message: str = ""
    details: list[str] = []
    connection_issue: str = ""
    resource_id: str = ""
    reset_date: str = ""

    def __str__(self) -> str:
        return " ".join(self.details) or self.message or self.detail or self.title


class XReply(XProblem):
    """What a reply or a line of the stream holds around its posts: their cost, the next page, and what went wrong."""

    data: XObject | list[XObject] = []
    includes: dict[str, list[XObject]] = {}
    meta: dict[str, Any] = {}
    errors: list[XProblem] = []
    matching_rules: list[XObject] = []

    @property
    def items(self) -> list[XObject]:
        return self.data if isinstance(self.data, list) else [self.data]

    @property
    def problem(self) -> XProblem:
        return self.errors[0] if self.errors else self


REPLY = msgspec.json.Decoder(XReply)


class XApi:
    """Makes requests to X. With `retries`, each is made again after a failure that will pass."""

    def __init__(self, url: str, context: SourceContext, *, retries: bool = True) -> None:
        self._context, self._retries = context, retries
        self._client: Any = tweepy.Client(_STAND_IN_TOKEN, return_type=requests.Response)  # pyright: ignore[reportArgumentType]
        self._stream: Any = _Stream(_STAND_IN_TOKEN, return_type=requests.Response)  # pyright: ignore[reportArgumentType]
        adapter = _Adapter(url, context)
        context.on_stop.callback(adapter.hang_up)
        for session in (self._client.session, self._stream.session):
            session.mount("https://", adapter)
            session.mount("http://", adapter)

    def search(self, query: str, since: str, until: str | None, size: int, page: str | None) -> tuple[XReply, bytes]:
        options = {"since_id": since, "until_id": until, "max_results": size, "next_token": page}
        return self._ask(self._client.search_recent_tweets, query, **options, **_FIELDS)

    def timeline(self, user: str, size: int, page: str | None) -> tuple[XReply, bytes]:
        return self._ask(self._client.get_users_tweets, user, max_results=size, pagination_token=page, **_FIELDS)

    def user(self, name: str) -> XReply:
        return self._ask(self._client.get_user, username=name)[0]

    def rules(self) -> list[XObject]:
        return self._ask(self._stream.get_rules)[0].items

    def add_rules(self, values: list[str]) -> XReply:
        return self._ask(self._stream.add_rules, [tweepy.StreamRule(value, TAG) for value in values])[0]

    def delete_rules(self, ids: list[str]) -> None:
        self._ask(self._stream.delete_rules, ids)

    def look_up(self, ids: list[str]) -> XReply:
        return self._ask(self._client.get_tweets, ids)[0]

    def start_compliance_job(self) -> XObject:
        return self._job(self._ask(self._client.create_compliance_job, "tweets", name=TAG)[0])

    def compliance_job(self, key: str) -> XObject:
        return self._job(self._ask(self._client.get_compliance_job, key)[0])

    def _job(self, reply: XReply) -> XObject:
        if not reply.items:
            raise SourceError(f"X gave no compliance job ({reply.problem}).", 200)
        return reply.items[0]

    def listen(self, on_connect: Callable[[], None], on_line: Callable[[bytes], None]) -> NoReturn:
        """Read one connection to the stream. It ends with SourceError, or with what a callback raised."""
        self._stream.on_connect = on_connect
        self._stream.on_data = on_line  # tweepy's own gives up on a line that is not JSON, and on a rule with no tag.
        self._stream.on_keep_alive = lambda: on_line(b"")
        self._stream.filter(**_FIELDS)
        raise self._stream.ending

    def _ask(self, call: Callable[..., requests.Response], *args: object, **options: object) -> tuple[XReply, bytes]:
        def attempt() -> tuple[XReply, bytes]:
            content = call(*args, **options).content
            try:
                return decode(content, REPLY), content
            except ValueError:
                raise SourceError("X answered 200 (its reply was not in the API's form).", 200) from None

        return self._context.retry(attempt) if self._retries else attempt()


def disconnected(cause: str) -> SourceError:
    return SourceError(f"X is disconnected: {cause}.")


class _Stream(tweepy.StreamingClient):
    """tweepy's stream, made to raise from its callbacks when it fails. Left alone, it reconnects for ever."""

    ending: Exception

    def on_closed(self, response: requests.Response) -> None:
        raise disconnected("it closed the stream")

    def on_connection_error(self) -> None:
        raise disconnected("the stream broke off or fell silent")

    def on_exception(self, exception: Exception) -> None:
        self.ending = disconnected("the stream broke off") if isinstance(exception, OSError) else exception

    def on_disconnect(self) -> None:
        pass


class _Adapter(HTTPAdapter):
    """Sends every request to the configured host, in place of tweepy's fixed one, and adds the token on the way."""

    def __init__(self, url: str, context: SourceContext) -> None:
        super().__init__()
        self._url, self._token, self._clock = url.rstrip("/"), read_x_token(), context.clock
        self._streaming: requests.Response | None = None
        self._fields: dict[bool, dict[str, str]] = {}  # The newer names that the stream, or the other routes, need.

    def send(
        self, request: requests.PreparedRequest, stream: bool = False, *_: Any, **options: Any
    ) -> requests.Response:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Send a request. If X refuses the fields' old names, try the new ones, and keep to those that work."""
        tried = [self._fields.get(stream, {})]
        tried += _NEWER_FIELDS if "tweet.fields=" in request.path_url else ()
        refusals: list[SourceError] = []
        for fields in tried:
            try:
                response = self._send(request.copy(), fields, stream, options["verify"])
            except SourceError as error:
                refusals.append(error)
                if error.status != 400:
                    raise
            else:
                if refusals:
                    self._fields[stream] = fields
                return response
        raise refusals[0]

    def _send(
        self, request: requests.PreparedRequest, fields: dict[str, str], stream: bool, verify: Any
    ) -> requests.Response:
        path, _, query = request.path_url.partition("?")
        if fields and (asked := dict(parse_qsl(query))).pop("tweet.fields", None):
            query = urlencode(asked | fields)
        request.url = f"{self._url}{path}?{query}".removesuffix("?")
        request.headers["Authorization"] = f"Bearer {self._token}"
        try:
            response = super().send(request, stream, TIMEOUT, verify, None, get_environ_proxies(self._url))
            if not 200 <= response.status_code < 300:
                raise self._refusal(response)
            if stream:
                self._streaming = response
            else:
                response.content  # noqa: B018  Read here, where a reply that breaks off is caught.
        except requests.exceptions.SSLError as error:
            raise disconnected(f"TLS with {self._url} failed, perhaps for its certificate") from error
        except requests.RequestException as error:
            raise disconnected(f"no answer from {self._url}") from error
        return response

    def hang_up(self) -> None:
        if self._streaming is not None:
            with suppress(OSError, RuntimeError, ValueError):  # It had ended already.
                self._streaming.raw.shutdown()

    def _refusal(self, response: requests.Response) -> SourceError:
        try:
            reply = decode(response.content, REPLY)
        except ValueError:
            reply = XReply()
        status, cause = response.status_code, str(reply.problem) or response.reason
        said = f"X answered {status} ({cause.replace(self._token, '…').rstrip('.')})."
        if "TooManyConnections" in (reply.connection_issue, reply.problem.connection_issue):
            return SourceError(_CROWDED, status, needs="waiting")
        if reply.title == "SpendCapReached":
            until = f" until {reply.reset_date}" if reply.reset_date else ""
            advice = (
                f"The account is at its spending limit{until}. To read before then, raise it in X's developer console."
            )
            return SourceError(f"{said} {advice}", status, needs="waiting")
        if reply.title == "UsageCapExceeded":
            advice = "The account has used up its month. Raise its limit in X's developer console."
            return SourceError(f"{said} {advice}", status, needs="waiting")
        if 300 <= status < 500 and status not in (408, 409, 420, 429):
            advice = _ADVICE.get(status, "If that goes on, check url under [x].")
            return SourceError(f"{said} {advice}", status, needs="settings" if status in (400, 401) else "waiting")
        reset = response.headers.get("x-rate-limit-reset", "")
        # The header comes with every reply, and says when to come back only if nothing is left.
        if reset.isdecimal() and response.headers.get("x-rate-limit-remaining", "0") == "0":
            return SourceError(said, status, wait=min((int(reset) + 1) * SECOND - self._clock.now(), 16 * MINUTE))
        return SourceError(said, status)


def read_x_token() -> str:
    if not (token := read_token(TOKEN_VARIABLE)):
        raise SetupError(
            f"X needs a token. Set {TOKEN_VARIABLE} to your app's Bearer Token from X's developer console, "
            "or take [x] out of roadpulse.toml."
        )
    return token
