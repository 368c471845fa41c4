"""Labelled posts, and the files that hold them."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ...model.annotated import IncidentKind, Level, Role
from ...model.posts import MAX_TEXT
from ...pipeline.errors import InputError

MAX_NESTING = 100
"""How deep a line's arrays and objects may lie in each other."""

T = TypeVar("T")


class LabelledPlace(Struct):
    text: Annotated[str, Meta(pattern=r"[^\s#]")]
    role: Role = "at"


class TruePoint(Struct):
    lat: float
    lon: float
    within_m: float


class PostText(Struct):
    text: Annotated[str, Meta(max_length=MAX_TEXT)]
    id: str | int | None = None


class Example(PostText, kw_only=True):
    """A post's text, and the right answers for it."""

    report: bool | None = None
    level: Level | None = None
    incident: IncidentKind | None = None
    places: list[LabelledPlace] | None = None  # None where nobody has marked them.
    point: TruePoint | None = None
    weight: Annotated[float, Meta(gt=0, le=10)] = 1.0

    def __post_init__(self) -> None:
        if self.report is None and self.point is None:
            raise ValueError('The post has no label. Give it "report": true or false')
        for place in self.places or ():
            if place.text.lower() not in self.text.lower():
                raise ValueError(f'The place "{place.text}" is not in the text. Spell it as the post does')


def read_examples(path: Path) -> list[Example]:
    """Read JSON Lines with the text and labels together, or a folder with posts.jsonl and labels.jsonl."""
    examples = list(_read_folder(path) if path.is_dir() else read_lines(path, Example))
    if not examples:
        raise InputError(f"{path} has no labelled posts.")
    return examples


def _read_folder(folder: Path) -> Iterator[Example]:
    texts = {str(post.id): post.text for post in read_lines(folder / "posts.jsonl", PostText) if post.id is not None}
    for labels in read_lines(folder / "labels.jsonl", dict[str, Any]):
        where = f"{folder / 'labels.jsonl'}, id {labels.get('id')}"
        if (text := texts.get(str(labels.get("id")))) is None:
            raise InputError(f"{where}: posts.jsonl has no post with this id.")
        try:
            yield msgspec.convert(labels | {"text": text}, Example)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: {error}.") from error


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    decoder = msgspec.json.Decoder(shape)
    content = path.read_bytes()
    try:
        lines = content.decode(json.detect_encoding(content)).split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    for number, line in enumerate(lines, 1):
        try:
            if _is_too_deep(line):
                raise InputError(f"{path}, line {number}: its JSON is nested more than {MAX_NESTING} deep.")
            if line.strip():
                yield decoder.decode(line)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {number}: {error}.") from error
        except (msgspec.DecodeError, UnicodeEncodeError) as error:
            raise InputError(f"{path}, line {number}: {error}. The file must have a JSON object a line.") from error


def _is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return False
    marks = re.finditer(r'"(?:[^"\\]|\\.)*+"?|([\[{])|([\]}])', line)  # Brackets in a string are only text.
    return any(depth > MAX_NESTING for depth in accumulate(bool(mark[1]) - bool(mark[2]) for mark in marks))
