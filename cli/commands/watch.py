"""`roadpulse watch`: name a route or an area, and list or remove those that have names."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
from msgspec import json, to_builtins

from ...app import shapes
from ...app.flows import open_region
from ...app.settings import Settings
from ...app.watches import make_watch
from ...model.errors import MalformedError
from ...model.watches import DAYS, Day, Shape
from ...store import watches
from ...store.database import Store
from ..main import say
from ..options import EXISTING_FILE, configured
from ..stores import at_home


def _days(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> list[Day]:
    """Parse days and spans of days, such as "mon-fri,sun"."""
    days: list[Day] = []
    for part in (part for text in given for part in text.lower().split(",")):
        ends = [name.strip()[:3] for name in part.split("-")]
        if len(ends) > 2 or not all(name in DAYS for name in ends):
            raise click.BadParameter("write days as mon-fri, or as sat,sun.")
        first, last = DAYS.index(ends[0]), DAYS.index(ends[-1])
        days.extend((DAYS * 2)[first : first + (last - first) % 7 + 1])
    return days


@click.group()
def watch() -> None:
    """Name a route or an area, to filter by and to be notified of. The store may be in use meanwhile."""


@watch.command()
@click.argument("name")
@click.option("--road", multiple=True, metavar="NAME", help="A whole road. Repeatable, as are the next three.")
@click.option("--place", multiple=True, metavar="NAME", help="A suburb, a junction or any other known place.")
@click.option("--file", multiple=True, type=EXISTING_FILE, help="Routes and areas, as GPX or GeoJSON.")
@click.option("--hours", multiple=True, metavar="FROM-TO", help="In the region's zone, as in 07:00-09:30.")
@click.option("--days", multiple=True, metavar="DAYS", callback=_days, help="As in mon-fri, or sat,sun.")
@click.option("--distance", type=int, default=300, metavar="METRES", help="How far beside a route it reaches: 300.")
@click.option("--replace", is_flag=True, help="Replace the watch that has this name.")
@configured("store", "region", "aliases")
def add(
    name: str,
    road: Sequence[str],
    place: Sequence[str],
    file: Sequence[Path],
    hours: Sequence[str],
    days: Sequence[Day],
    distance: int,
    replace: bool,
    settings: Settings,
) -> None:
    """Make the watch NAME from any of roads, places and files."""
    drawn = [shape for path in file for shape in _read(path)]
    with closing(Store(settings.store)) as store:
        region = open_region(at_home(store, settings))
        made = make_watch(
            name, region, roads=road, places=place, shapes=drawn, distance_m=distance, hours=hours, days=days
        )
        with store.write() as db:
            if replace:
                made = watches.change(db, name, made)
            else:
                watches.save(db, made, is_new=True)
    parts = [*made.roads, *made.places, *(path.name for path in file)]
    say(f"{settings.store} now has the watch {made.name}: {', '.join(parts)}.")
    say(f"Use it as --watch {made.id}. Its page is /way?watch={made.key} on the dashboard.")


@watch.command("list")
@configured("store")
def list_watches(settings: Settings) -> None:
    """Print the watches as JSON Lines, without the courses of their roads."""
    with closing(Store(settings.store, "read")) as store, store.read() as db:
        for each in map(to_builtins, watches.each(db)):
            click.echo(json.encode({key: each[key] for key in each if key not in ("road_lines", "circles")}))


@watch.command()
@click.argument("name")
@configured("store")
def remove(name: str, settings: Settings) -> None:
    """Remove the watch NAME."""
    with closing(Store(settings.store, "write")) as store, store.write() as db:
        removed = watches.remove(db, name)
    say(f"Removed the watch {removed.name}.")


def _read(path: Path) -> list[Shape]:
    try:
        with path.open("rb") as file:
            return shapes.read_shapes(file.read(shapes.MAX_BYTES + 1))
    except MalformedError as error:
        raise MalformedError(f"{path}: {error}") from error
