"""The daily cap on reads, counted as X bills: each post and user once in a UTC day."""

from pathlib import Path

from ..clock import DAY, Clock
from ..state import StateFile, Versioned
from .replies import Item, Reply

_USER = 2  # A user record costs as much as two posts.
_DEAREST_POST = 3 * (1 + _USER)  # It comes with the post that it quotes, the one that it answers, and their authors.


class Reads(Versioned, frozen=True):
    day: int = 0  # Its first millisecond.
    reads: int = 0
    forgone: int = 0  # The end of the last day on which the cap was reached.


class CapReached(Exception):
    pass


class Budget:
    def __init__(self, cap: int, path: Path, clock: Clock) -> None:
        self.cap = cap
        self.stored = StateFile(path, Reads())
        self._clock = clock
        self._paid: set[tuple[int, str]] = set()

    def today(self) -> Reads:
        last, day = self.stored.value, self._clock.now() // DAY * DAY
        if day <= last.day:
            return last
        return Reads(day=day, forgone=last.day + DAY if last.reads >= self.cap else last.forgone)

    def check(self) -> None:
        if self.today().reads >= self.cap:
            raise CapReached

    def page_size(self) -> int:
        """As many posts as are sure to fit under the cap, but X has no page smaller than 10."""
        return min(max((self.cap - self.today().reads) // _DEAREST_POST, 10), 100)

    def charge_for(self, reply: Reply) -> None:
        self.charge(reply.items + reply.includes.tweets + reply.includes.posts, reply.includes.users)

    def charge(self, posts: list[Item], users: list[Item]) -> None:
        today = self.today()
        if today.day != self.stored.value.day:
            self._paid.clear()
        unpaid = ({(1, post.id) for post in posts} | {(_USER, user.id) for user in users}) - self._paid
        if unpaid:
            self._paid |= unpaid
            reads = today.reads + sum(price for price, _ in unpaid)
            self.stored.save(Reads(day=today.day, reads=reads, forgone=today.forgone))
