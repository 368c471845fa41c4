"""Which of X's failures are worth another try, and after how long."""

from collections.abc import Callable

from ....pipeline.errors import InputError, SetupError
from ..clock import MINUTE, SECOND, Backoff, Clock
from ..feed import Feed
from ..settings import TOKEN_VARIABLE
from .api import Failure
from .replies import Reply, reply_in

CROWDED_TRIES = 3
"""X goes on counting a killed connection for a little while, so the first refusals prove nothing."""

_CROWDED = (
    "X allows an app one connection to the stream, and another is open. "
    'Stop the other program or roadpulse, or set mode = "poll" under [x].'
)
_MENDS = {
    400: "Check the keywords and queries under [x].",
    401: f"The token is wrong or revoked. Set {TOKEN_VARIABLE} to your app's Bearer Token from X's developer console.",
    402: "The account has no credit. Buy some in X's developer console, or follow Bluesky, which is free.",
    403: "Check in X's developer console that the token's app may read posts. If only the stream is barred, "
    'set mode = "poll" under [x].',
}


class Retries:
    """The failures of one job, with no success between them."""

    def __init__(self, feed: Feed, clock: Clock) -> None:
        self._feed = feed
        self._clock = clock
        self._backoff = Backoff()
        self._crowded = 0

    def ask(self, request: Callable[[], bytes]) -> tuple[Reply, bytes]:
        while True:
            self._clock.check()
            try:
                content = request()
                return reply_in(content), content
            except ValueError:
                self.wait(Failure("its reply was not in the API's form", 200))
            except Failure as failure:
                self.wait(failure)

    def connected(self) -> None:
        self._crowded = 0

    def wait(self, failure: Failure) -> None:
        """Raises if waiting will not help."""
        status, said = failure.status, f"X answered {failure.status} ({failure})."
        self._crowded = self._crowded + 1 if failure.kind == "TooManyConnections" else 0
        if self._crowded >= CROWDED_TRIES:
            raise InputError(_CROWDED)
        if failure.kind == "UsageCapExceeded":
            raise InputError(f"{said} The account has used up its month. Raise its limit in X's developer console.")
        if self._crowded:
            self._feed.down(_CROWDED, next(self._backoff.rate_limit))
        elif not status:
            self._feed.down(f"X is disconnected: {failure}.", next(self._backoff.network))
        elif status in (420, 429):
            reset = min(failure.reset + SECOND - self._clock.now(), 16 * MINUTE)
            self._feed.down(said, max(reset, next(self._backoff.rate_limit)))
        elif 300 <= status < 500 and status not in (408, 409):
            raise SetupError(f"{said} {_MENDS.get(status, 'Check url under [x].')}")
        else:
            self._feed.down(said, next(self._backoff.http))
