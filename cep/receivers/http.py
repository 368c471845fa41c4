"""The HTTP receiver."""

from collections.abc import Generator
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...transport import json_events
from ...transport.access import Login, require_login
from ...transport.errors import RoadpulseError, UnavailableError
from ...transport.events import find_stream
from ...transport.listener import Listener, listen
from ...transport.stream import Inlet
from ...transport.tls import Certificate


@contextmanager
def http_receiver(
    inlet: Inlet,
    host: str = "127.0.0.1",
    port: int = 9763,
    *,
    login: Login | None = None,
    certificate: Certificate | None = None,
) -> Generator[Listener]:
    require_login("The HTTP receiver", host, login)

    async def receive(request: Request) -> Response:
        if "origin" in request.headers:
            return Response("Web pages may not send events.", 403)
        if login and not login.matches_header(request.headers.get("authorization")):
            return Response("Wrong user name or password.", 401)
        try:
            stream = find_stream(inlet.streams, request.path_params["name"])
            await run_in_threadpool(inlet.accept, stream.name, json_events.decode(stream, await request.body()))
        except RoadpulseError as error:
            return Response(str(error), 503 if isinstance(error, UnavailableError) else 400)
        return Response()

    with listen(
        Starlette(routes=[Route("/{app}/{name}", receive, methods=["POST"])]), host, port, certificate=certificate
    ) as listener:
        yield listener
