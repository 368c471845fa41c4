"""The endpoints with which the pages edit a watch, filter the map by one, and show "Is my way clear?"."""

from typing import Annotated

import msgspec
from fastapi import FastAPI, Request, Response
from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.routing import Route

from ..app import shapes
from ..model.annotated import Spot
from ..model.errors import MalformedError
from ..store import incidents, watches
from ..store.incidents import IncidentFilter
from ..store.scope import GeoScope
from .api.routes import json_response
from .api.watches import NewWatch, require_key
from .site import Site


class _Question(Struct):
    watch: Annotated[str, Meta(min_length=1)]
    incidents: Annotated[list[str], Meta(max_length=1000)]
    spots: Annotated[list[Spot], Meta(max_length=200)]


def add_to(app: FastAPI, site: Site) -> None:
    async def read_file(request: Request) -> Response:
        return json_response(await run_in_threadpool(shapes.read_shapes, await request.body()))

    @app.get("/page/way-words", include_in_schema=False)
    async def way_words() -> Response:
        """Return what the page "Is my way clear?" says, in the desk's language."""
        tables = site.desk.rules.language.tables
        return json_response(tables["way"] | {name: tables["formats"][name] for name in ("code", "short_weekdays")})

    @app.post("/page/outline", include_in_schema=False)
    def outline(given: NewWatch) -> Response:
        """Return a watch as it would be saved."""
        return json_response(given.to_watch(site))

    @app.post("/page/covered", include_in_schema=False)
    async def covered(request: Request) -> Response:
        """Tell of each incident and each spot whether it is on a watch's way."""
        try:
            question = msgspec.json.decode(await request.body(), type=_Question)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise MalformedError(f"The request cannot be read: {error}.") from None
        return json_response(await run_in_threadpool(answer, request, question))

    def answer(request: Request, question: _Question) -> dict[str, list[bool]]:
        require_key(site, request, question.watch)
        with site.desk.store.read() as db:
            scope = GeoScope(watch=watches.get(db, question.watch))
            inside = set(incidents.ids(db, scope.narrow_incidents(db, IncidentFilter(among=question.incidents))))
        return {
            "incidents": [name in inside for name in question.incidents],
            "spots": scope.covers(question.spots),
        }

    app.router.routes.append(Route("/page/shapes", read_file, methods=["POST"], max_body_size=shapes.MAX_BYTES))
