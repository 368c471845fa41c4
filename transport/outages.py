"""What every part does while something that it needs is away: it says so once, and tries again ever more slowly."""

import logging
from collections.abc import Iterator
from typing import TypeVar

N = TypeVar("N", int, float)

log = logging.getLogger(__name__)


class Outage:
    def __init__(self) -> None:
        self.trouble: str | None = None
        """The latest cause, for as long as the outage lasts."""

    def note(self, trouble: str) -> None:
        known, self.trouble = self.trouble, trouble
        if not known:
            log.warning("%s", trouble)

    def end(self, news: str = "") -> None:
        known, self.trouble = self.trouble, None
        if known and news:
            log.info("%s", news)


def doubling(first: N, most: N) -> Iterator[N]:
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, most)
