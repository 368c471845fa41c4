"""Events in: servers that speak WSO2's protocols and hand what they decode to an `EventSink`."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Lock

log = logging.getLogger(__name__)

_counting = Lock()


@dataclass
class Refusals:
    """The requests that receivers have refused for good, whose events are therefore not stored."""

    count: int = 0
    reason: str | None = None  # The last one's, as is the next.
    time: datetime | None = None

    def note(self, protocol: str, reason: object) -> None:
        """Count one. The log gets the first, the second, the fourth and so on, so that no sender can flood it."""
        text = "".join(char if char.isprintable() else " " for char in str(reason)[:500])
        with _counting:
            self.count, self.reason, self.time = self.count + 1, f"{protocol}: {text}", datetime.now(UTC)
            if self.count.bit_count() == 1:
                log.warning("A receiver refused a request (%d so far). %s", self.count, self.reason)
