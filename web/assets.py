"""The page's own files and Leaflet's. They are kept in memory, so a busy pipeline hardly delays a page's start."""

from importlib.resources import files
from pathlib import Path
from zlib import crc32

from starlette.requests import Request
from starlette.responses import Response

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Assets:
    def __init__(self) -> None:
        leaflet = files("xstatic.pkg.leaflet") / "data"
        ours = (path for path in _STATIC.rglob("*") if path.suffix in _TYPES)
        self._files = {
            **{f"/static/{path.relative_to(_STATIC).as_posix()}": path.read_bytes() for path in ours},
            **{f"/leaflet/{name}": (leaflet / name).read_bytes() for name in ("leaflet.js", "leaflet.css")},
        }
        # Otherwise a browser finds the modules one level of imports at a time.
        modules = (path[1:] for path in sorted(self._files) if path.startswith("/static/js/"))
        hints = "".join(f'  <link rel="modulepreload" href="{path}">\n' for path in modules)
        self.index = self._files.pop("/static/index.html").decode().replace("</head>", f"{hints}</head>")

    async def serve(self, request: Request) -> Response:
        path = request.scope["path"]
        if (content := self._files.get(path)) is None:
            return Response(status_code=404)
        headers = {"ETag": f'"{crc32(content):x}"'}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(content, headers=headers, media_type=_TYPES[Path(path).suffix])
