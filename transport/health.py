"""How a part says what is wrong with it, and how it waits for something that is away.

Any part may have a `health` attribute. `/healthz` and the dashboard show the problems of all of them.
"""

import logging
from collections.abc import Iterator
from typing import TypeVar

N = TypeVar("N", int, float)

log = logging.getLogger(__name__)


class Health:
    """What is wrong with a part now, a sentence for each problem. `Health()` means that all is well."""

    def __init__(self, *problems: str | None) -> None:
        self.problems = list(dict.fromkeys(filter(None, problems)))

    @property
    def ok(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        return " ".join(self.problems)


def health_of(*parts: object) -> Health:
    """Join the health of several parts. One that has no `health` counts as healthy."""
    return Health(*(problem for part in parts for problem in getattr(part, "health", Health()).problems))


class Outage:
    """Logs once that something is away, and keeps the latest cause in `health` until it is back."""

    def __init__(self) -> None:
        self.health = Health()

    def note(self, problem: str) -> None:
        before, self.health = self.health, Health(problem)
        if before.ok:
            log.warning("%s", problem)

    def end(self, news: str = "") -> None:
        before, self.health = self.health, Health()
        if news and not before.ok:
            log.info("%s", news)


def doubling(first: N, most: N) -> Iterator[N]:
    """Yield the pauses between retries: each is twice the last, up to `most`."""
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, most)
