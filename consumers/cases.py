"""The consumers behind `annotate --format xmi` and `cas-json`: a UIMA CAS for each post."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ..pipeline import uima
from ..pipeline.cas import Cas
from ..pipeline.errors import SetupError

log = logging.getLogger(__name__)

_SUFFIXES = {"xmi": ".xmi", "cas-json": ".json"}
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]+")


class CasFolder:
    """A file for each post, and TypeSystem.xml. Names start with a count, so they sort as the posts came."""

    name = "output"
    needs = ()

    def __init__(self, folder: Path, format: uima.Format) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise SetupError(f"{folder} is not empty, and its files would mix with the new ones. Name a new folder.")
        self._folder = folder
        self._format: uima.Format = format
        self._count = 0

    def consume(self, batch: Sequence[Cas]) -> None:
        if not self._count:  # Not earlier, or a run that fails on its input would leave the folder unusable.
            uima.type_system().to_xml(self._folder / "TypeSystem.xml")
        for cas in batch:
            self._count += 1
            name = f"{self._count:08}-{_UNSAFE.sub('_', cas.post.id)[-64:]}{_SUFFIXES[self._format]}"
            (self._folder / name).write_bytes(f"{uima.dumps(cas, self._format)}\n".encode())

    def close(self) -> None:
        pass


class CasLines:
    """A whole document on each line."""

    name = "output"
    needs = ()

    def __init__(self, output: BinaryIO, format: uima.Format) -> None:
        self._output = output
        self._format: uima.Format = format
        self._count = 0

    def consume(self, batch: Sequence[Cas]) -> None:
        self._output.write("".join(f"{uima.dumps(cas, self._format)}\n" for cas in batch).encode())
        self._output.flush()
        self._count += len(batch)

    def close(self) -> None:
        if self._count > 1:
            log.info("Each line is one CAS. For UIMA's tools, --output FOLDER writes a file each, and the type system.")
