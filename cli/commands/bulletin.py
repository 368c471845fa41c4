from zoneinfo import ZoneInfo

import click

from ...app.settings import Settings
from ...desk.bulletin import RECENT_MINUTES, Newsreader
from ...desk.language import load_language
from ...store import state, watches
from ..main import say
from ..options import configured
from ..stores import language_option, reading, region_of, timezone_of


@click.command()
@click.option("--watch", metavar="NAME", help="Only what is on this watch's way.")
@click.option(
    "--minutes",
    type=click.IntRange(1, 1440),
    default=RECENT_MINUTES,
    metavar="N",
    help=f"How far back something counts as new, or as just cleared: {RECENT_MINUTES}.",
)
@language_option
@configured("store", "region")
def bulletin(watch: str | None, minutes: int, language: str | None, settings: Settings) -> None:
    """Print what is on the road as plain sentences, worst first, as of the store's clock.

    The store may be in use meanwhile.
    """
    words = load_language(language or settings.desk.language)
    with reading(settings) as store:
        zone = ZoneInfo(timezone_of(store, settings))
        city = region.title if (region := region_of(store, settings)) else None
        with store.read() as db:
            chosen, clock = watches.get(db, watch) if watch else None, state.progress(db).clock
            written = Newsreader(words, zone, city).bulletin(db, chosen, minutes)
    say(f"The store's clock is at {written.time.astimezone(zone):%Y-%m-%d %H:%M}." if clock else "The store is empty.")
    click.echo(written.text)
