"""`output first | last | all | snapshot every …`: picks the runtime's limiter, and gives it a timer."""

from collections.abc import Callable

from ...language.tree import Query
from ...runtime import rates
from ..rows import FlowTraits
from ..state import EARLY, AppState


class RateLimit:
    def __init__(
        self, state: AppState, query: Query, flow: FlowTraits, aggregated: tuple[int, ...], width: int
    ) -> None:
        assert query.rate
        self.code = code = state.code
        kind, self.every, by_time = query.rate.kind, query.rate.every, query.rate.by_time
        grouped = bool(query.selection.group_by)
        self.is_reset = kind == "snapshot" and flow.windowed and not grouped
        if kind == "first":
            limiter = f"{code.use(rates.FirstByTime if by_time else rates.FirstByCount)}({self.every})"
        elif kind != "snapshot":
            limiter = f"{code.use(rates.HeldEvents)}({kind == 'last'}, {None if by_time else self.every})"
        elif flow.windowed and len(aggregated) < width:
            limiter = f"{code.use(rates.WindowSnapshot)}({aggregated}, {grouped})"
        else:
            limiter = f"{code.use(rates.LatestSnapshot)}({flow.windowed and grouped})"
        self.ignores_expired = kind == "snapshot" and not flow.windowed
        self.limiter = state.slot("limiter", limiter)
        priority = EARLY if kind == "snapshot" and not flow.is_behind else 0  # A snapshot shows only earlier events.
        self.timer = state.timer(priority) if by_time and kind != "first" else None
        if self.timer:
            self.origin = state.slot("origin", "None")
            with state.on_start(reads_clock=True):
                code.write(f"{self.origin} = now")
        elif by_time:
            state.on_prune(f"{self.limiter}.forget(now)")

    def take(self, records: str, send: Callable[[str], None]) -> None:
        if self.ignores_expired:
            records = f"[record for record in {self.code.once(records)} if not record[2]]"
        self.release(f"take({records}, now)", send)
        if self.timer:
            with self.timer.handler():
                self.code.write(f"{self.timer.is_set} = False")
                self.release("tick(now)", send)

    def release(self, call: str, send: Callable[[str], None]) -> None:
        """Send on what a call of the limiter gives. The timer runs only while the limiter holds something."""
        events = self.code.let(f"{self.limiter}.{call}", "events")
        if self.timer:
            self.timer.set_once(self.timer.next_tick(self.origin, self.every), self.limiter)
        with self.code.when(events):
            send(events)

    def reset(self) -> None:
        if self.is_reset:
            self.code.write(f"{self.limiter}.clear()")
