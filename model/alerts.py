"""An alert: something that was announced."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Alert(Struct, kw_only=True, gc=False):
    """What a rule announced. As JSON it is a line of `replay --no-serve`, and the body of a webhook."""

    id: str  # Made from the rule, the key and the time, so the same in every run.
    time: datetime
    rule: str
    key: str  # What it is about.
    message: str
    place: str | None = None
    lat: float | None = None
    lon: float | None = None
    level: str | None = None
    incident: str | None = None
    posts: list[str] = []  # The ids of the posts behind it.
    fields: dict[str, Any] = {}  # Whatever else the rule selected.
    acknowledged: bool = False
    incident_id: str | None = None  # The incident that it belongs to.
    withdrawn: bool = False  # It turned out to be wrong.
