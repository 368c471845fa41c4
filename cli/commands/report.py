import sys
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

import click

from ...app.settings import Settings
from ...desk.language import load_language
from ...web.review import document
from ...web.review.periods import Unit
from ..main import say
from ..options import FILE, configured
from ..stores import language_option, reading, region_of, timezone_of


@click.command()
@click.argument("period", type=click.Choice(get_args(Unit)), default="week")
@click.option("--date", metavar="DATE|last", help="Any day of it, as in 2025-03-04, or the last one that is over.")
@click.option("--watch", metavar="NAME", help="Only on this watch's way, in its hours.")
@click.option("--out", "-o", type=FILE, help="The file to write. Default: standard output, unless that is a terminal.")
@language_option
@configured("store", "region")
def report(
    period: Unit, date: str | None, watch: str | None, out: Path | None, language: str | None, settings: Settings
) -> None:
    """Write a report on a day, a week (the default) or a month, as one printable HTML file.

    With no --date, it is the one that holds the store's clock. The store may be in use meanwhile.
    """
    if out and out.is_file() and out.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{out} exists, and is not an HTML file. Name another.", param_hint="--out")
    words = load_language(language or settings.desk.language)
    with reading(settings) as store:
        zone, region = ZoneInfo(timezone_of(store, settings)), region_of(store, settings)
        filename, html = document.write(store, period, date, watch, zone, region, words)
    if out or sys.stdout.isatty():
        (out := out or Path(filename)).write_text(html, encoding="utf-8")
        say(f"Wrote {out}. Open it in a browser to read or print it.")
    else:
        sys.stdout.buffer.write(html.encode())
