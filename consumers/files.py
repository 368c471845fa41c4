"""The consumers behind `annotate`: each post as a line of JSON, or as a UIMA CAS."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec

from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.errors import SetupError

log = logging.getLogger(__name__)

CasFormat = Literal["xmi", "cas-json"]

_SUFFIXES = {"xmi": ".xmi", "cas-json": ".json"}
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")
_encode_lines = msgspec.json.Encoder().encode_lines


class LineWriter:
    """Writes a line for each post: the annotated post, or with a `format` its whole CAS."""

    name, needs = "output", ()

    def __init__(self, output: BinaryIO, format: CasFormat | None = None) -> None:
        self._output, self._count = output, 0
        self._format: CasFormat | None = format

    def consume(self, batch: Sequence[Cas]) -> None:
        if self._format:
            self._output.writelines(_uima_line(cas, self._format) for cas in batch)
        else:
            self._output.write(_encode_lines([to_annotated_post(cas) for cas in batch]))
        self._output.flush()
        self._count += len(batch)

    def close(self) -> None:
        if self._format and self._count > 1:
            log.info("Each line is one CAS. For UIMA's tools, --output FOLDER writes a file each, and the type system.")


class CasFolder:
    """Writes a file for each post, and TypeSystem.xml. Names start with a count, so they sort as the posts came."""

    name, needs = "output", ()

    def __init__(self, folder: Path, format: CasFormat) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise SetupError(f"{folder} is not empty, and its files would mix with the new ones. Name a new folder.")
        self._folder, self._count = folder, 0
        self._format: CasFormat = format

    def consume(self, batch: Sequence[Cas]) -> None:
        if not self._count:  # Not earlier, or a run that fails on its input would leave the folder unusable.
            from ..pipeline.uima import type_system

            type_system().to_xml(self._folder / "TypeSystem.xml")
        for cas in batch:
            self._count += 1
            name = f"{self._count:08}-{_UNSAFE.sub('_', cas.post.id)[-64:]}{_SUFFIXES[self._format]}"
            (self._folder / name).write_bytes(_uima_line(cas, self._format))

    def close(self) -> None:
        pass


def _uima_line(cas: Cas, format: CasFormat) -> bytes:
    from ..pipeline.uima import dumps  # Cassis is slow to import.

    return f"{dumps(cas, format)}\n".encode()
