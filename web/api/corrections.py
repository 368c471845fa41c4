"""Dismissing and moving reports, acknowledging alerts, muting authors, and forgetting."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct
from pydantic import Field

from ...annotators.locator import Locator
from ...annotators.region import Region, names
from ...model.alerts import Alert
from ...model.annotated import Spot
from ...model.errors import RoadpulseError
from ...model.posts import Post
from ...pipeline.annotations import Place
from ...pipeline.cas import Cas, to_annotated_post
from ...store import corrections, posts
from ...store.posts import StoredPost, stored
from ..site import Site
from .places import region_of
from .routes import RequestBody, Routes

_PIN_RADIUS = 150


class DismissRequest(RequestBody):
    id: str
    dismissed: bool = True


class Somewhere(RequestBody):
    name: Annotated[str, Field(max_length=200)] | None = None
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=180)] | None = None


class MoveRequest(Somewhere):
    """Give a known place's name, or a latitude and a longitude. With both, the name only labels the point."""

    id: str


class AcknowledgeRequest(RequestBody):
    id: str
    acknowledged: bool = True


class MuteRequest(RequestBody):
    author: Annotated[str, Field(max_length=1000)]
    muted: bool = True


class ForgetRequest(RequestBody):
    """Give a post's id or an author."""

    id: str | None = None
    author: str | None = None


class Forgotten(Struct):
    posts: int


def add_to(routes: Routes, site: Site) -> None:
    desk = site.desk

    def corrected(keys: Sequence[int]) -> StoredPost:
        with desk.store.read() as db:
            return stored(posts.by_key(db, keys)[0])

    def dismiss_report(given: DismissRequest) -> StoredPost:
        """Takes it off the map and out of searches and exports, or puts it back."""
        return corrected(desk.correct(corrections.dismiss, given.id, given.dismissed))

    def move_report(given: MoveRequest) -> StoredPost:
        """Gives it one location in place of those that it had."""
        return corrected(desk.correct(corrections.move, given.id, spot_of(site, given)))

    def acknowledge_alert(given: AcknowledgeRequest) -> Alert:
        """Marks it as seen, on every open page."""
        return desk.acknowledge(given.id, given.acknowledged)

    def list_muted() -> list[str]:
        """The muted authors, in lower case."""
        with desk.store.read() as db:
            return corrections.muted(db)

    def mute_author(given: MuteRequest) -> list[str]:
        """A muted author's posts, past and future, are stored and count as dismissed. Returns all who are muted."""
        desk.correct(corrections.mute, given.author, given.muted)
        return list_muted()

    def forget(given: ForgetRequest) -> Forgotten:
        """Deletes a post, or an author's posts, from the store and from the rules' memory. It cannot be undone."""
        return Forgotten(desk.forget(post_id=given.id, author=given.author))

    routes.add("POST", "/reports/dismiss", "Corrections", dismiss_report)
    routes.add("POST", "/reports/move", "Corrections", move_report)
    routes.add("POST", "/alerts/acknowledge", "Corrections", acknowledge_alert)
    routes.add("GET", "/muted", "Corrections", list_muted)
    routes.add("POST", "/muted", "Corrections", mute_author)
    routes.add("POST", "/forget", "Corrections", forget)


def spot_of(site: Site, to: Somewhere) -> Spot:
    if to.lat is not None and to.lon is not None:
        return Spot(to.name or f"{to.lat:.4f}, {to.lon:.4f}", to.lat, to.lon, _PIN_RADIUS, None)
    if not to.name or to.lat is not None or to.lon is not None:
        raise RoadpulseError('Give a known place\'s "name", or "lat" and "lon".')
    return _spot_named(region_of(site), to.name)


def _spot_named(region: Region, name: str) -> Spot:
    """Locate a known place as a post that named it would be, with its road, shape and precision."""
    near = region.search(name)
    if not (same := [place for place in near if names.key(place.name) == names.key(name)]):
        hint = f' Did you mean "{near[0].name}"?' if near else ""
        raise RoadpulseError(f'The region {region.name} has no place called "{name}".{hint}')
    place = next((place for place in same if place.name == name), same[0])
    cas = Cas(Post(id="1", text=place.name), annotations=[Place(0, len(place.name))])
    Locator(region).process([cas])
    located = (spot for spot in to_annotated_post(cas).locations if spot.name == place.name)
    return next(located, Spot(place.name, place.lat, place.lon, _PIN_RADIUS, None))
