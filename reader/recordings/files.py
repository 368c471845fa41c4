"""Turns paths into bytes, through folders, standard input, compression and zips."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from ...pipeline.errors import InputError
from .context import NoPostsError

CHUNK = 1 << 18
MAX_EXPANSION = 500
"""How many times its own size a compressed file may hold, once that is more than FREE_EXPANSION bytes."""
FREE_EXPANSION = 64 << 20
MAX_NESTING = 3
_READ_AHEAD = 140_000  # Bytes that a decompressor may have taken and not yet used.

DAMAGE = (zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)
_COMPRESSIONS = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ\x00": lzma.open}
_BZIP_LEVEL = re.compile(rb"^BZh\d")
_TWEETS = re.compile(r"(tweets?|community-tweet)(-part\d+)?\.js")
_BESIDE_OUTBOX = re.compile(r"(actor|likes|bookmarks)\.json|(avatar|header)\.\w+|media_attachments")


class ByteMeter(io.RawIOBase):
    """Counts the bytes that are read from a file, which gives the progress and shows up a compression bomb."""

    def __init__(self, file: IO[bytes]) -> None:
        # A thread that waits in standard input's own buffer holds its lock, and Python then aborts as it exits.
        self._file = cast(io.FileIO, getattr(file, "raw", file))
        self.packed = self.expanded = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(buffer) or 0
        self.packed += size
        return size

    def expand(self, name: str, size: int) -> None:
        self.expanded += size
        check_expansion(name, self.expanded, self.packed)


@dataclass(frozen=True)
class InputFile:
    name: str
    path: Path | zipfile.Path | None  # None for standard input.
    found: bool = False  # In a folder or a zip, and not named by the user.

    @property
    def suffixes(self) -> set[str]:
        return set(PurePosixPath(self.name.lower()).suffixes)

    def beside(self, name: str) -> "InputFile | None":
        path = self.path and cast(Path, self.path.parent) / name
        return InputFile(self.name[: self.name.rfind("/") + 1] + name, path) if path and path.is_file() else None


@dataclass(frozen=True)
class OpenFile:
    file: InputFile
    stream: io.BufferedReader
    meter: ByteMeter

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes: from a pipe, whatever has arrived. A compressed file that is cut ends with EOFError."""
        meter, on_disk = self.meter, self.meter.seekable()
        held = bytearray()
        try:
            while more := self.stream.read1(CHUNK):
                meter.expand(self.file.name, len(more))
                held += more
                # Nothing is passed on while the file may be a bomb, so a bomb is refused before it is parsed.
                harmless = meter.expanded <= MAX_EXPANSION * (meter.packed - _READ_AHEAD)
                if not on_disk or (harmless and len(held) >= CHUNK):
                    yield from _drained(held)
        except EOFError:
            yield from _drained(held)
            raise
        yield from _drained(held)


def _drained(held: bytearray) -> Iterator[bytes]:
    while held:
        yield bytes(held[:CHUNK])
        del held[:CHUNK]


def list_files(paths: Iterable[str | Path]) -> list[InputFile]:
    files: list[InputFile] = []
    for name in map(str, paths):
        path = Path(name)
        if name == "-":
            files.append(InputFile("standard input", None))
        elif path.is_dir():
            names = _worth_reading(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
            if not names:
                raise InputError(f"{name}: this folder has no files of posts in it.")
            files += [InputFile(str(path / each), path / each, found=True) for each in names]
        elif path.exists():
            files.append(InputFile(name, path))
        else:
            raise InputError(f"{name}: there is no such file or folder.")
    return files


@contextmanager
def open_file(file: InputFile, meter: ByteMeter | None = None) -> Generator[OpenFile]:
    """Open a file, and decompress it. A member of a zip shares the meter of its zip."""
    with ExitStack() as stack:
        try:
            raw: Any = stack.enter_context(file.path.open("rb")) if file.path else sys.stdin.buffer
        except (RuntimeError, NotImplementedError) as error:  # A password, or a method that zipfile lacks.
            raise InputError(f"{file.name} cannot be unpacked: unzip it first.") from error
        if meter is None:
            raw = io.BufferedReader(meter := ByteMeter(raw))
        for _ in range(MAX_NESTING):
            start = _BZIP_LEVEL.sub(b"BZh9", raw.peek(8)[:8])
            if not (opener := next((each for magic, each in _COMPRESSIONS.items() if start.startswith(magic)), None)):
                break
            raw = stack.enter_context(opener(raw))
        yield OpenFile(file, raw, meter)


@contextmanager
def seekable(opened: OpenFile) -> Generator[IO[bytes]]:
    """Put a stream on disk if it cannot seek, as a zip from a pipe or out of another zip needs."""
    if type(opened.stream) is io.BufferedReader and opened.stream.seekable():
        yield opened.stream
    else:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(opened.chunks())
            yield copy


def members(file: InputFile, archive: zipfile.ZipFile) -> list[InputFile]:
    root = zipfile.Path(archive)
    names = _worth_reading(each.filename for each in archive.infolist() if not each.is_dir())
    if not names:
        raise NoPostsError(f"{file.name} is a zip with no files of posts in it.")
    for each in map(archive.getinfo, names):
        check_expansion(file.name, each.file_size, each.compress_size)
    return [replace(file, name=f"{file.name}/{name}", path=root / name, found=True) for name in names]


def check_expansion(name: str, expanded: int, packed: int) -> None:
    if expanded > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise InputError(f"{name} expands to over {MAX_EXPANSION} times its size. If you trust it, unpack it first.")


def _worth_reading(names: Iterable[str]) -> list[str]:
    """Sort names, without hidden files, and without all that an account archive holds beside its posts."""
    paths = [PurePosixPath(name) for name in names]
    paths = [path for path in paths if not any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)]
    paths = [path for path in paths if path.name != "TypeSystem.xml"]  # It lies beside CASes.
    homes = {path.parent for path in paths if _TWEETS.fullmatch(path.name)}
    roots = {home.parent for home in homes if home.name == "data"}

    mastodons = {path.parent for path in paths if path.name == "outbox.json"}

    def is_archive_furniture(path: PurePosixPath) -> bool:
        if mastodons and any(
            _BESIDE_OUTBOX.fullmatch(each.name) and each.parent in mastodons for each in (path, *path.parents)
        ):
            return True
        if path.parent in homes and (path.suffix == ".js" or path.name == "README.txt"):
            return not _TWEETS.fullmatch(path.name)
        folders = (each for each in path.parents if each.parent in homes or each.parent in roots) if homes else ()
        return path.name == "Your archive.html" or any(each.name.endswith(("_media", "assets")) for each in folders)

    return sorted((str(path) for path in paths if not is_archive_furniture(path)), key=_numbers_in_order)


def _numbers_in_order(name: str) -> list[str]:
    """Return a sort key that puts tweets.js before tweets-part2.js, and that before tweets-part10.js."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+|\W)", name.replace(".", "\0"))]
