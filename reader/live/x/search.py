"""What was posted while we were not listening: recent search from the cursor, and accounts' timelines."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ....model.posts import Post
from ...tweets import last_id_at
from ..clock import DAY, HOUR, MINUTE, SECOND, Clock
from ..feed import Feed
from ..settings import XSettings
from ..state import Cursor
from .api import Api
from .budget import Budget, CapReached
from .queries import queries
from .replies import timed_posts_in
from .retries import Retries

INDEXING = 15 * SECOND
"""How long a new post may take to show in search."""

_REACH = 7 * DAY - 30 * MINUTE  # X refuses a since_id older than 7 days, and paging takes time.

log = logging.getLogger(__name__)


class Search:
    def __init__(self, settings: XSettings, api: Api, budget: Budget, feed: Feed, clock: Clock) -> None:
        self.queries = queries(settings)
        self._settings = settings
        self._api = api
        self._budget = budget
        self._feed = feed
        self._clock = clock

    def catch_up(self, until: int | None = None) -> None:
        """Delivers what came after the cursor, oldest first. X gives the newest first, so all is read beforehand."""
        began = self._clock.now()
        # Buying what the cap kept out would use up the next day's reads too, and so on for ever.
        through = max(self._feed.resume_from(_REACH), self._budget.today().forgone)
        backfilled = dict(self._feed.cursor.backfilled)
        found: list[tuple[int, Post]] = []
        try:
            since_id, until_id = last_id_at(through), last_id_at(until) if until else None
            for query in self.queries:
                found += self._pages(partial(self._api.search, query, since_id, until_id))
            # The posts' own times lead, so that a wrong clock here skips nothing.
            newest = max((time for time, _ in found), default=0)
            through = max(through, began - HOUR, min(newest, began - INDEXING))
            for name in self._settings.accounts:
                if backfilled.get(name.lower(), 0) < self._settings.backfill:
                    self._budget.check()
                    backfilled[name.lower()] = self._settings.backfill  # Even if the cap cuts it short: it is paid for.
                    found += self._timeline(name)
        except CapReached:
            log.warning("The daily cap on reads cut a search of X short, so its older posts were not read.")
        found.sort(key=lambda timed: timed[0])
        self._feed.deliver(found, horizon=began, cursor=Cursor(through=through, backfilled=backfilled))

    def _timeline(self, name: str) -> Iterator[tuple[int, Post]]:
        reply, _ = Retries(self._feed, self._clock).ask(partial(self._api.user, name))
        self._budget.charge([], reply.items)
        if not reply.items:
            log.warning("X has no timeline for @%s (%s). Check accounts under [x].", name, reply.problem)
        for user in reply.items:
            wanted = self._settings.backfill
            yield from islice(self._pages(partial(self._api.timeline, user.id), wanted), wanted)

    def _pages(self, request: Callable[[int, str | None], bytes], wanted: int = 2**63) -> Iterator[tuple[int, Post]]:
        page = None
        while True:
            self._budget.check()
            size = min(self._budget.page_size(), max(wanted, 5))
            reply, content = Retries(self._feed, self._clock).ask(partial(request, size, page))
            self._budget.charge_for(reply)
            self._feed.busy()
            try:
                yield from timed_posts_in(content)
            except ValueError as error:
                self._feed.unreadable(error)
            wanted -= len(reply.items)
            if not (page := reply.meta.next_token):
                return
