"""What the commands that read a store share."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from ..app.settings import Settings
from ..desk.language import CODES
from ..model.errors import RoadpulseError
from ..store import state
from ..store.database import Store
from .options import given

if TYPE_CHECKING:
    from ..annotators.region import Region

language_option = click.option("--language", metavar="CODE|PATH", help=f"{', '.join(CODES)}, or a file of your own.")


@contextmanager
def reading(settings: Settings, *, incidents: bool = True) -> Generator[Store]:
    """Open the store to read. An older one is read from a converted copy, whose `incidents` are then worked out."""
    with closing(Store(settings.store, "read")) as store:
        if incidents and not store.read_only:
            from ..desk.incidents import revision  # The desk is slow to import.

            revision.backfill(store, settings.trust)
        yield store


def at_home(store: Store, settings: Settings) -> Settings:
    """Return the settings with the store's own region in them, unless one was typed."""
    return replace(settings, region=home.region) if (home := _home(store)) else settings


def region_of(store: Store, settings: Settings) -> "Region | None":
    """Return the store's region, or None if the store has been copied without that file."""
    from ..app.flows import open_region

    try:
        return open_region(at_home(store, settings))
    except RoadpulseError:
        if not _home(store):
            raise
        return None


def timezone_of(store: Store, settings: Settings) -> str:
    if home := _home(store):
        return home.timezone
    from ..app.flows import open_region

    return region.timezone if (region := open_region(settings)) else "UTC"


def _home(store: Store) -> state.Home | None:
    with store.read() as db:
        return None if "region" in given() else state.home(db)
