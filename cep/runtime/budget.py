"""Holds an app to its `Limits`. An app that has none is compiled without these calls."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import TypeVar

from ..errors import LimitError
from .clock import NEVER

Items = TypeVar("Items", bound=Sized)

FEWEST_ROWS = 1000
"""The state is measured no more often than once in this many events and rows."""


@dataclass(frozen=True)
class Limits:
    """The most that an app may use. Past a limit, it raises `LimitError`.

    `max_rows` and `max_work` are for what one event, or one timer, causes. Rows are the events that queries make. Work
    is the events, matches and rows that joins, patterns and tables look through, and that `list:collect` copies.
    `max_state_bytes` is for the size of a snapshot, together with the events that subscribers have yet to get.
    """

    max_rows: int | None = None
    max_work: int | None = None
    max_state_bytes: int | None = None


class Budget:
    def __init__(self, limits: Limits, measure: Callable[[], int] = int) -> None:
        self.max_rows, self.max_work, self.max_bytes = (
            NEVER if most is None else most for most in (limits.max_rows, limits.max_work, limits.max_state_bytes)
        )
        self.measure = measure
        self.rows = self.work = self.until_measured = 0

    def renew(self) -> None:
        """Start counting for the next event or timer, and measure the state if that is due."""
        self.until_measured -= 1 + self.rows + self.work // 10
        self.rows = self.work = 0
        if self.until_measured < 0:
            self.check_state()

    def check_state(self) -> None:
        """Measure the state. That takes longer as it grows, so it is done less often, until near the limit."""
        try:
            size = 0 if self.max_bytes == NEVER else self.measure()
        except RecursionError as error:
            raise LimitError("The rules hold a list that is nested ever more deeply.") from error
        if size > self.max_bytes:
            raise LimitError(
                f"The rules hold {size:,} bytes of events, over the limit of {self.max_bytes:,}. Give their windows a "
                "length, their patterns a 'within', and delete old rows from their tables."
            )
        room = max(self.max_bytes - size, self.max_bytes // 4)
        self.until_measured = max(FEWEST_ROWS, min(size // 10, room // 100))

    def make(self, rows: int, stream: str) -> None:
        self.rows += rows
        if self.rows > self.max_rows:
            raise LimitError(
                f"Over {self.max_rows:,} rows were made at once, the last of them for {stream}. Add a limit, narrow "
                "the condition or, since a join gives a row for each pair, give its windows a length."
            )

    def search(self, items: Items) -> Items:
        self.work += len(items)
        if self.work > self.max_work:
            raise LimitError(
                f"This would look through over {self.max_work:,} events or rows at once. Find them by '==' on a key, "
                "or keep fewer of them."
            )
        return items
