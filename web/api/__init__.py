"""The REST API. docs/api.md describes it, and /api/docs lets people try it."""

import sqlite3
import threading
from contextlib import suppress
from functools import partial

from fastapi import Depends, FastAPI

from ...store.search import Search
from ..guard import Access
from ..site import Site
from . import (
    aliases,
    annotate,
    corrections,
    feeds,
    history,
    incidents,
    notifications,
    places,
    posts,
    replay,
    review,
    rules,
    search,
    watches,
)
from .routes import Routes


def add_to(app: FastAPI, site: Site, access: Access) -> None:
    if site.settings.public:  # For every endpoint, so that a new one that takes a watch cannot forget it.
        app.router.dependencies.append(Depends(partial(watches.require_keys_in_url, site)))
    routes, finder = Routes(app), Search(site.desk.store, site.timezone)
    # Reading a million posts' facets takes half a second, which the first search should not have to wait.
    threading.Thread(target=_load_facets, args=[finder], name="facets", daemon=True).start()
    incidents.add_to(routes, site)
    review.add_to(routes, site)
    search.add_to(routes, site, finder)
    history.add_to(routes, site, finder)
    places.add_to(routes, site, finder)
    aliases.add_to(routes, site, finder)
    corrections.add_to(routes, site)
    rules.add_to(routes, site)
    annotate.add_to(routes, site)
    posts.add_to(routes, site, access)
    replay.add_to(routes, site)
    feeds.add_to(routes, site)
    watches.add_to(routes, site)
    if site.notifier:
        notifications.add_to(routes, site, site.notifier)


def _load_facets(finder: Search) -> None:
    with suppress(sqlite3.Error):  # A search will meet the same error, and has someone to tell.
        finder.columns()
