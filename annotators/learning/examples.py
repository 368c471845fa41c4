"""Labelled posts, and the files that hold them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ...model.annotated import IncidentKind, Level, ReportStatus, Role
from ...model.posts import MAX_TEXT
from ...pipeline.errors import InputError

MAX_NESTING = 100
"""How deep a line's arrays and objects may lie in each other."""

T = TypeVar("T")

_LABEL_COLUMNS = "report", "level", "incident", "status", "weight"
_PLACE = re.compile(r"(?:(at|from|to|toward): *)?(.+)")
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")  # Our CSV puts it before a text that a spreadsheet would run.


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
    status: ReportStatus | None = None  # None where nobody has said.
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
    """Read JSON Lines or CSV with the text and labels together, or a folder with posts.jsonl and labels.jsonl."""
    is_table = path.suffix.lower() in (".csv", ".tsv")
    examples = list(
        _read_folder(path) if path.is_dir() else _read_table(path) if is_table else read_lines(path, Example)
    )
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


def _read_table(path: Path) -> Iterator[Example]:
    """Read a CSV, such as one of `export` that was corrected in a spreadsheet."""
    text = _read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        header = [name.strip().lower() for name in next(rows, ())]
        if not {"text", "report"} <= {*header}:
            raise InputError(f'{path} needs a first row that names the columns, with "text" and "report" among them.')
        for row in (row for row in rows if "".join(row).strip()):
            if any(row[len(header) :]):
                raise csv.Error("There are more cells than the first row names. Put the text in quotes")
            yield _from_cells(dict(zip(header, row, strict=False)))
    except (csv.Error, msgspec.ValidationError) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}.") from error


def _from_cells(cells: dict[str, str]) -> Example:
    labels: dict[str, Any] = {name: cell for name in _LABEL_COLUMNS if (cell := cells.get(name, "").strip().lower())}
    if "report" in labels:
        labels["report"] = {"yes": True, "no": False}.get(labels["report"], labels["report"])
    if names := cells.get("places", "").strip():
        places = (_PLACE.fullmatch(name.strip()) for name in names.split(";"))
        labels["places"] = [{"text": place[2], "role": place[1] or "at"} for place in places if place]
    text = _FORMULA_GUARD.sub("", cells.get("text", ""))
    return msgspec.convert(labels | {"text": text, "id": cells.get("id")}, Example, strict=False)


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not Unicode text. Save it as UTF-8.") from error


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    """Yield each line of a JSON Lines file as a value of this type."""
    decoder = msgspec.json.Decoder(shape)
    for number, line in enumerate(_read_text(path).split("\n"), 1):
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
