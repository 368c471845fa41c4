"""The windows, by name, with the arguments that each takes."""

from collections.abc import Callable

from ...errors import Mistake, suggest
from ...language.tree import Call
from ..scope import Scope
from ..state import Home
from . import batch, sliding
from .arguments import Arguments
from .base import Window

WINDOWS: dict[str, tuple[Callable[[Home, Arguments], Window], str]] = {
    "time": (sliding.time, "span"),
    "length": (sliding.length, "count"),
    "timeLength": (sliding.time_length, "span, count"),
    "externalTime": (sliding.ExternalTime, "long attribute, span"),
    "session": (sliding.Session, "gap, [string attribute, [latency]]"),
    "sort": (sliding.Sort, "count, attribute, ['asc' or 'desc'], …"),
    "delay": (sliding.Delay, "span"),
    "timeBatch": (batch.TimeBatch, "span, [start], [stream events at once]"),
    "lengthBatch": (batch.length_batch, "count, [stream events at once]"),
    "externalTimeBatch": (batch.ExternalTimeBatch, "long attribute, span, [start], [timeout], [stamp with the end]"),
    "batch": (batch.Arrivals, "[count]"),
}
REFUSED = ("cron", "expression", "expressionBatch", "frequent", "lossyFrequent", "hopping", "hoping")


def make_window(home: Home, call: Call, scope: Scope) -> Window:
    if call.name in REFUSED or ":" in call.name:
        raise Mistake(call.at, f"the window '{call.name}' is not supported. These are: {', '.join(WINDOWS)}")
    if call.name not in WINDOWS:
        raise Mistake(call.at, f"there is no window '{call.name}'{suggest(call.name, WINDOWS)}")
    make, usage = WINDOWS[call.name]
    arguments = Arguments(call, usage, scope)
    window = make(home, arguments)
    if arguments.left:
        raise arguments.misfit("no more arguments")
    return window
