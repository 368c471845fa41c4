"""Compares the alerts that two sets of rules raise on the same history."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from msgspec import Struct

from ...model.alerts import Alert
from ...model.times import to_ms

_LISTED, _LISTED_IN_ALL = 100, 2000


class RuleChanges(Struct):
    """What a rule would raise that it does not now, and the reverse, with the last 100 of each, newest first.

    `changed` counts the alerts that would still come, but at another time or in other words.
    """

    gained: int = 0
    lost: int = 0
    changed: int = 0
    gained_alerts: list[Alert] = []
    lost_alerts: list[Alert] = []


class Comparison:
    """Pairs alerts off as they come, and keeps only those that differ. An incident's alerts pair by rule."""

    def __init__(self) -> None:
        self._gained, self._lost = dict[tuple[str, str], Alert](), dict[tuple[str, str], Alert]()
        self._changed: list[tuple[str, int]] = []

    def add(self, tried: Iterable[Alert], running: Iterable[Alert]) -> None:
        for alerts, own, others in (tried, self._gained, self._lost), (running, self._lost, self._gained):
            for alert in alerts:
                if not (partner := others.pop(key := (alert.rule, alert.incident_id or alert.id), None)):
                    own[key] = alert
                elif (partner.time, partner.message) != (alert.time, alert.message):
                    self._changed.append((alert.rule, to_ms(max(alert.time, partner.time))))

    def changes(self, since: int) -> dict[str, RuleChanges]:
        """Return the differences from this time on, for each rule that has any."""
        found = defaultdict[str, RuleChanges](RuleChanges)
        for rule, time in self._changed:
            if time >= since:
                found[rule].changed += 1
        room = _LISTED_IN_ALL
        unpaired = chain(self._gained.items(), self._lost.items())
        for key, alert in sorted(unpaired, key=lambda item: item[1].time, reverse=True):
            if to_ms(alert.time) < since:
                break
            changes, is_gained = found[alert.rule], key in self._gained
            changes.gained += is_gained
            changes.lost += not is_gained
            if room and len(listed := changes.gained_alerts if is_gained else changes.lost_alerts) < _LISTED:
                listed.append(alert)
                room -= 1
        return dict(sorted(found.items()))
