"""Several of the desk's changes as one, and the websocket's message for it."""

from collections import deque

import msgspec

from ..desk.conditions import Condition
from ..desk.desk import RECENT, Changes
from ..store.alerts import Alert


class Digest:
    """A whole one is all that a page shows. Any other is news, and drops no alert."""

    def __init__(self, *, whole: bool = False) -> None:
        self._start(whole)

    def _start(self, whole: bool) -> None:
        self.whole = whole
        self.clock = 0
        self.posts: deque[str] = deque(maxlen=RECENT)
        self.conditions: dict[str, Condition | None] = {}
        self.alerts: dict[str, Alert] = {}

    def add(self, changes: Changes) -> None:
        if changes.whole:
            self._start(whole=True)
        self.clock = changes.clock
        self.posts.extend(changes.posts)
        self.conditions.update(changes.conditions)
        self.alerts.update((alert.id, alert) for alert in changes.alerts)
        if self.whole:
            for place, condition in changes.conditions.items():
                if condition is None:
                    del self.conditions[place]
            if len(self.alerts) > RECENT:
                self.alerts = dict(list(self.alerts.items())[-RECENT:])

    def changes(self) -> Changes:
        return Changes(self.clock, self.posts, self.conditions, list(self.alerts.values()), self.whole)


def message(changes: Changes, number: int = 0) -> str:
    return msgspec.json.encode(
        {
            "type": "snapshot" if changes.whole else "changes",
            "number": number,
            "clock": changes.clock,
            "conditions": [condition for condition in changes.conditions.values() if condition],
            "faded": [place for place, condition in changes.conditions.items() if not condition],
            "alerts": changes.alerts,
            "posts": [msgspec.Raw(line) for line in changes.posts],
        }
    ).decode()
