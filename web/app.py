"""The dashboard, the websocket and the API as one application."""

import logging
from contextlib import AbstractContextManager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from msgspec.structs import replace
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ..app.flows import OnDemand
from ..app.forgetting import forget_everywhere
from ..app.system import System
from ..desk.desk import Desk
from ..model.errors import ConflictError, NotFoundError, RoadpulseError, UnavailableError
from ..transport.listener import Listener, listen
from . import api, health, page, watch_page
from .guard import Access, Guard
from .hub import AbortingProtocol, Hub
from .site import Site

MAX_BODY = 1_000_000

_STATUSES = {NotFoundError: 404, ConflictError: 409, UnavailableError: 503}

log = logging.getLogger(__name__)


def create_app(site: Site) -> FastAPI:
    access = Access(site)
    hub = Hub()
    site.desk.watch(hub.on_changes)

    # FastAPI's own pages of docs load their scripts from other sites.
    app = FastAPI(title="roadpulse", version=version("roadpulse"), lifespan=hub.running, docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
    app.add_middleware(Guard, access=access, tiles=site.settings.tiles)
    app.exception_handler(RoadpulseError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    app.router.add_websocket_route("/ws", hub.serve)
    health.add_to(app, site, hub, access)
    api.add_to(app, site, access)
    page.add_to(app, site, access)
    watch_page.add_to(app, site)
    return app


def serve(site: Site) -> AbstractContextManager[Listener]:
    """Serve the site at its settings' address until the block ends."""
    return listen(
        create_app(site),
        site.settings.host,
        site.settings.port,
        ws=AbortingProtocol,
        ws_per_message_deflate=False,  # It would pack each message again for each client.
        ws_max_size=1024,  # Clients have nothing to say.
    )


def open_dashboard(system: System, desk: Desk, **about: Any) -> None:
    """Serve a desk for as long as the system is open. `about` has the fields of `Site` that describe its sources."""
    settings, region = system.settings, system.region
    annotate = system.own(OnDemand(settings, region))
    about = {"health": lambda: system.health, "refusals": system.refusals, "notifier": system.notifier} | about
    reach = settings if desk.live else replace(settings, broker=None)  # A replay leaves a live desk's broker alone.
    about["forget_everywhere"] = partial(forget_everywhere, reach, desk.store)
    site = Site(desk=desk, region=region, settings=settings.web, annotate=annotate, **about)
    log.info("The map is at %s (Ctrl-C stops it)", system.enter_context(serve(site)).url)


async def _explain(_: Request, error: RoadpulseError) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    return JSONResponse({"detail": str(error)}, status)


async def _explain_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    # FastAPI's own answer quotes the input, and fails when that is NaN or half of a surrogate pair.
    faults = [{"loc": fault["loc"], "msg": fault["msg"], "type": fault["type"]} for fault in error.errors()]
    return JSONResponse({"detail": faults}, 422)
