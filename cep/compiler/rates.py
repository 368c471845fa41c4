"""`output first | last | all | snapshot every …`: picks the runtime's limiter, and gives it a timer."""

from collections.abc import Callable

from ..language.tree import Query
from ..runtime import rates
from .rows import Flow
from .state import EARLY, Home


class RateLimit:
    def __init__(self, home: Home, query: Query, flow: Flow, aggregated: tuple[int, ...], width: int) -> None:
        assert query.rate
        self.code = code = home.code
        kind, self.every, by_time = query.rate.kind, query.rate.every, query.rate.by_time
        grouped = bool(query.selection.group_by)
        self.is_reset = kind == "snapshot" and flow.windowed and not grouped
        if kind == "first":
            limiter = f"{code.use(rates.FirstByTime if by_time else rates.FirstByCount)}({self.every})"
        elif kind != "snapshot":
            limiter = f"{code.use(rates.Held)}({kind == 'last'}, {None if by_time else self.every})"
        elif flow.windowed and len(aggregated) < width:
            limiter = f"{code.use(rates.WindowSnapshot)}({aggregated}, {grouped})"
        else:
            limiter = f"{code.use(rates.LatestSnapshot)}({flow.windowed and grouped})"
        self.ignores_expired = kind == "snapshot" and not flow.windowed
        self.limiter = home.slot("limiter", limiter)
        turn = EARLY if kind == "snapshot" and not flow.is_behind else 0  # A snapshot shows only earlier events.
        self.timer = home.timer(turn) if by_time and kind != "first" else None
        if self.timer:
            self.origin, self.is_set = home.slot("origin", "None"), home.slot("is_set", "False")
            with home.on_start(reads_clock=True):
                code.write(f"{self.origin} = now")
        elif by_time:
            home.on_tidy(f"{self.limiter}.forget(now)")

    def take(self, records: str, send: Callable[[str], None]) -> None:
        if self.ignores_expired:
            records = f"[record for record in {self.code.once(records)} if not record[2]]"
        events = self.code.let(f"{self.limiter}.take({records}, now)", "events")
        if not self.timer:
            with self.code.when(events):
                send(events)
            return
        self.wake()
        with self.timer.handler():
            events = self.code.let(f"{self.limiter}.tick(now)", "events")
            self.code.write(f"{self.is_set} = False")
            self.wake()
            with self.code.when(events):
                send(events)

    def wake(self) -> None:
        """The timer runs only while there is something to let out."""
        assert self.timer
        with self.code.when(f"not {self.is_set}", self.limiter):
            self.code.write(f"{self.is_set} = True")
            self.timer.set(self.timer.next_tick(self.origin, self.every))

    def reset(self) -> None:
        if self.is_reset:
            self.code.write(f"{self.limiter}.clear()")
