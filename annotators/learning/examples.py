"""Labelled posts, and the files that hold them."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from ...pipeline.annotations import Cause, Level, Role
from ...pipeline.errors import InputError
from ...pipeline.post import MAX_TEXT

T = TypeVar("T")


class Named(Struct, frozen=True):
    text: str
    role: Role = "at"


class Labels(Struct, kw_only=True):
    id: str | int | None = None
    report: bool
    level: Level | None = None
    incident: Cause | None = None
    places: list[Named] | None = None  # None where nobody has marked them.
    weight: float = 1.0


class Example(Labels, kw_only=True):
    text: str


class Text(Struct):
    text: str
    id: str | int | None = None


def read_examples(path: Path) -> list[Example]:
    """From JSON Lines with the text and labels together, or a folder with posts.jsonl and labels.jsonl."""
    if path.is_dir():
        texts = {str(post.id): post.text for post in read_lines(path / "posts.jsonl", Text)}
        examples: list[Example] = []
        for labels in read_lines(path / "labels.jsonl", Labels):
            if labels.id is None or str(labels.id) not in texts:
                raise InputError(f"{path / 'labels.jsonl'} labels the id {labels.id}, which posts.jsonl does not have.")
            examples.append(Example(text=texts[str(labels.id)], **msgspec.structs.asdict(labels)))
    else:
        examples = list(read_lines(path, Example))
    if not examples:
        raise InputError(f"{path} has no labelled posts.")
    if any(len(example.text) > MAX_TEXT for example in examples):
        raise InputError(f"{path} has a post of more than {MAX_TEXT:,} characters. Shorten it or take it out.")
    return examples


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    decoder = msgspec.json.Decoder(shape)
    for number, line in enumerate(path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                yield decoder.decode(line)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {number}: {error}.") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}, line {number}: {error}. Save it as UTF-8, with a JSON object a line.") from error
