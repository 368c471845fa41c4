import sys
from collections.abc import Sequence
from contextlib import closing
from typing import get_args

import click
from msgspec import json

from ...app.settings import Settings
from ...consumers import exports
from ...desk.incidents import revision
from ...model.annotated import INCIDENT_KINDS, LEVELS
from ...model.incidents import IncidentStatus
from ...store import alerts as stored_alerts
from ...store import incidents as stored_incidents
from ...store import state
from ...store.alerts import AlertFilter
from ...store.database import Store
from ...store.incidents import IncidentFilter
from ...store.search import Filter, Search
from ..options import configured, given

_STATUSES = get_args(IncidentStatus)


@click.command()
@click.option("--alerts", is_flag=True, help="Write alerts, in place of reports.")
@click.option("--incidents", is_flag=True, help="Write incidents, in place of reports.")
@click.option("--format", type=click.Choice(get_args(exports.Format)), default="jsonl", help="Default: jsonl.")
@click.option("--since", metavar="TIME", help="From this date or time, as in 2025-03-04 or 2025-03-04T07:30.")
@click.option("--until", metavar="TIME", help="Up to this time, or the end of this date.")
@click.option("--place", multiple=True, metavar="NAME", help="Only at this place. Repeatable, as are the next four.")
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
@click.option("--search", default="", metavar="WORDS", help="Only the reports with all of these words.")
@configured("store", "region")
def export(
    alerts: bool,
    incidents: bool,
    format: exports.Format,
    since: str | None,
    until: str | None,
    place: Sequence[str],
    level: Sequence[str],
    incident: Sequence[str],
    status: Sequence[str],
    rule: Sequence[str],
    search: str,
    settings: Settings,
) -> None:
    """Print the stored reports, oldest first, each as a line of `annotate`. The store may be in use meanwhile.

    A time with no zone is in that of the store's region.
    """
    if alerts and incidents:
        raise click.UsageError("Give --alerts or --incidents, not both.")
    if (rule and not alerts) or (search and (alerts or incidents)):
        raise click.UsageError("--rule goes with --alerts, and --search only with reports.")
    if (status or "jam" in incident) and not incidents:
        raise click.UsageError("--status and --incident jam go with --incidents.")
    with closing(Store(settings.store, "read")) as store:
        start, end = _span(since, until, store, settings) if since or until else (None, None)
        if incidents:
            if not store.read_only:  # It is a converted copy of an older store, which had no incidents.
                revision.backfill(store, settings.trust)
            these = IncidentFilter(statuses=status, types=incident, places=place, levels=level, since=start, until=end)
            with store.read() as db:
                lines = (json.encode(each).decode() for each in stored_incidents.each(db, these))
                exports.write(sys.stdout.buffer, lines, exports.INCIDENTS, format)
        elif alerts:
            chosen = AlertFilter(rules=rule, places=place, levels=level, incidents=incident, since=start, until=end)
            with store.read() as db:
                exports.write(sys.stdout.buffer, stored_alerts.lines(db, chosen), exports.ALERTS, format)
        else:
            wanted = Filter(words=search, places=place, levels=level, incidents=incident, since=start, until=end)
            exports.write(sys.stdout.buffer, Search(store).lines(wanted), exports.REPORTS, format)


def _span(since: str | None, until: str | None, store: Store, settings: Settings) -> tuple[int | None, int | None]:
    from ...app.flows import open_region
    from ...web.api.routes import parse_span

    with store.read() as db:
        if (home := state.home(db)) and "region" not in given():
            return parse_span(since, until, home.timezone)
    region = open_region(settings)
    return parse_span(since, until, region.timezone if region else "UTC")
