"""Follows X by its filtered stream or by polling. Either way, search finds what was posted since the cursor."""

import logging
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, zip_longest

import msgspec
from msgspec.structs import replace

from ....model.posts import Post
from ....model.times import to_ms
from ....pipeline.errors import SetupError
from ...formats.decoding import decode
from ...formats.tweets import TweetPage, last_id_at, time_of_id
from ..settings import XSettings
from ..source import DAY, HOUR, MINUTE, SECOND, STALL, SourceContext, SourceError
from .api import REPLY, TAG, XApi, XReply, disconnected
from .budget import ReadBudget
from .deletions import XDeletions

INDEXING = 15 * SECOND
"""How long a new post may take to show in search."""

DISORDER = MINUTE
"""The stream's posts come unsorted, so the cursor stays this far behind the newest."""

LONGEST_QUERY = 512
"""Search's limit. A rule may have 1,024 characters, but each gap in the stream is searched with the same queries."""

MOST_RULES = 1000
MOST_CONNECTS = 50  # In 15 minutes.

_REACH = 7 * DAY - 30 * MINUTE  # X refuses a since_id older than 7 days, and paging takes time.
_BARE = re.compile(r"[#@]\w+")  # Inside quotes, a hashtag or mention would be taken as a plain word.
_PAGE = msgspec.json.Decoder(TweetPage)

log = logging.getLogger(__name__)


class XSource:
    def __init__(self, settings: XSettings, context: SourceContext) -> None:
        self._settings, self._context, self._clock = settings, context, context.clock
        self._queries = queries(settings)
        self._api = XApi(settings.url, context)
        self._budget = ReadBudget(settings.daily_reads, context)
        context.side_jobs.append(XDeletions(settings, self._budget, context).check)
        self._connects: deque[int] = deque(maxlen=MOST_CONNECTS)
        self._foreign_rules: set[str] = set()
        self._opened = self._heard = 0
        self._seamless = False  # Search has found the posts of the moment at which the stream opened.

    def poll(self) -> None:
        """Search once, and wait until the next search is due."""
        due = self._clock.now() + round(self._settings.poll_seconds * SECOND)
        self._catch_up()
        self._context.pause_until(due)

    def stream(self) -> None:
        """Fill the gap since the cursor, and then listen until the connection ends."""
        self._budget.check()
        if len(self._connects) == MOST_CONNECTS and (wait := self._connects[0] + 15 * MINUTE - self._clock.now()) > 0:
            raise SourceError(
                f"X is disconnected: it allows only {MOST_CONNECTS} connections in 15 minutes.", wait=wait
            )
        stale_rules = self._add_rules()
        began = self._clock.now()
        self._catch_up()
        if self._clock.now() - began <= STALL:  # Otherwise that took so long that there is a new gap.
            self._connects.append(self._clock.now())
            self._api.listen(partial(self._on_connect, stale_rules), self._on_line)

    def _catch_up(self, until: int | None = None) -> None:
        """Deliver what came after the cursor, oldest first. X gives the newest first, so all is read beforehand."""
        self._budget.check()
        began, cursor = self._clock.now(), self._context.cursor
        # Buying what the cap kept out would use up the next day's reads too, and so on for ever.
        through = max(self._context.resume_from(_REACH), self._budget.today().forgone)
        span = last_id_at(through), last_id_at(until) if until else None
        searches = [self._pages(partial(self._api.search, query, *span)) for query in self._queries]
        found = [post for turn in zip_longest(*searches) for post in turn if post]  # In turn, so they share the cap.
        if self._budget.left():
            # The posts' own times lead, so that a wrong clock here skips nothing.
            through = max(through, began - HOUR, min(max(map(_time, found), default=0), began - INDEXING))
        else:
            log.warning("The daily cap on reads cut a search of X short, so its older posts were not read.")
        backfilled = dict(cursor.backfilled)
        for name in self._settings.accounts:
            if backfilled.get(name.lower(), 0) < self._settings.backfill and self._budget.left():
                backfilled[name.lower()] = self._settings.backfill  # Even if the cap cuts it short: it is paid for.
                found += self._timeline(name)
        cursor = replace(cursor, through=through, backfilled=backfilled)
        self._context.deliver(sorted(found, key=_time), watermark=began, cursor=cursor)
        self._budget.check()

    def _timeline(self, name: str) -> Iterator[Post]:
        reply, wanted = self._api.user(name), self._settings.backfill
        if not reply.items:
            log.warning("X has no timeline for @%s (%s). Check accounts under [x].", name, reply.problem)
        for user in reply.items:
            self._budget.charge([], [user.id])
            yield from islice(self._pages(partial(self._api.timeline, user.id), wanted), wanted)

    def _pages(self, ask: Callable[[int, str | None], tuple[XReply, bytes]], wanted: int = 2**63) -> Iterator[Post]:
        page = None
        while self._budget.left():
            reply, content = ask(min(self._budget.page_size(), max(wanted, 5)), page)
            self._context.idle = 0
            yield from self._paid_posts(reply, content)
            wanted -= len(reply.items)
            if not (page := reply.meta.get("next_token")):
                return

    def _paid_posts(self, reply: XReply, content: bytes) -> list[Post]:
        """Charge a reply to the budget, and return its posts."""
        posts = [*reply.items, *reply.includes.get("tweets", ()), *reply.includes.get("posts", ())]
        self._budget.charge((post.id for post in posts), (user.id for user in reply.includes.get("users", ())))
        try:
            return [post for post in decode(content, _PAGE).posts() if post and post.created_at]
        except ValueError as error:
            self._context.skip(error)
            return []

    def _add_rules(self) -> list[str]:
        """Give the stream a rule for each query. Return the ids of our rules that are no longer wanted."""
        rules = self._api.rules()
        unwanted = [rule for rule in rules if rule.value not in self._queries]
        foreign = {rule.id for rule in unwanted if rule.tag != TAG}
        if foreign - self._foreign_rules:
            log.warning("Your X app has %d rules of other programs. Their posts are paid for, not used.", len(foreign))
        self._foreign_rules = foreign
        if missing := sorted({*self._queries} - {rule.value for rule in rules}):
            for problem in self._api.add_rules(missing).errors:
                if problem.title != "DuplicateRule":
                    advice = "Check the keywords and queries under [x]."
                    raise SourceError(f"X refused a rule ({problem}). {advice}", 400, needs="settings")
        return [rule.id for rule in unwanted if rule.tag == TAG]

    def _on_connect(self, stale_rules: list[str]) -> None:
        self._clock.check()
        if stale_rules:  # Only now is it certain that no other roadpulse is listening to them.
            self._api.delete_rules(stale_rules)
        self._opened = self._heard = self._clock.now()
        self._seamless = False
        self._context.mark_connected()

    def _on_line(self, line: bytes) -> None:
        now = self._clock.now()
        if now - self._heard > STALL:
            raise disconnected("reading was held up")
        self._heard = now
        if line.strip():
            self._take(line)
        else:
            self._context.deliver(watermark=now)
        self._budget.check()
        if not self._seamless and now - self._opened >= INDEXING:
            # What was posted just before we connected was too early for the stream, and too new for search.
            self._catch_up(until=self._opened + INDEXING // 3)
            self._seamless = True
            self._context.mark_connected()

    def _take(self, line: bytes) -> None:
        try:
            reply = decode(line, REPLY)
        except ValueError as error:
            return self._context.skip(error)
        if not reply.items:
            return log.warning("X's stream says: %s", reply.problem)
        foreign = reply.matching_rules and {rule.id for rule in reply.matching_rules} <= self._foreign_rules
        for post in self._paid_posts(reply, line):
            cursor, reached = self._context.cursor, min(_time(post), self._heard)
            if self._seamless:
                cursor = replace(cursor, through=max(cursor.through, reached - DISORDER))
            self._context.deliver([] if foreign else [post], watermark=reached, cursor=cursor)
        return None


def queries(settings: XSettings) -> list[str]:
    """Write the accounts and keywords in X's syntax, in as few queries as hold them all."""
    terms = [f"from:{name}" for name in settings.accounts] + [_all_of(group) for group in settings.keyword_groups()]
    packed: list[str] = []
    for term in dict.fromkeys(terms):
        if packed and len(joined := f"{packed[-1]} OR {term}") <= LONGEST_QUERY:
            packed[-1] = joined
        else:
            packed.append(term)
    packed = list(dict.fromkeys(packed + [query.strip() for query in settings.queries]))
    if len(long := max(packed, key=len, default="")) > LONGEST_QUERY:
        raise SetupError(f"X takes queries of up to {LONGEST_QUERY} characters. Split {long[:40] + '…'!r}.")
    if len(packed) > MOST_RULES:
        raise SetupError(f"[x] needs {len(packed):,} rules, and X allows {MOST_RULES:,}. Follow less.")
    return packed


def _all_of(phrases: list[str]) -> str:
    terms = [phrase if _BARE.fullmatch(phrase) else f'"{phrase}"' for phrase in phrases]
    return terms[0] if len(terms) == 1 else f"({' '.join(terms)})"


def _time(post: Post) -> int:
    """Return the time in a post's id, which is what search goes by."""
    return to_ms(time) if (time := time_of_id(post.id) or post.created_at) else 0
