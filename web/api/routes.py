"""Endpoints that return Structs. msgspec writes both the answers and their schemas, so the two cannot differ."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import msgspec
from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, ConfigDict, field_validator

from ...model.errors import NotFoundError

_REFERENCE = "#/components/schemas/{name}"


class Refusal(msgspec.Struct):
    detail: str


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _is_unicode(cls, value: object) -> object:
        str(value).encode()  # JSON can hold half of a surrogate pair.
        return value


class Routes:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._answers: list[Any] = [Refusal]

    def add(self, method: str, path: str, tag: str, endpoint: Callable[..., Any], answer: Any = None) -> None:
        """`answer` is for an endpoint that makes its own Response. Any other's is its return type."""
        signature = inspect.signature(endpoint)
        answer = answer or signature.return_annotation

        @wraps(endpoint)
        def respond(**given: Any) -> Response:
            try:
                result = endpoint(**given)
            except NotFoundError as error:
                raise HTTPException(404, str(error)) from error
            if isinstance(result, Response):
                return result
            if result is None:
                return Response(status_code=204)
            return Response(msgspec.json.encode(result), media_type="application/json")

        responses: dict[int | str, dict[str, Any]] = {400: {"description": "Refused", **_content(Refusal)}}
        if answer:
            self._answers.append(answer)
            responses[200] = _content(answer)
        self._app.add_api_route(
            f"/api{path}",
            respond,
            methods=[method],
            tags=[tag],
            operation_id=endpoint.__name__,
            response_model=None,
            status_code=200 if answer else 204,
            responses=responses,
        )

    def schemas(self) -> dict[str, Any]:
        return msgspec.json.schema_components(self._answers, ref_template=_REFERENCE)[1]


def _content(kind: Any) -> dict[str, Any]:
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"content": {"application/json": {"schema": schema}}}
