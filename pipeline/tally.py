"""What a run has done so far."""

import logging
import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .annotations import Location, Place, Verdict
from .executor import Annotated

log = logging.getLogger(__name__)

FAILURES_SHOWN = 10


@dataclass
class Tally:
    read: int = 0
    reports: int = 0
    named: int = 0  # Reports that name a place.
    located: int = 0
    failed: int = 0
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # By component.

    def count(self, annotated: Annotated) -> None:
        for name, seconds in annotated.seconds.items():
            self.seconds[name] += seconds
        for cas in annotated.batch:
            self.read += not cas.is_tick
            if cas.failure:
                self.failed += 1
                if self.failed <= FAILURES_SHOWN:
                    log.warning("Post %r was set aside: %s", cas.post.id, cas.failure)
            elif (verdict := cas.first(Verdict)) and verdict.report:
                self.reports += 1
                self.named += cas.first(Place) is not None
                self.located += cas.first(Location) is not None

    @contextmanager
    def timing(self, name: str) -> Generator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - started
