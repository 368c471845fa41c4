"""X's filtered stream: its rules, and one connection at a time."""

import logging
from collections import deque
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from ....pipeline.errors import SetupError
from ..clock import MINUTE, Clock
from ..feed import STALL, Feed
from .api import TAG, Api, Failure
from .budget import Budget
from .replies import reply_in, timed_posts_in
from .retries import Retries
from .search import INDEXING, Search

DISORDER = MINUTE
"""Posts come unsorted, so the cursor stays this far behind the newest."""

CONNECTS, WINDOW = 50, 15 * MINUTE

log = logging.getLogger(__name__)


class Stream:
    def __init__(self, api: Api, search: Search, budget: Budget, feed: Feed, clock: Clock) -> None:
        self._api = api
        self._search = search
        self._budget = budget
        self._feed = feed
        self._clock = clock
        self._retries = Retries(feed, clock)
        self._connects: deque[int] = deque(maxlen=CONNECTS)
        self._stale: list[str] = []
        self._foreign: set[str] = set()
        self._opened = self._heard = 0
        self._seamless = False

    def read(self) -> None:
        """Fills the gap, listens until the connection ends, and waits as long as X asks before the next."""
        if len(self._connects) == CONNECTS and (wait := self._connects[0] + WINDOW - self._clock.now()) > 0:
            self._feed.down(f"X is disconnected: it allows only {CONNECTS} connections in 15 minutes.", wait)
        self._add_rules()
        began = self._clock.now()
        self._search.catch_up()
        if self._clock.now() - began > STALL:
            return  # That took so long that there is a new gap.
        self._budget.check()
        try:
            self._listen()
        except Failure as failure:
            self._retries.wait(failure)

    def _add_rules(self) -> None:
        rules, _ = Retries(self._feed, self._clock).ask(self._api.rules)
        wanted = set(self._search.queries)
        unwanted = [rule for rule in rules.items if rule.value not in wanted]
        self._stale = [rule.id for rule in unwanted if rule.tag == TAG]
        foreign = {rule.id for rule in unwanted if rule.tag != TAG}
        if foreign - self._foreign:
            log.warning("Your X app has %d rules of other programs. Their posts are paid for, not used.", len(foreign))
        self._foreign = foreign
        if missing := sorted(wanted - {rule.value for rule in rules.items}):
            reply, _ = Retries(self._feed, self._clock).ask(partial(self._api.add_rules, missing))
            if refused := [problem for problem in reply.errors if problem.title != "DuplicateRule"]:
                raise SetupError(f"X refused a rule ({refused[0]}). Check the keywords and queries under [x].")

    def _listen(self) -> NoReturn:
        self._connects.append(self._clock.now())
        self._api.listen(self._on_connect, self._on_line)

    def _on_connect(self) -> None:
        self._clock.check()
        if self._stale:  # Only now is it certain that no other roadpulse is listening to them.
            Retries(self._feed, self._clock).ask(partial(self._api.delete_rules, self._stale))
        self._opened = self._heard = self._clock.now()
        self._seamless = False
        self._retries.connected()
        self._feed.up()

    def _on_line(self, line: bytes) -> None:
        now = self._clock.now()
        if now - self._heard > STALL:
            raise Failure("reading was held up")
        self._heard = now
        if now - self._opened > MINUTE:  # A connection that ends sooner was no success, and resets no back-off.
            self._retries = Retries(self._feed, self._clock)
        try:
            if line.strip():
                self._take(line)
            else:
                self._feed.deliver(horizon=now)
        except ValueError as error:
            self._feed.unreadable(error)
        self._budget.check()
        if not self._seamless and now - self._opened >= INDEXING:
            # What was posted just before we connected was too early for the stream, and too new for search.
            self._search.catch_up(until=self._opened + INDEXING // 3)
            self._budget.check()
            self._seamless = True
            self._feed.up()

    def _take(self, line: bytes) -> None:
        reply = reply_in(line)
        if not reply.items:
            log.warning("X's stream says: %s", reply.problem)
            return
        self._budget.charge_for(reply)
        if reply.matching_rules and {rule.id for rule in reply.matching_rules} <= self._foreign:
            return
        for time, post in timed_posts_in(line):
            cursor, reached = self._feed.cursor, min(time, self._heard)
            if self._seamless:
                cursor = replace(cursor, through=max(cursor.through, reached - DISORDER))
            self._feed.deliver([(reached, post)], horizon=reached, cursor=cursor)
