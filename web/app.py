"""The dashboard, the websocket and the API as one application."""

import sys
from contextlib import AbstractContextManager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from ..model.errors import RoadpulseError, UnavailableError
from ..transport.listener import Listener, listen
from . import api, controls, health, page
from .guard import Access, Guard
from .hub import Connection, Hub
from .site import Site

_OPEN_FILES = 10_240  # The most that macOS allows.


def create_app(site: Site) -> FastAPI:
    access = Access(site.settings, site.token)
    hub = Hub()
    site.desk.watch(hub.notice)

    # FastAPI's own pages of docs load their scripts from other sites.
    app = FastAPI(title="roadpulse", version=version("roadpulse"), lifespan=hub.running, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access, tiles=site.settings.tiles)
    app.exception_handler(RoadpulseError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    app.router.add_websocket_route("/ws", hub.serve)
    app.include_router(controls.router(site.replay))
    app.include_router(health.router(site, hub, access))
    api.add_to(app, site)
    page.add_to(app, site, access)
    return app


def serve(site: Site) -> AbstractContextManager[Listener]:
    """Serves the site at its settings' address until the block ends."""
    _allow_many_sockets()
    return listen(
        create_app(site),
        site.settings.host,
        site.settings.port,
        ws=Connection,
        ws_per_message_deflate=False,  # It would pack each message again for each client.
        ws_max_size=1024,  # Clients have nothing to say.
    )


def _allow_many_sockets() -> None:
    """Many systems start a process with room for 256 or 1,024 files, and viewers would leave the store none."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _explain(_: Request, error: RoadpulseError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, UnavailableError) else 400)


async def _explain_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    # FastAPI's own answer quotes the input, and fails when that is NaN or half of a surrogate pair.
    faults = [{"loc": fault["loc"], "msg": fault["msg"], "type": fault["type"]} for fault in error.errors()]
    return JSONResponse({"detail": faults}, 422)
