"""Remembers which rows a join has added to its aggregates, so that an expiring event takes out just those."""

from dataclasses import dataclass, field
from typing import Any

from ...transport.stream import Event

JoinedRow = list[Any]
"""The left event and the right one, either of which may be None. The query may add values that it needs later."""

Changes = tuple[list[JoinedRow], list[JoinedRow]]
"""The partners' rows with no partner, which change the other way and give no output; and the event's own rows."""

ALONE = 0
"""In place of a partner's number: the row of an outer join that has none."""


@dataclass(slots=True)
class JoinLedger:
    """Numbers the events that a join holds. A window gives back only an event's values, so it is found by those."""

    is_outer: tuple[bool, bool]
    expires: tuple[bool, bool]  # For each side: whether its events ever leave.
    serial: int = field(default=ALONE, compare=False)
    numbers: dict[tuple[int, str], list[int]] = field(default_factory=dict[tuple[int, str], list[int]])  # Oldest first.
    rows: dict[int, dict[int, JoinedRow]] = field(default_factory=dict[int, dict[int, JoinedRow]])  # By partner.

    def arrive(self, side: int, event: Event, partners: list[Event]) -> Changes:
        self.serial += 1
        number, own, no_longer_alone = self.serial, dict[int, JoinedRow](), list[JoinedRow]()
        met: dict[tuple[int, str], int] = {}
        for partner in partners:
            key, row = key_of(1 - side, partner), joined(side, event, partner)
            met[key] = nth = met.get(key, -1) + 1
            if nth >= len(equals := self.numbers.get(key, ())):  # Such as a table's row, which never expires.
                own[-1 - len(own)] = row
                continue
            theirs = self.rows[equals[nth]]
            own[equals[nth]] = theirs[number] = row
            if ALONE in theirs:
                no_longer_alone.append(theirs.pop(ALONE))
        if not own and self.is_outer[side]:
            own[ALONE] = joined(side, event, None)
        if self.expires[side]:
            self.numbers.setdefault(key_of(side, event), []).append(number)
            self.rows[number] = own
        return no_longer_alone, list(own.values())

    def leave(self, side: int, event: Event) -> Changes:
        if not (equals := self.numbers.get(key := key_of(side, event))):  # It came before this key of a partition.
            return [], []
        own, left_alone = self.rows.pop(number := equals.pop(0)), list[JoinedRow]()
        if not equals:
            del self.numbers[key]
        for partner, row in own.items():
            if theirs := self.rows.get(partner):
                del theirs[number]
                if not theirs and self.is_outer[1 - side]:
                    theirs[ALONE] = joined(1 - side, row[1 - side], None)
                    left_alone.append(theirs[ALONE])
        return left_alone, list(own.values())


def key_of(side: int, event: Event) -> tuple[int, str]:
    """Return a key that is equal for equal values, even if they are lists or NaN."""
    return side, repr(event[1:])


def joined(side: int, event: Event, partner: Event | None) -> JoinedRow:
    return [partner, event] if side else [event, partner]
