"""What is on the road now, for other people's maps: as GeoJSON, and as a feed for Waze."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Query, Response
from msgspec import json, to_builtins
from pydantic import Field

from ...desk.conditions import Condition
from ...desk.processor import Changes
from ...model.annotated import AnnotatedPost, Spot
from ...model.incidents import ACTIVE, TrackedIncident
from ...model.times import from_ms
from ...store import incidents as stored_incidents
from ...store import posts
from ...store.incidents import IncidentFilter
from ...store.scope import GeoScope
from ..site import Site
from .listing import ScopeQuery
from .routes import Routes, json_response

_PRECISION_M = 200  # A junction is placed within this. A suburb is not.

_Shape = Sequence[tuple[float, float]]


class WazeQuery(ScopeQuery):
    precision_m: int = Field(
        _PRECISION_M,
        ge=0,
        le=100_000,
        description="Leave out what may be further than this, in metres, from its point.",
    )


def add_to(routes: Routes, site: Site) -> None:
    def incidents_as_geojson(query: Annotated[ScopeQuery, Query()]) -> Response:
        """Gives a feature for each incident that is on the road now: a line for a road or a stretch, else a point.

        Its properties are those of /api/incidents, and `invented`, which is true when its posts are made up.
        """
        now, features = site.desk.now(), list[dict[str, Any]]()
        for incident in _incidents_in(site, query.to_scope(site), now):
            if incident.status in ACTIVE:
                properties = {name: value for name, value in to_builtins(incident).items() if name != "shape"}
                features.append(_feature(site, incident.id, (incident.lon, incident.lat), incident.shape, properties))
        return _collection(site, now.clock, features)

    def conditions_as_geojson(query: Annotated[ScopeQuery, Query()]) -> Response:
        """Gives a feature for each place with a level or an incident now. Unlike incidents, it has free roads too.

        `precision_m` says how far from the point, or from the middle of the line, the condition may be.
        """
        now = site.desk.now()
        conditions = [left for condition in now.conditions.values() if condition and (left := condition.at(now.clock))]
        behind = _read_posts(site, (name for condition in conditions for name in condition.posts))
        scope, spots = query.to_scope(site), [_spot_of(each, behind) for each in conditions]
        inside = scope.covers(spots if scope.holds(now.clock) else [])
        chosen = compress(zip(conditions, spots, strict=True), inside)
        return _collection(site, now.clock, [_condition_feature(site, each, spot.shape) for each, spot in chosen])

    def waze_feed_as_json(query: Annotated[WazeQuery, Query()]) -> Response:
        """Gives the confirmed incidents in Waze's Closure and Incident Feed Specification (CIFS).

        CIFS cannot say that a place is vague or a post invented, so it has only what lies on a surveyed road.
        """
        return json_response({"incidents": [{"incident": incident} for incident in _for_waze(site, query)]})

    def waze_feed_as_xml(query: Annotated[WazeQuery, Query()]) -> Response:
        """Gives the same incidents as /api/cifs.json, in the XML of Waze's cifsv2.xsd."""
        from .cifs import to_xml

        return Response(to_xml(_for_waze(site, query)), media_type="application/xml")

    routes.add("GET", "/incidents.geojson", "Feeds", incidents_as_geojson, "application/geo+json")
    routes.add("GET", "/conditions.geojson", "Feeds", conditions_as_geojson, "application/geo+json")
    routes.add("GET", "/cifs.json", "Feeds", waze_feed_as_json, "application/json")
    routes.add("GET", "/cifs.xml", "Feeds", waze_feed_as_xml, "application/xml")


def _for_waze(site: Site, query: WazeQuery) -> list[dict[str, str]]:
    from .cifs import to_cifs  # Shapely is slow to import, and few servers are polled by Waze.

    incidents = _incidents_in(site, query.to_scope(site), site.desk.now())
    if site.invented or site.region is None:
        return []
    atlas, zone = site.region.atlas, ZoneInfo(site.timezone)
    behind = _read_posts(site, (name for each in incidents if each.type == "closure" for name in each.posts))
    found = (
        to_cifs(each, [behind[name] for name in each.posts if name in behind], atlas, zone, query.precision_m)
        for each in incidents
    )
    return list(filter(None, found))


def _incidents_in(site: Site, scope: GeoScope, now: Changes) -> Sequence[TrackedIncident]:
    """Return the open incidents in a scope. Outside a watch's hours there are none."""
    if not scope:
        return now.incidents
    with site.desk.store.read() as db:
        wanted = scope.narrow_incidents(db, IncidentFilter(among=[each.id for each in now.incidents]))
        inside = set(stored_incidents.ids(db, wanted) if scope.holds(now.clock) else ())
    return [each for each in now.incidents if each.id in inside]


def _read_posts(site: Site, ids: Iterable[str]) -> dict[str, AnnotatedPost]:
    with site.desk.store.read() as db:
        return {name: json.decode(line, type=AnnotatedPost) for name, line in posts.by_id(db, set(ids)).items()}


def _spot_of(condition: Condition, behind: dict[str, AnnotatedPost]) -> Spot:
    spots = (spot for name in reversed(condition.posts) if name in behind for spot in behind[name].locations)
    shape = next((spot.shape for spot in spots if spot.name == condition.place and len(spot.shape) > 1), ())
    precision_m = round(condition.precision_m or 0)
    return Spot(condition.place, condition.lat, condition.lon, precision_m, None, condition.road, shape)


def _condition_feature(site: Site, condition: Condition, shape: _Shape) -> dict[str, Any]:
    names = "place", "road", "precision_m", "level", "incident", "people", "posts"
    properties = {name: getattr(condition, name) for name in names} | {
        "updated": from_ms(condition.time),
        "expires": from_ms(max(condition.level_until, condition.incident_until)),
    }
    return _feature(site, condition.place, (condition.lon, condition.lat), shape, properties)


def _feature(
    site: Site, name: str, point: tuple[float, float], shape: _Shape | None, properties: dict[str, Any]
) -> dict[str, Any]:
    geometry = {"type": "LineString" if shape else "Point", "coordinates": shape or point}
    return {"type": "Feature", "id": name, "geometry": geometry, "properties": properties | {"invented": site.invented}}


def _collection(site: Site, clock: int, features: list[dict[str, Any]]) -> Response:
    about = {"time": from_ms(clock) if clock else None, "attribution": site.region and site.region.credit}
    return json_response({"type": "FeatureCollection", **about, "features": features}, "application/geo+json")
