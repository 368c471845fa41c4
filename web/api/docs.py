"""The OpenAPI document, and a page made from it. The page has no script, and loads nothing from other sites."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse, HTMLResponse

from .routes import Routes

_Json = dict[str, Any]

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>roadpulse API</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="../static/icon.svg"><link rel="stylesheet" href="docs.css">"""
_ABOUT = """Times in answers are milliseconds since 1970, except inside a line or an alert. A refusal has the status
400, 404, 422 or 503, and its cause in `detail`. If the server has a token, send it as `Authorization: Bearer TOKEN`."""
_LIMITS = {"minimum": "from", "maximum": "up to", "maxLength": "length up to", "default": "by default"}


def add_to(app: FastAPI, routes: Routes) -> None:
    plain = app.openapi

    def openapi() -> _Json:
        document = plain()
        document["info"]["description"] = _ABOUT
        document["components"]["schemas"] |= routes.schemas()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"token": []}]
        document["paths"]["/api/annotate"]["post"]["responses"]["200"]["content"]["text/html"] = {}
        return document

    def page() -> HTMLResponse:
        return HTMLResponse("\n".join(_page(openapi())))

    def style() -> FileResponse:
        return FileResponse(Path(__file__).with_name("docs.css"))

    app.openapi = openapi
    for path, endpoint in [("/api/docs", page), ("/api/docs.css", style), ("/api/openapi.json", openapi)]:
        app.add_api_route(path, endpoint, include_in_schema=False)


def _page(document: _Json) -> Iterator[str]:
    groups: dict[str, list[tuple[str, _Json]]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation.get("tags", ["Other"])[0], []).append((f"{method.upper()} {path}", operation))
    yield f'{_HEAD}<nav><a href="../">roadpulse</a>'
    for tag, operations in groups.items():
        yield f"<h2>{escape(tag)}</h2>"
        yield from (f'<a href="#{escape(each["operationId"])}">{escape(name)}</a>' for name, each in operations)
    yield f'</nav><main><h1>API</h1><p>{_prose(_ABOUT)} This page is made from <a href="openapi.json">OpenAPI</a>.</p>'
    for operations in groups.values():
        for name, operation in operations:
            yield from _operation(name, operation)
    yield "<h1>Types</h1>"
    for name, schema in sorted(document["components"]["schemas"].items()):
        yield f'<h2 id="{escape(name)}">{escape(name)}</h2><p>{_prose(schema.get("description", ""))}</p>'
        yield _fields(schema)
    yield "</main></html>"


def _operation(name: str, operation: _Json) -> Iterator[str]:
    yield f'<h2 id="{escape(operation["operationId"])}"><code>{escape(name)}</code></h2>'
    yield f"<p>{_prose(operation.get('description', ''))}</p>"
    yield _table((each["name"], each["schema"], each.get("required")) for each in operation.get("parameters", ()))
    answer = operation["responses"].get("200", {"content": {"nothing": {}}})
    for verb, part in ("Takes", operation.get("requestBody")), ("Gives", answer):
        if part and (content := part.get("content")):
            forms = (_type(form["schema"]) if form.get("schema") else escape(kind) for kind, form in content.items())
            yield f"<p><b>{verb}</b> {' or '.join(forms)}</p>"


def _fields(schema: _Json) -> str:
    required = schema.get("required", ())
    return _table((name, field, name in required) for name, field in schema.get("properties", {}).items())


def _table(fields: Iterable[tuple[str, _Json, bool]]) -> str:
    rows = ""
    for name, schema, required in fields:
        limits = [
            f"{words} {schema[key]}" for key, words in _LIMITS.items() if schema.get(key) not in (None, "", [], {})
        ]
        notes = ", ".join(["required"] * bool(required) + limits).lower()
        cells = (
            f"<code>{escape(name)}</code>",
            _type(schema),
            f"{_prose(schema.get('description', ''))} <i>{escape(notes)}</i>",
        )
        rows += f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
    return rows and f"<table>{rows}</table>"


def _type(schema: _Json) -> str:
    if name := escape(schema.get("$ref", "").rpartition("/")[2]):
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(f"<code>{escape(str(value))}</code>" for value in schema["enum"])
    if schema.get("items"):
        return f"list of {_type(schema['items'])}"
    if isinstance(values := schema.get("additionalProperties"), dict) and values:
        return f"object of {_type(schema['additionalProperties'])}"
    return escape(schema.get("format") or schema.get("type", "any"))


def _prose(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", escape(text))
