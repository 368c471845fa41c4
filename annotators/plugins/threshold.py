"""What becomes of an annotator that fails on post after post."""

import math
import threading
import time
from typing import Literal

from ...pipeline.errors import HaltError
from ...transport.health import Health, Outage

Action = Literal["skip", "disable", "stop"]

_SLOW = 1.0  # Seconds. Only a failure that took longer, such as a time limit, is worth a rest.


class Threshold:
    """Counts failures in a row, for all the copies in a pool. Below `errors`, each such post is set aside."""

    def __init__(self, name: str, errors: int, action: Action) -> None:
        self._name, self._errors, self._action = name, errors, action
        self._lock = threading.Lock()
        self._in_a_row = 0
        self._resting_until = 0.0
        self._outage = Outage()

    @property
    def health(self) -> Health:
        return self._outage.health

    @property
    def resting(self) -> bool:
        """Whether posts go on without being shown to the annotator."""
        return time.monotonic() < self._resting_until

    def succeeded(self) -> None:
        with self._lock:
            if self._action == "skip":
                self._outage.end(f"{self._name} is working again.")
                self._resting_until = 0.0
            self._in_a_row = 0

    def excuses(self, failure: str, seconds: float) -> bool:
        """Whether the post goes on with no result, after a failure that took this long."""
        with self._lock:
            self._in_a_row += 1
            if self._in_a_row < self._errors and not self.resting:
                return False
            said = f"{self._name} has reached max_errors = {self._errors}. The last was {failure}"
            if self._action == "stop":
                raise HaltError(f'{said}. Mend it, or set on_errors = "skip" to go on without it.')
            rest = math.inf if self._action == "disable" else seconds if seconds > _SLOW else 0
            if self.health.ok:
                then = "It is disabled" if self._action == "disable" else "Posts skip it while it fails"
                self._outage.note(f"{said}. {then}.")
            self._resting_until = time.monotonic() + rest
            return True
