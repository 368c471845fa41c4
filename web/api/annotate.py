"""Annotating one text, as JSON or as highlighted HTML."""

from html import escape
from itertools import pairwise
from typing import Annotated, Literal

from fastapi import Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from ...model.annotated import AnnotatedPost
from ...model.errors import RoadpulseError
from ...model.posts import MAX_TEXT
from ..site import Site
from .routes import RequestBody, Routes, json_response


class AnnotateRequest(RequestBody):
    text: Annotated[str, Field(max_length=MAX_TEXT)]
    annotators: Annotated[list[str] | None, Field(description="Names from the flow. By default, all.")] = None
    fields: Annotated[
        list[str] | None,
        Field(description="The keys to give. In HTML, which of places, level and incident to mark. By default, all."),
    ] = None
    format: Literal["json", "html"] = "json"


def add_to(routes: Routes, site: Site) -> None:
    def annotate(given: AnnotateRequest) -> Response:
        """A line of `roadpulse annotate`, or the text as HTML with its findings marked. It stores nothing."""
        if site.annotate is None:
            raise RoadpulseError("This server has no annotators.")
        keys = AnnotatedPost.__struct_fields__
        if unknown := [key for key in given.fields or () if key not in keys]:
            raise RoadpulseError(f"There is no field {unknown[0][:50]!a}. Choose from: {', '.join(keys)}.")
        post, chosen = site.annotate(given.text, given.annotators), given.fields or list(keys)
        if given.format == "html":
            return HTMLResponse(to_html(post, chosen))
        return json_response({key: getattr(post, key) for key in chosen})

    routes.add("POST", "/annotate", "Annotate", annotate, AnnotatedPost)


def to_html(post: AnnotatedPost, fields: list[str]) -> str:
    """Return the text as HTML, with its findings marked. Where spans overlap, a place wins."""
    spans = [(cue.start, cue.end, cue.kind, cue.value) for cue in post.cues if cue.kind in fields]
    spans += [(place.start, place.end, "place", place.role) for place in post.places if "places" in fields]
    marks: list[tuple[str, str] | None] = [None] * len(post.text)
    for start, end, kind, value in spans:
        marks[start:end] = [(kind, value)] * len(marks[start:end])
    edges = [at for at in range(len(marks) + 1) if at in (0, len(marks)) or marks[at] != marks[at - 1]]
    pieces: list[str] = []
    for start, end in pairwise(edges):
        text, mark = escape(post.text[start:end]), marks[start]
        pieces.append(f'<mark class="{mark[0]}" title="{escape(mark[1])}">{text}</mark>' if mark else text)
    return f'<p dir="auto">{"".join(pieces)}</p>'
