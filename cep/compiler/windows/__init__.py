"""The windows, by name, with the arguments that each takes."""

from collections.abc import Callable

from ...errors import CompileError, suggest
from ...language.tree import Call
from ..scope import Scope
from ..state import AppState
from . import batch, delegated, sliding
from .base import Window, WindowArguments

WINDOWS: dict[str, tuple[Callable[[AppState, WindowArguments], Window], str]] = {
    "time": (sliding.TimeWindow, "span"),
    "length": (sliding.length, "count"),
    "timeLength": (sliding.TimeWindow, "span, count"),
    "externalTime": (sliding.ExternalTimeWindow, "long attribute, span"),
    "session": (sliding.SessionWindow, "gap, [string attribute, [latency]]"),
    "sort": (sliding.SortWindow, "count, attribute, ['asc' or 'desc'], …"),
    "delay": (sliding.DelayWindow, "span"),
    "timeBatch": (batch.TimeBatch, "span, [start], [stream events at once]"),
    "lengthBatch": (batch.length_batch, "count, [stream events at once]"),
    "externalTimeBatch": (batch.ExternalTimeBatch, "long attribute, span, [start], [timeout], [stamp with the end]"),
    "batch": (batch.ChunkBatch, "[count]"),
    "cron": (batch.CronBatch, "'cron expression'"),
    "expression": (delegated.ExpressionWindow, "'condition'"),
    "expressionBatch": (delegated.ExpressionWindow, "'condition', [include the last event], [stream events at once]"),
    "frequent": (delegated.FrequentWindow, "count, [string attribute]"),
    "lossyFrequent": (delegated.FrequentWindow, "share, [error, [string attribute]]"),
}


def make_window(state: AppState, call: Call, scope: Scope) -> Window:
    if ":" in call.name:
        raise CompileError(call.at, f"the window '{call.name}' is not supported. These are: {', '.join(WINDOWS)}")
    if call.name not in WINDOWS:
        raise CompileError(call.at, f"there is no window '{call.name}'{suggest(call.name, WINDOWS)}")
    make, usage = WINDOWS[call.name]
    arguments = WindowArguments(call, usage, scope)
    window = make(state, arguments)
    if arguments.left:
        raise arguments.unexpected("no more arguments")
    return window
