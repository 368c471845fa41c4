"""Asks X each day which of the stored posts are gone, as its developer policy requires."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from ....model.times import from_ms
from ...formats.changes import post_deletion
from ...formats.tweets import time_of_id
from ..client import ServiceClient
from ..settings import XSettings
from ..source import HOUR, MINUTE, SECOND, SourceContext, SourceError
from ..state import Versioned
from .api import XApi, read_x_token
from .budget import ReadBudget

INTERVAL = 23 * HOUR
"""Less than a day, so that the check's own time does not carry a deletion past X's 24 hours."""

_GONE = ("deleted", "protected", "suspended", "deactivated", "bounced")  # An edit or a removed geotag is listed too.
_LOOKUP_SHARE = 5  # Lookups are paid for, and get a fifth of the day's reads.


class DeletionCheck(Versioned, frozen=True):
    time: int = 0
    below: int = 2**63  # Where lookups go on, if they did not reach every post.


class ComplianceEvent(Struct):
    id: str
    reason: str = ""


_EVENTS = msgspec.json.Decoder(ComplianceEvent)


class XDeletions:
    """Finds deleted posts by a compliance job, which costs no reads, or by lookups if the app may not make one."""

    def __init__(self, settings: XSettings, budget: ReadBudget, context: SourceContext) -> None:
        self._settings, self._budget, self._context = settings, budget, context
        self._api = XApi(settings.url, context, retries=False)
        self._last = context.state("deletions", DeletionCheck())

    def check(self) -> None:
        """Wait until a check is due, and make it. A failure shows in the source's health, and stops nothing."""
        context, clock = self._context, self._context.clock
        clock.wait_until(min(self._last.value.time, clock.now()) + INTERVAL)
        began, below = clock.now(), 2**63
        ids = sorted({key for key in context.stored_ids() if time_of_id(key)}, key=int, reverse=True)
        try:
            context.warn("deletions", None)
            try:
                self._delete(self._ask_in_a_job(ids) if ids else [])
            except SourceError as error:
                if error.status not in (403, 404):
                    raise
                below = self._look_up(ids)
        except (SourceError, ValueError) as error:
            context.warn("deletions", f"X could not be asked which stored posts are deleted: {error}")
            clock.wait_until(clock.now() + HOUR)
        else:
            self._last.save(DeletionCheck(time=began, below=below))

    def _delete(self, ids: list[str]) -> None:
        time = from_ms(self._context.clock.now())
        self._context.deliver([post_deletion("x", key, time) for key in ids])

    def _ask_in_a_job(self, ids: list[str]) -> list[str]:
        clock, job = self._context.clock, self._api.start_compliance_job()
        self._transfer(job.upload_url, "PUT", content="\n".join(ids), headers={"Content-Type": "text/plain"})
        for pause in _pauses():
            if (status := self._api.compliance_job(job.id).status) == "complete":
                events = _EVENTS.decode_lines(self._transfer(job.download_url, "GET"))
                return sorted({event.id for event in events if event.reason in _GONE} & {*ids})
            if status in ("failed", "expired"):
                break
            clock.wait_until(clock.now() + pause)
        raise SourceError("its compliance job did not finish.")

    def _transfer(self, url: str, method: str, **options: object) -> bytes:
        """Upload or download a job's file. Its URL is signed, unless it is on the API's own host."""
        token = read_x_token() if url.startswith(self._settings.url.rstrip("/") + "/") else None
        return ServiceClient(self._context, token=token, seconds=120).request(url, method, **options)[1]  # pyright: ignore[reportArgumentType]

    def _look_up(self, ids: list[str]) -> int:
        """Look up as many posts as the budget allows, going on from the last time. Return the id that was reached."""
        allowed = min(self._settings.daily_reads // _LOOKUP_SHARE, self._budget.left())
        below = self._last.value.below
        chosen = sorted(ids, key=lambda key: int(key) >= below)[:allowed]
        for start in range(0, len(chosen), 100):
            reply = self._api.look_up(some := chosen[start : start + 100])
            self._budget.charge((post.id for post in reply.items), [])
            gone = {
                each.resource_id for each in reply.errors if each.title in ("Not Found Error", "Authorization Error")
            }
            self._delete([key for key in some if key in gone])
        if len(chosen) < len(ids):
            self._context.warn(
                "deletions",
                f"Only {len(chosen):,} of {len(ids):,} posts from X were checked for deletion today, as the app may "
                "not make compliance jobs. Raise daily_reads under [x], or lower keep_days under [desk].",
            )
        return int(chosen[-1]) if chosen else below


def _pauses() -> Iterator[int]:
    """Yield the pauses between questions about a job, which add up to about two hours."""
    return (min(SECOND << step, MINUTE) for step in range(125))
