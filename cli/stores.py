"""Which region a command means when it reads a store: the one that is typed, or else the store's own."""

from msgspec.structs import replace

from ..app.settings import Settings
from ..store import state
from ..store.database import Store
from .options import given


def at_home(store: Store, settings: Settings) -> Settings:
    """Return the settings with the store's region in them."""
    return replace(settings, region=home.region) if (home := _home(store)) else settings


def timezone_of(store: Store, settings: Settings) -> str:
    if home := _home(store):
        return home.timezone
    from ..app.flows import open_region

    return region.timezone if (region := open_region(settings)) else "UTC"


def _home(store: Store) -> state.Home | None:
    with store.read() as db:
        return None if "region" in given() else state.home(db)
