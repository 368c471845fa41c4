"""The conditions now, for other people's maps: as GeoJSON, and as a feed for Waze."""

from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Query, Response
from msgspec import json

from ...model.annotated import AnnotatedPost
from ...model.times import from_ms
from ...store import posts
from ..site import Site
from . import cifs
from .cifs import SupportedCondition
from .routes import Routes

Precision = Annotated[
    int, Query(ge=0, le=100_000, description="Leave out what may be further than this, in metres, from its point.")
]


def add_to(routes: Routes, site: Site) -> None:
    def incidents(precision_m: int) -> list[cifs.Incident]:
        supported = [] if site.invented else _now(site)[1]
        return [
            incident for each in supported for incident in cifs.incidents(each, ZoneInfo(site.timezone), precision_m)
        ]

    def conditions_as_geojson() -> Response:
        """A feature for each place that has a level or an incident now: a line for a road or a stretch, else a point.

        `precision_m` says how far from the point, or from the middle of the line, the condition may be.
        Each feature has `invented: true` when its posts are made up, as the demo's are.
        """
        clock, supported = _now(site)
        collection = {
            "type": "FeatureCollection",
            "time": from_ms(clock) if clock else None,
            "attribution": site.region and site.region.credit,
            "features": [_feature(each, site.invented) for each in supported],
        }
        return Response(json.encode(collection), media_type="application/geo+json")

    def waze_feed_as_json(precision_m: Precision = cifs.PRECISION_M) -> Response:
        """Jams and incidents in Waze's Closure and Incident Feed Specification (CIFS).

        CIFS cannot say that a place is vague or a post invented, so those are left out, as is a place on no known road.
        """
        listed = [{"incident": incident} for incident in incidents(precision_m)]
        return Response(json.encode({"incidents": listed}), media_type="application/json")

    def waze_feed_as_xml(precision_m: Precision = cifs.PRECISION_M) -> Response:
        """The same incidents as /api/cifs.json, in the XML of Waze's cifsv2.xsd."""
        return Response(cifs.to_xml(incidents(precision_m)), media_type="application/xml")

    routes.add("GET", "/conditions.geojson", "Feeds", conditions_as_geojson, "application/geo+json")
    routes.add("GET", "/cifs.json", "Feeds", waze_feed_as_json, "application/json")
    routes.add("GET", "/cifs.xml", "Feeds", waze_feed_as_xml, "application/xml")


def _now(site: Site) -> tuple[int, list[SupportedCondition]]:
    now = site.desk.now()
    conditions = [left for condition in now.conditions.values() if condition and (left := condition.at(now.clock))]
    with site.desk.store.read() as db:
        stored = posts.by_id(db, {post for condition in conditions for post in condition.posts})
    lines = {post: json.decode(line, type=AnnotatedPost) for post, line in stored.items()}
    return now.clock, [
        SupportedCondition(each, [lines[post] for post in each.posts if post in lines]) for each in conditions
    ]


def _feature(supported: SupportedCondition, invented: bool) -> dict[str, Any]:
    condition, shape = supported.condition, supported.shape
    return {
        "type": "Feature",
        "id": condition.place,
        "geometry": {
            "type": "LineString" if shape else "Point",
            "coordinates": shape or (condition.lon, condition.lat),
        },
        "properties": {
            **{name: getattr(condition, name) for name in ("place", "road", "precision_m", "level", "incident")},
            "people": condition.people,
            "posts": condition.posts,
            "updated": from_ms(condition.time),
            "expires": from_ms(max(condition.level_until, condition.incident_until)),
            "invented": invented,
        },
    }
