"""What the list endpoints share: filtering by area, paging, and downloading as a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from ...app.watches import with_map_names
from ...consumers import exports
from ...pipeline.pool import in_thread
from ...store import watches
from ...store.scope import GeoScope, parse_box
from ...store.sql import Cursor
from ..site import Site

Names = Annotated[list[str], Field(max_length=200)]
WatchName = Annotated[str | None, Field(description="A watch's id, name or key.")]

_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json", "jsonl": "application/jsonl"}


class ScopeQuery(BaseModel):
    road: Names = []
    bbox: str | None = Field(None, description="West, south, east and north, as in 79.84,6.88,79.89,6.93.")
    watch: WatchName = None

    def to_scope(self, site: Site) -> GeoScope:
        watch = None
        if self.watch:
            with site.desk.store.read() as db:
                watch = watches.get(db, self.watch)
        roads = with_map_names(site.region, self.road, is_road=True)
        return GeoScope(roads, parse_box(self.bbox) if self.bbox else None, watch, ZoneInfo(site.timezone))


class Paging(BaseModel):
    limit: int = Field(50, ge=0, le=1000)
    cursor: str | None = Field(None, pattern=r"^(-?[0-9]{1,18}_[0-9]{1,18})?$", description="`next` of the last page.")
    facets: bool = Field(False, description="Count each facet's values, leaving out that facet's own filter.")

    @property
    def after(self) -> Cursor | None:
        return Cursor(*map(int, self.cursor.split("_"))) if self.cursor else None


def cursor_text(cursor: Cursor | None) -> str | None:
    return cursor and f"{cursor.time}_{cursor.key}"


def download(name: str, format: exports.Format, lines: Iterator[str], columns: Sequence[str]) -> Response:
    """Answer with an export that is made as it is sent, so that its size costs no memory or disk."""
    lines = chain(list(islice(lines, 1)), lines)  # A filter that is wrong is refused before the answer starts.

    def write(descriptor: int) -> None:
        with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as output:  # It breaks if the client leaves.
            exports.write(output, lines, columns, format)

    def chunks() -> Iterator[bytes]:
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as pipe:
            written = in_thread(write, writing)
            yield from iter(partial(pipe.read, 262_144), b"")
        written.result()  # A failure must break the download, or half a file would pass for the whole.

    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(chunks(), headers=headers, media_type=_MEDIA_TYPES[format])
