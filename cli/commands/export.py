import sys
from collections.abc import Sequence
from contextlib import closing
from typing import get_args

import click

from ...app.settings import Settings
from ...consumers import exports
from ...model.annotated import LEVELS, IncidentKind
from ...store import alerts as stored_alerts
from ...store.alerts import AlertFilter
from ...store.database import Store
from ...store.search import Filter, Search
from ..options import configured


@click.command()
@click.option("--alerts", is_flag=True, help="Write alerts, in place of reports.")
@click.option("--format", type=click.Choice(get_args(exports.Format)), default="jsonl", help="Default: jsonl.")
@click.option("--since", metavar="TIME", help="From this date or time, as in 2025-03-04 or 2025-03-04T07:30.")
@click.option("--until", metavar="TIME", help="Up to this time, or the end of this date.")
@click.option("--place", multiple=True, metavar="NAME", help="Only at this place. Repeatable, as are the next three.")
@click.option("--level", multiple=True, type=click.Choice(LEVELS), metavar="LEVEL", help=", ".join(LEVELS))
@click.option(
    "--incident",
    multiple=True,
    type=click.Choice(get_args(IncidentKind)),
    metavar="KIND",
    help=", ".join(get_args(IncidentKind)),
)
@click.option("--rule", multiple=True, metavar="NAME", help="Only the alerts of this rule.")
@click.option("--search", default="", metavar="WORDS", help="Only the reports with all of these words.")
@configured("store", "region")
def export(
    alerts: bool,
    format: exports.Format,
    since: str | None,
    until: str | None,
    place: Sequence[str],
    level: Sequence[str],
    incident: Sequence[str],
    rule: Sequence[str],
    search: str,
    settings: Settings,
) -> None:
    """Print the stored reports, oldest first, each as a line of `annotate`. The store may be in use meanwhile.

    A time with no zone is in the region's.
    """
    if search if alerts else rule:
        raise click.UsageError("--rule goes with --alerts, and --search without it.")
    start, end = _span(since, until, settings) if since or until else (None, None)
    with closing(Store(settings.store, "read")) as store:
        if alerts:
            chosen = AlertFilter(rules=rule, places=place, levels=level, incidents=incident, since=start, until=end)
            with store.read() as db:
                exports.write(sys.stdout.buffer, stored_alerts.lines(db, chosen), exports.ALERTS, format)
        else:
            wanted = Filter(words=search, places=place, levels=level, incidents=incident, since=start, until=end)
            exports.write(sys.stdout.buffer, Search(store).lines(wanted), exports.REPORTS, format)


def _span(since: str | None, until: str | None, settings: Settings) -> tuple[int | None, int | None]:
    from ...app.flows import open_region
    from ...web.api.routes import parse_span

    region = open_region(settings)
    return parse_span(since, until, region.timezone if region else "UTC")
