"""Pausing a replay and changing its speed."""

import math
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException
from pydantic import Field

from ..reader.replay import Replay

_Speed = Annotated[float, Field(gt=0, le=1e9, strict=True)] | Literal["auto", "max"]


def describe(replay: Replay) -> dict[str, Any]:
    speed = "auto" if replay.speed is None else "max" if math.isinf(replay.speed) else replay.speed
    return {"paused": replay.paused, "speed": speed, "finished": replay.finished}


def router(replay: Replay | None) -> APIRouter:
    def control(
        paused: Annotated[bool | None, Body()] = None, speed: Annotated[_Speed | None, Body()] = None
    ) -> dict[str, Any]:
        """Pauses or resumes the replay, or sets its speed. "auto" is ten minutes a second, and skips silences."""
        if replay is None:
            raise HTTPException(409, "This run is live, so there is no replay to control.")
        if paused is not None:
            replay.paused = paused
        if speed is not None:
            replay.speed = None if speed == "auto" else math.inf if speed == "max" else speed
        return describe(replay)

    routes = APIRouter(tags=["Replay"])
    routes.add_api_route("/api/replay", control, methods=["POST"])
    return routes
