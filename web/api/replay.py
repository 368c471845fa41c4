"""Pausing a replay and changing its speed."""

import math
from typing import Annotated, Literal

from fastapi import HTTPException
from msgspec import Struct
from pydantic import Field

from ...reader.replay import Replay
from ..site import Site
from .routes import RequestBody, Routes


class ReplayControl(RequestBody):
    paused: bool | None = None
    speed: Annotated[float, Field(gt=0, le=1e9)] | Literal["auto", "max"] | None = None


class ReplayState(Struct):
    paused: bool
    speed: float | Literal["auto", "max"]
    finished: bool
    catching_up: bool  # It is hurrying through what an earlier run stored.


def state_of(replay: Replay) -> ReplayState:
    speed = "auto" if replay.speed is None else "max" if math.isinf(replay.speed) else replay.speed
    return ReplayState(replay.paused, speed, replay.finished, replay.catching_up)


def add_to(routes: Routes, site: Site) -> None:
    def control_replay(given: ReplayControl) -> ReplayState:
        """Pauses or resumes the replay, or sets its speed. "auto" is ten minutes a second, and skips silences."""
        if site.replay is None:
            raise HTTPException(409, "This run is live, so there is no replay to control.")
        if given.paused is not None:
            site.replay.paused = given.paused
        if given.speed is not None:
            site.replay.speed = None if given.speed == "auto" else math.inf if given.speed == "max" else given.speed
        return state_of(site.replay)

    routes.add("POST", "/replay", "Replay", control_replay)
