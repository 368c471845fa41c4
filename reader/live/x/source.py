"""Follows X, by stream or by polling, within the day's budget."""

from pathlib import Path

from ....transport.health import Health
from ..clock import DAY, SECOND, Clock
from ..feed import Feed
from ..settings import XSettings
from .api import Api
from .budget import Budget, CapReached
from .search import Search
from .stream import Stream


class X:
    def __init__(self, settings: XSettings, token: str, feed: Feed, reads: Path, clock: Clock) -> None:
        self.settings = settings
        self.feed = feed
        self._clock = clock
        self._api = Api(settings.url, token)
        self._budget = Budget(settings.daily_reads, reads, clock)
        self._search = Search(settings, self._api, self._budget, feed, clock)
        self._stream = Stream(self._api, self._search, self._budget, feed, clock)

    def follow(self) -> None:
        read = self._poll if self.settings.mode == "poll" else self._stream.read
        while True:
            try:
                self._budget.check()
                read()
            except CapReached:
                self._wait_for_tomorrow()

    def hang_up(self) -> None:
        self._api.hang_up()

    @property
    def health(self) -> Health:
        return self._budget.stored.outage.health

    def status(self) -> dict[str, int]:
        return {"reads_today": self._budget.today().reads, "daily_reads": self._budget.cap}

    def _poll(self) -> None:
        due = self._clock.now() + round(self.settings.poll_seconds * SECOND)
        self._search.catch_up()
        self._budget.check()
        self.feed.up()
        self.feed.deliver(horizon=due)  # Nothing will come before then, so nothing need wait for it.
        self._clock.sleep(due - self._clock.now())

    def _wait_for_tomorrow(self) -> None:
        midnight = self._budget.stored.value.day + DAY
        self.feed.deliver(horizon=midnight)
        self.feed.down(
            f"X is paused until midnight UTC: the daily cap of {self._budget.cap:,} reads is reached. "
            "To read more, raise daily_reads under [x] and restart.",
            midnight - self._clock.now(),
        )
