"""Adding and removing aliases, which also relocates the stored posts that use them."""

import re
from typing import Annotated

from fastapi import Query
from msgspec import json

from ...annotators.region import append_alias, names
from ...annotators.region.aliases import TaughtName
from ...model.annotated import AnnotatedPost
from ...model.errors import UnavailableError
from ...model.posts import Post
from ...store import corrections, posts, trends, words
from ...store.search import Search
from ..site import Site
from .places import refuse_the_sea, region_of
from .routes import RequestBody, Routes

_MOST_POSTS = 5000  # Keeps a request short even when the alias is a word such as "Rd".
_STEP = 200  # Posts that are corrected at a time, between which the desk gets on with its work.


class NewAlias(RequestBody):
    """Give a known place's name, or a latitude and a longitude, or `ignore` for a name that is no place."""

    alias: str
    name: str | None = None
    lat: float | None = None
    lon: float | None = None
    ignore: bool = False


def add_to(routes: Routes, site: Site, search: Search) -> None:
    def list_aliases() -> list[TaughtName]:
        """Lists the names that have been taught, or are ignored."""
        return site.region.list_aliases() if site.region else []

    def add_alias(given: NewAlias) -> None:
        """Places the posts that use this name there, the stored ones too."""
        region = region_of(site)
        if given.lat is not None and given.lon is not None:
            refuse_the_sea(region, given.lat, given.lon)
        region.add_alias(**given.model_dump())
        try:
            if region.alias_file:
                append_alias(region.alias_file, **given.model_dump())
        except OSError as error:
            cause = f"{region.alias_file} cannot be written ({error.strerror}), so the alias will not last."
            raise UnavailableError(f"{cause} Mend that, and add it again.") from error
        _relocate_posts(site, search, given.alias)

    def remove_alias(alias: Annotated[str, Query(max_length=200)]) -> None:
        """Forgets an alias. The stored posts that use it are placed as if it had never been taught."""
        region = region_of(site)
        try:
            region.remove_alias(alias)
        except OSError as error:
            raise UnavailableError(f"{region.alias_file} cannot be written ({error.strerror}).") from error
        _relocate_posts(site, search, alias)

    routes.add("GET", "/aliases", "Places", list_aliases)
    routes.add("POST", "/aliases", "Places", add_alias)
    routes.add("DELETE", "/aliases", "Places", remove_alias)


def _relocate_posts(site: Site, search: Search, alias: str) -> None:
    """Read the stored reports that have this name again, and keep the places that are found now."""
    store, name = site.desk.store, TaughtName(alias).keys[-1]
    if site.annotate is None:
        return
    keys = _posts_naming(search, alias, name)
    for start in range(0, len(keys), _STEP):
        with store.read() as db:
            lines = {key: line for key in keys[start : start + _STEP] for line in posts.by_key(db, [key])}
        changed: dict[int, AnnotatedPost] = {}
        for key, line in lines.items():
            before = json.decode(line, type=AnnotatedPost)
            if before.kind != "other":
                now = site.annotate(json.decode(line, type=Post), None)
                is_named = any(name in names.key(place.text) for place in (*before.places, *now.places))
                differs = (now.locations, now.unknown_places) != (before.locations, before.unknown_places)
                if is_named and differs and now.kind == before.kind:
                    changed[key] = now
        if changed:
            site.desk.correct(corrections.relocate, changed)


def _posts_naming(search: Search, alias: str, name: str) -> list[int]:
    """Return the keys of the latest posts that may have this name, the newest first."""
    keys = set(trends.with_unknown(search, lambda unknown: name in names.key(unknown)))
    words.catch_up(search.store)
    with search.store.read() as db:
        # The index knows "Qux Corner" and "#QuxCorner" as different words.
        for spelling in " ".join(re.findall(r"[^\s\"“”]+", alias)[: words.MOST_WORDS // 4]), name:
            keys.update(words.matching(db, f'"{spelling}"').tolist())
    return sorted(keys, reverse=True)[:_MOST_POSTS]
