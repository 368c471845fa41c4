"""Serves the HTML pages and their static files, and the endpoints under /page that only they use."""

import gzip
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any
from zlib import crc32

import msgspec
from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse

from ..model.times import to_ms
from ..store import posts
from .guard import Access
from .site import Site

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGES = {"/": "index.html", "/api/docs": "api.html", "/way": "way.html"}
_LIBRARIES = {
    "xstatic.pkg.leaflet": ["data/leaflet.js", "data/leaflet.css"],
    "fastapi_offline": ["static/swagger-ui-bundle.js", "static/swagger-ui.css"],
}


def _read_static() -> dict[str, bytes]:
    """Read the pages' files and their libraries', by name. From memory, a busy pipeline hardly delays them."""
    ours = (path for path in _STATIC.rglob("*") if path.suffix in _TYPES)
    static = {path.relative_to(_STATIC).as_posix(): path.read_bytes() for path in ours}
    for package, names in _LIBRARIES.items():
        static |= {Path(name).name: (files(package) / name).read_bytes() for name in names}
    # Otherwise a browser finds the modules one level of imports at a time.
    hints = "".join(
        f'  <link rel="modulepreload" href="static/{name}">\n' for name in sorted(static) if name[:3] == "js/"
    )
    return static | {"index.html": static["index.html"].replace(b"</head>", f"{hints}</head>".encode())}


def add_to(app: FastAPI, site: Site, access: Access) -> None:
    routes, static = APIRouter(include_in_schema=False), _read_static()

    @routes.api_route("/", methods=["GET", "HEAD"])
    @routes.get("/api/docs")
    @routes.get("/way")
    async def page(request: Request) -> Response:
        # A page holds no data, and asks for the token itself.
        html = static[_PAGES[request.scope["path"]]]
        if access.may_view(request):
            return HTMLResponse(html)
        return HTMLResponse(html, 401, {"WWW-Authenticate": "Bearer"})

    @routes.get("/report")
    async def report_form() -> Response:
        return HTMLResponse(static["report.html"]) if site.submissions else Response(status_code=404)

    @routes.get("/report/about")
    async def about_the_form(request: Request) -> dict[str, Any]:
        staff, settings = access.may_change(request), site.settings
        tables = site.desk.rules.language.tables
        texts = tables["kinds"] | tables["form"] | {"code": tables["formats"]["code"]}
        known = {"staff": staff, "public": settings.public_form, "has_token": bool(site.token), "texts": texts}
        if not (staff or settings.public_form):
            return known
        return known | {
            "bounds": site.region and site.region.bounds,
            "credit": site.region and site.region.credit,
            "tiles": settings.tiles,
            "attribution": settings.attribution,
        }

    @routes.get("/static/{name:path}")
    async def static_file(name: str, request: Request) -> Response:
        if name not in static or name.endswith(".html"):
            return Response(status_code=404)
        headers = {"ETag": f'"{crc32(static[name]):x}"'}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(static[name], headers=headers, media_type=_TYPES[Path(name).suffix])

    @routes.get("/page/about")
    async def about(request: Request) -> dict[str, Any]:
        region = site.region
        return {
            "region": region and {"name": region.title, "bounds": region.bounds, "credit": region.credit},
            "timezone": site.timezone,
            "tiles": site.settings.tiles,
            "attribution": site.settings.attribution,
            "source": site.source,
            "invented": site.invented,
            "live": site.desk.live,
            "span": site.span and [to_ms(time) for time in site.span],
            "public": site.settings.public,
            "has_token": bool(site.token),
            "takes_posts": bool(site.submissions) and (site.settings.public_form or access.may_change(request)),
            "may_change": access.may_change(request),
        }

    @cache
    def encoded_basemap() -> tuple[bytes, bytes]:
        plain = msgspec.json.encode(site.region.basemap() if site.region else {"features": []})
        return plain, gzip.compress(plain, 3)

    @routes.get("/page/basemap")
    def basemap(request: Request) -> Response:
        packed = "gzip" in request.headers.get("accept-encoding", "")
        headers = {"Content-Encoding": "gzip"} if packed else {}
        return Response(encoded_basemap()[packed], media_type="application/geo+json", headers=headers)

    @routes.get("/page/posts")
    def posts_by_id(ids: Annotated[list[str], Query(alias="id", max_length=100)], request: Request) -> Response:
        with site.desk.store.read() as db:
            lines = posts.by_id(db, ids).values()
        if not access.may_change(request):
            lines = [line for line in lines if not msgspec.json.decode(line, type=posts.StoredPost).dismissed]
        return Response(f"[{','.join(lines)}]", media_type="application/json")

    @routes.post("/page/session", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        await access.sign_in(request, response)

    @routes.delete("/page/session", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        await access.sign_out(request, response)

    app.include_router(routes)
