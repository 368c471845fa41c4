"""What the endpoints share: how they are added and documented, and how they read bodies and times."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import Depends, FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...model.errors import RoadpulseError

_REFERENCE = "#/components/schemas/{name}"
_ABOUT = """Times in answers are milliseconds since 1970, except inside a report or an alert. A refusal has the status
400, 404, 409, 422 or 503, and its cause in `detail`. If the server has a token, send `Authorization: Bearer TOKEN`."""
_FORMS = "An ISO date or time, in the region's zone unless it names one, or milliseconds since 1970."

Since = Annotated[str | None, Field(description=_FORMS)]
Until = Annotated[str | None, Field(description="The same. It is exclusive, but a bare date includes its day.")]
At = Annotated[str | None, Field(description=f"{_FORMS} By default, the rules' clock.")]


class Refusal(msgspec.Struct):
    detail: str


class RequestBody(BaseModel):
    """A request's JSON, which may have no unknown key and no loose type."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _is_unicode(cls, value: object) -> object:
        str(value).encode()  # JSON can hold half of a surrogate pair.
        return value


class Routes:
    """Adds endpoints that return Structs. msgspec writes the answers and their schemas, so the two cannot differ."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._answers: list[Any] = [Refusal]
        self._plain_openapi, app.openapi = app.openapi, self._openapi
        app.add_api_route("/api/openapi.json", self._openapi, include_in_schema=False)

    def add(self, method: str, path: str, tag: str, endpoint: Callable[..., Any], answer: Any = None) -> None:
        """Add an endpoint under /api. If it makes its own Response, `answer` is that JSON's type, or a media type."""
        answer = answer or inspect.signature(endpoint).return_annotation

        @wraps(endpoint)
        def respond(**given: Any) -> Response:
            result = endpoint(**given)
            if isinstance(result, Response):
                return result
            return Response(status_code=204) if result is None else json_response(result)

        responses: dict[int | str, dict[str, Any]] = {400: {"description": "Refused", **_content(Refusal)}}
        if isinstance(answer, str):
            responses[200] = {"content": {answer: {}}}
        elif answer:
            self._answers.append(answer)
            responses[200] = _content(answer)
        self._app.add_api_route(
            f"/api{path}",
            respond,
            methods=[method],
            tags=[tag],
            operation_id=endpoint.__name__,
            response_model=None,
            response_class=Response,
            status_code=200 if answer else 204,
            responses=responses,
            dependencies=[Depends(partial(_refuse_unknown, _parameters_of(endpoint)))],
        )

    def _openapi(self) -> dict[str, Any]:
        document = self._plain_openapi()
        document["info"]["description"] = _ABOUT
        document["components"]["schemas"] |= msgspec.json.schema_components(self._answers, ref_template=_REFERENCE)[1]
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"token": []}]
        document["paths"]["/api/annotate"]["post"]["responses"]["200"]["content"]["text/html"] = {}
        return document


def json_response(value: object, media_type: str = "application/json") -> Response:
    return Response(msgspec.json.encode(value), media_type=media_type)


def _parameters_of(endpoint: Callable[..., Any]) -> list[str]:
    """Return the names that an endpoint takes in its query, also those of a model of parameters."""
    names: list[str] = []
    for name, kind in get_type_hints(endpoint).items():
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            names += [] if issubclass(kind, RequestBody) else list(kind.model_fields)
        elif name != "return" and kind is not Request:
            names.append(name)
    return names


async def _refuse_unknown(known: list[str], request: Request) -> None:
    """Refuse a parameter that would be ignored, since a filter that is ignored gives a wrong answer."""
    for name in sorted(request.query_params.keys() - known):
        choices = f"Choose from: {', '.join(known)}." if known else "This request takes none."
        raise RoadpulseError(f"There is no parameter {name[:50]!a}. {choices}")


def _content(kind: Any) -> dict[str, Any]:
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"content": {"application/json": {"schema": schema}}}
