"""Writes a review as one HTML file, which has no script and asks nothing of the network."""

from base64 import b64encode
from collections import Counter
from datetime import date, tzinfo
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...annotators.region import Region
from ...desk.language import Language, built_in
from ...model.errors import NotFoundError
from ...model.incidents import ACTIVE
from ...model.times import from_ms
from ...model.watches import DAYS
from ...store import state, watches
from ...store.database import Store
from ...store.scope import GeoScope
from ...store.sql import Db
from . import periods
from .figures import BANDS, Figures
from .map import Map
from .wording import Wording

T = TypeVar("T", str, int, date)

_LISTED = 10  # Places and roads.
_LONGEST = 6
_NIGHT = 8 * 3_600_000  # How much of the period before a store may lack. Its first post seldom comes at midnight.
_STYLE = Path(__file__).with_name("review.css").read_text(encoding="utf-8")

POLICY = f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"
"""A Content-Security-Policy that allows the file's own style sheet, and nothing else."""


class HtmlFile(NamedTuple):
    filename: str
    html: str


def write(
    store: Store,
    unit: periods.Unit,
    when: str | None,
    watch: str | None,
    zone: tzinfo,
    region: Region | None,
    language: Language,
) -> HtmlFile:
    """Write the review of the period that `periods.choose` gives, for the whole region or for a watch."""
    with store.read() as db:
        scope = GeoScope(watch=watches.get(db, watch) if watch else None, zone=zone)
        clock = state.progress(db).post_clock
        period, begins = periods.choose(unit, when, clock, zone), _first_time(db)
        if begins is None:
            raise NotFoundError("The store has no posts yet, so there is nothing to report on.")
        if period.start > clock or period.end <= begins:
            first, last = (f"{from_ms(time).astimezone(zone):%Y-%m-%d}" for time in (begins, clock))
            title = Wording(built_in()).period(period)
            raise NotFoundError(f"The store has nothing of {title}. It runs from {first} to {last}.")
        earlier = period.before()
        is_comparable = begins < min(earlier.start + _NIGHT, earlier.end)
        now, before = Figures(db, period, scope), Figures(db, earlier, scope) if is_comparable else None
        invented = _has_demo_posts(db, earlier.start, period.end)
    places = now.places()
    html = _TEMPLATES.get_template("review.html").render(
        STYLE=_STYLE,
        POLICY=POLICY,
        BANDS=[*zip_longest(BANDS, BANDS[1:])],
        DAYS=DAYS,
        say=Wording(language),
        leaders=_leaders,
        period=period,
        earlier=earlier,
        now=now,
        before=before,
        begins=begins,
        clock=clock,
        invented=invented,
        region=region,
        watch=scope.watch,
        places=places[:_LISTED],
        roads=_ranked(now.roads)[:_LISTED],
        kinds=sorted(now.kinds + (before.kinds if before else Counter()), key=lambda kind: (-now.kinds[kind], kind)),
        map=Map(places, _LISTED, region, scope.watch) if places else None,
        cleared=now.durations("cleared"),
        expired=now.durations("expired"),
        still_open=sum(row.status in ACTIVE for row in now.rows),
        one_witness=sum(row.people <= 1 for row in now.rows),
        longest=now.longest(_LONGEST),
    )
    return HtmlFile(f"traffic-{period.iso_name}.html", html)


def _first_time(db: Db) -> int | None:
    """Return the time from which the store has posts. One stray old post does not move it."""
    return db.execute("SELECT min(entered) FROM (SELECT entered FROM posts ORDER BY key LIMIT 1)").fetchone()[0]


def _has_demo_posts(db: Db, since: int, until: int) -> bool:
    """Tell whether posts of `roadpulse demo` are in this span. They are known by their ids and their authors."""
    query = "SELECT 1 FROM posts WHERE id GLOB 'invented-*' AND account GLOB 'demo_*' AND time >= ? AND time < ?"
    return db.execute(query, (since, until)).fetchone() is not None


def _ranked(counts: Counter[T]) -> list[T]:
    return sorted(counts, key=lambda value: (-counts[value], value))


def _leaders(counts: Counter[T]) -> list[T]:
    """Return the values with the highest count. If that is 1, or many share it, none stands out."""
    most = max(counts.values(), default=0)
    leaders = sorted(value for value, count in counts.items() if count == most)
    return leaders if most > 1 and len(leaders) <= 2 else []


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    extensions=["jinja2.ext.do"],
    trim_blocks=True,
    lstrip_blocks=True,
)
