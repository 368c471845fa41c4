"""The page, and what it needs to know before it can draw."""

import gzip
from functools import cache
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse

from ..model.times import to_ms
from ..store import posts
from .assets import Assets
from .guard import Access
from .site import Site


def add_to(app: FastAPI, site: Site, access: Access) -> None:
    assets = Assets()

    async def index(request: Request) -> Response:
        # The page holds no data, and asks for the token itself.
        if access.may_view(request):
            return HTMLResponse(assets.index)
        return HTMLResponse(assets.index, 401, {"WWW-Authenticate": "Bearer"})

    async def about(request: Request) -> dict[str, Any]:
        region = site.region
        return {
            "region": region and {"name": region.name, "bounds": region.bounds, "credit": region.credit},
            "timezone": site.timezone,
            "tiles": site.settings.tiles,
            "attribution": site.settings.attribution,
            "source": site.source,
            "invented": site.invented,
            "live": site.desk.live,
            "span": site.span and [to_ms(time) for time in site.span],
            "has_token": bool(site.token),
            "may_change": access.may_change(request),
        }

    @cache
    def drawn() -> tuple[bytes, bytes]:
        plain = msgspec.json.encode(site.region.basemap() if site.region else {"features": []})
        return plain, gzip.compress(plain, 3)

    def basemap(request: Request) -> Response:
        packed = "gzip" in request.headers.get("accept-encoding", "")
        headers = {"Content-Encoding": "gzip"} if packed else {}
        return Response(drawn()[packed], media_type="application/geo+json", headers=headers)

    def evidence(ids: Annotated[list[str], Query(alias="id", max_length=100)]) -> Response:
        with site.desk.store.read() as db:
            return Response(f"[{','.join(posts.by_id(db, ids).values())}]", media_type="application/json")

    def sign_in(request: Request) -> Response:
        # The guard has checked the token, as for any change.
        access.remember(request, response := Response(status_code=204))
        return response

    def sign_out() -> Response:
        access.forget(response := Response(status_code=204))
        return response

    for method, path, endpoint in [
        ("GET", "/", index),
        ("HEAD", "/", index),
        ("GET", "/page/about", about),
        ("GET", "/page/basemap", basemap),
        ("GET", "/page/posts", evidence),
        ("POST", "/page/session", sign_in),
        ("DELETE", "/page/session", sign_out),
    ]:
        app.add_api_route(path, endpoint, methods=[method], include_in_schema=False)
    for folder in ("static", "leaflet"):
        app.add_route(f"/{folder}/{{name:path}}", assets.serve, include_in_schema=False)
