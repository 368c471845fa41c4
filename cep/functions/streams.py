"""The stream functions `#log` and `#pol2Cart`."""

import logging
import math

from ...transport.stream import Event

log = logging.getLogger("roadpulse.cep.log")

LEVELS = logging.getLevelNamesMapping() | {"TRACE": logging.DEBUG, "OFF": logging.NOTSET}


def log_event(priority: str | None, message: str | None, shows_event: bool | None, event: Event) -> bool:
    """Log a message, an event or both, on one line. It is true, so that it can stand among a stream's filters."""
    parts = [" ".join((message or "").split()), repr(event) if shows_event else ""]
    if level := LEVELS.get(str(priority).upper(), logging.INFO):
        log.log(level, "%s", " ".join(filter(None, parts)) or "An event arrived.")
    return True


def to_cartesian(degrees: float | None, radius: float | None) -> tuple[float | None, float | None]:
    if degrees is None or radius is None:
        return None, None
    angle = math.radians(degrees) if math.isfinite(degrees) else math.nan
    return radius * math.cos(angle), radius * math.sin(angle)
