import sys
from collections.abc import Sequence
from typing import get_args
from zoneinfo import ZoneInfo

import click
from msgspec import json

from ...app.settings import Settings
from ...consumers import exports
from ...model.annotated import INCIDENT_KINDS, LEVELS
from ...model.incidents import IncidentStatus
from ...model.times import parse_span
from ...store import alerts as stored_alerts
from ...store import incidents as stored_incidents
from ...store import watches
from ...store.alerts import AlertFilter
from ...store.incidents import IncidentFilter
from ...store.scope import GeoScope, parse_box
from ...store.search import Filter, Search
from ..options import configured
from ..stores import reading, region_of, timezone_of

_STATUSES = get_args(IncidentStatus)


@click.command()
@click.option("--alerts", is_flag=True, help="Write alerts, in place of reports.")
@click.option("--incidents", is_flag=True, help="Write incidents, in place of reports.")
@click.option("--format", type=click.Choice(get_args(exports.Format)), default="jsonl", help="Default: jsonl.")
@click.option("--since", metavar="TIME", help="From this date or time, as in 2025-03-04 or 2025-03-04T07:30.")
@click.option("--until", metavar="TIME", help="Up to this time, or the end of this date.")
@click.option("--place", multiple=True, metavar="NAME", help="Only at this place. Repeatable, as are the next five.")
@click.option("--road", multiple=True, metavar="NAME", help="Only on this road, at any place along it.")
@click.option("--level", multiple=True, type=click.Choice(LEVELS), metavar="LEVEL", help=", ".join(LEVELS))
@click.option(
    "--incident",
    multiple=True,
    type=click.Choice([*INCIDENT_KINDS, "jam"]),
    metavar="KIND",
    help=f"{', '.join(INCIDENT_KINDS)} or, with --incidents, jam",
)
@click.option("--status", multiple=True, type=click.Choice(_STATUSES), metavar="STATUS", help=", ".join(_STATUSES))
@click.option("--rule", multiple=True, metavar="NAME", help="Only the alerts of this rule.")
@click.option("--bbox", "--box", metavar="W,S,E,N", help="Only in this box, as in 79.84,6.88,79.89,6.93.")
@click.option("--watch", metavar="NAME", help="Only on this watch's way, in its hours.")
@click.option("--search", default="", metavar="WORDS", help="Only the reports with all of these words.")
@configured("store", "region")
def export(
    alerts: bool,
    incidents: bool,
    format: exports.Format,
    since: str | None,
    until: str | None,
    place: Sequence[str],
    road: Sequence[str],
    level: Sequence[str],
    incident: Sequence[str],
    status: Sequence[str],
    rule: Sequence[str],
    bbox: str | None,
    watch: str | None,
    search: str,
    settings: Settings,
) -> None:
    """Print the stored reports, incidents or alerts, oldest first. The store may be in use meanwhile.

    A time with no zone is in that of the store's region.
    """
    if alerts and incidents:
        raise click.UsageError("Give --alerts or --incidents, not both.")
    if (rule and not alerts) or (search and (alerts or incidents)):
        raise click.UsageError("--rule goes with --alerts, and --search only with reports.")
    if (status or "jam" in incident) and not incidents:
        raise click.UsageError("--status and --incident jam go with --incidents.")
    with reading(settings, incidents=incidents) as store:
        zone = timezone_of(store, settings) if since or until or watch else "UTC"
        start, end = parse_span(since, until, zone)
        if road or place:
            from ...app.watches import with_map_names  # Regions are slow to import.

            region = region_of(store, settings)
            road, place = with_map_names(region, road, is_road=True), with_map_names(region, place)
        with store.read() as db:
            scope = GeoScope(
                road, parse_box(bbox) if bbox else None, watches.get(db, watch) if watch else None, ZoneInfo(zone)
            )
        if incidents:
            these = IncidentFilter(statuses=status, types=incident, places=place, levels=level, since=start, until=end)
            with store.read() as db:
                lines = (
                    json.encode(each).decode() for each in stored_incidents.each(db, scope.narrow_incidents(db, these))
                )
                exports.write(sys.stdout.buffer, lines, exports.INCIDENTS, format)
        elif alerts:
            chosen = AlertFilter(rules=rule, places=place, levels=level, incidents=incident, since=start, until=end)
            with store.read() as db:
                lines = stored_alerts.lines(db, scope.narrow_alerts(db, chosen))
                exports.write(sys.stdout.buffer, lines, exports.ALERTS, format)
        else:
            wanted = Filter(
                words=search, places=place, levels=level, incidents=incident, since=start, until=end, scope=scope
            )
            exports.write(sys.stdout.buffer, Search(store).lines(wanted), exports.REPORTS, format)
