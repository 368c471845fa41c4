"""`roadpulse region`: build a region, and look a name up in one."""

from collections import Counter
from pathlib import Path
from zoneinfo import available_timezones

import click
import msgspec

from ...annotators.region import file, load_region
from ...annotators.region.file import KINDS
from ...pipeline.errors import InputError
from ..main import say

_SOURCE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def region() -> None:
    """Build a region from OpenStreetMap data, or look a name up in one."""


@region.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("more", nargs=-1, type=_SOURCE, metavar="[--from FILE...]")
@click.option(
    "--from", "first", multiple=True, type=_SOURCE, help=".osm.pbf, .osm, Overpass JSON, GeoJSON, CSV or GTFS."
)
@click.option("--place", help='Fetch this town from OpenStreetMap, such as "Nairobi" or "Perth, Australia".')
@click.option("--name", help="What the region is called.  [default: OUT's name]")
@click.option("--timezone", help="An IANA name, such as Africa/Nairobi.  [default: from the coordinates]")
@click.option("--nominatim-url", default="https://nominatim.openstreetmap.org", show_default=True)
@click.option("--overpass-url", default="https://overpass-api.de/api/interpreter", show_default=True)
def build(
    out: Path,
    more: tuple[Path, ...],
    first: tuple[Path, ...],
    place: str | None,
    name: str | None,
    timezone: str | None,
    nominatim_url: str,
    overpass_url: str,
) -> None:
    """Make the region file OUT from map files, from a town's name, or from both."""
    from ...annotators.region.building import Feature, build, sources

    if not first and not place:
        raise click.UsageError('Say what to build it from: --from FILE... or --place "Nairobi".')
    if timezone and timezone not in available_timezones():
        raise click.BadParameter(f'"{timezone}" is no IANA name, such as Africa/Nairobi.', param_hint="--timezone")
    if out.exists() and out.stat().st_size and file.version_of(out) is None:
        raise click.UsageError(f"{out} is not a region, so it is not replaced. OUT names the region file to write.")
    out.parent.mkdir(parents=True, exist_ok=True)

    features: list[Feature] = []
    credits: set[str] = set()
    for path in (*first, *more):
        found, credit = sources.read(path)
        if not found:
            raise InputError(f"{path} holds no road or place with a name and coordinates.")
        say(f"{path}: {len(found):,} named pieces")
        features += found
        credits.add(credit)
    if place:
        features += sources.fetch(place, nominatim_url, overpass_url)
        credits.add(sources.OSM_CREDIT)

    stored = build(features, name or out.stem, " ".join(sorted(credits)).strip(), timezone)
    file.write(stored, out)
    counts = Counter(stored.features.kinds)
    held = ", ".join(f"{count:,} {KINDS[kind]}{'s' * (count > 1)}" for kind, count in sorted(counts.items()))
    say(f"Wrote {out}: {held}, in the time zone {stored.timezone}. Use it with --region {out}")


@region.command()
@click.argument("text")
@click.option("--region", "name", default="colombo", show_default=True, help="A built-in region or a region file.")
@click.option("--aliases", type=_SOURCE, help="An alias file to read with it.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True)
def search(text: str, name: str, aliases: Path | None, limit: int) -> None:
    """Print the known places that TEXT may mean, as JSON Lines."""
    loaded = load_region(name, aliases)
    found = loaded.search(text, limit) if loaded else []
    if not found:
        raise InputError(f'The region {name} has no place like "{text}".')
    for place in found:
        click.echo(msgspec.json.encode(place._asdict()))
