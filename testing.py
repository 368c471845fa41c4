"""Test your rules on a timeline that you write, with the helpers that roadpulse's own tests use.

    with timeline(rules) as morning:
        morning.play(said(0, "ann", "heavy", "Borella"), said(5, "bob", "heavy", "Borella"))
    assert [alert.rule for alert in morning.alerts] == ["jam"]

Times are minutes from `MORNING`. No clock is read, so a test never sleeps.
"""

import itertools
from collections.abc import Collection, Generator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from msgspec.structs import astuple

from .desk.conditions import Condition
from .desk.desk import Desk
from .desk.processor import Changes
from .desk.rules import DEFAULT_RULES, Rules
from .desk.trust import Trust
from .model.alerts import Alert
from .model.annotated import AnnotatedPost, IncidentKind, Level, ReportStatus, Spot
from .model.incidents import TrackedIncident
from .model.posts import Post, tick
from .model.times import to_ms
from .pipeline.annotations import Congestion, Direction, Incident, Location, Verdict
from .pipeline.cas import Cas
from .pipeline.report_stream import to_envelope
from .store import incidents
from .store.database import Store

MORNING = datetime(2024, 3, 4, 1, 0, tzinfo=UTC)

PLACES: dict[str, tuple[float, float, str | None]] = {
    "Borella": (6.9147, 79.8778, None),
    "Ward Place": (6.9170, 79.8700, None),
    "Maradana": (6.9290, 79.8650, None),
    "Rajagiriya": (6.9095, 79.8940, None),
    "Kandy": (7.2906, 80.6337, None),
    "Kollupitiya": (6.9110, 79.8490, "Galle Road"),
    "Bambalapitiya": (6.8890, 79.8560, "Galle Road"),
    "Wellawatte": (6.8740, 79.8610, "Galle Road"),
    "Galle Road at Wellawatte": (6.8742, 79.8605, "Galle Road"),
    "Marine Drive at Wellawatte": (6.8735, 79.8575, "Marine Drive"),
    "Dehiwala": (6.8510, 79.8660, "Galle Road"),
}
"""The places that `said` knows by name, each with its latitude, longitude and road."""

_ids = itertools.count(1)


def at(minute: float) -> datetime:
    return MORNING + timedelta(minutes=minute)


def said(
    minute: float,
    author: str | None,
    level: Level | None = None,
    place: str | Spot | Sequence[str | Spot] | None = None,
    *,
    incident: IncidentKind | None = None,
    status: ReportStatus = "now",
    direction: str | None = None,
    precision_m: int = 300,
    fields: dict[str, Any] | None = None,
    **post: Any,
) -> Cas:
    """Return an annotated post. A place is a name in `PLACES` or a `Spot`, and `post` sets `id`, `text` and so on."""
    number = next(_ids)
    post = {"id": f"p{number}", "text": f"Report {number}", **post}
    verdict = Verdict(0, 0, bool(level or incident), 1.0, planned=status == "planned", over=status == "over")
    cas = Cas(Post(**post, created_at=at(minute), author=author), annotations=[verdict], fields=fields or {})
    if level:
        cas.add(Congestion(0, 1, level))
    if incident:
        cas.add(Incident(0, 1, incident))
    if direction:
        cas.add(Direction(0, 1, direction))
    for spot in [place] if isinstance(place, str | Spot) else place or ():
        if isinstance(spot, str):
            spot = Spot(spot, *PLACES[spot][:2], precision_m, level, PLACES[spot][2])
        cas.add(Location(0, 1, *astuple(spot)))
    return cas


def silence(minute: float) -> Cas:
    """Return a tick: time passes up to this minute, and nobody posts."""
    return Cas(tick(at(minute)))


class Timeline:
    """Plays posts and events to a desk, and keeps what it announces and shows."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.alerts: list[Alert] = []
        self.posts: list[AnnotatedPost] = []
        self.conditions: dict[str, Condition] = {}
        desk.watch(self._note)

    @property
    def incidents(self) -> list[TrackedIncident]:
        """All that are stored, oldest first."""
        with self.desk.store.read() as db:
            return list(incidents.each(db, incidents.IncidentFilter()))

    def play(self, *posts: Cas) -> Self:
        self.desk.submit([to_envelope(cas)[0] for cas in posts])
        self.desk.settle()
        return self

    def event(self, minute: float, stream: str, *values: object) -> Self:
        """Send an event of a stream that the rules define."""
        self.desk.accept(stream, [(to_ms(at(minute)), *values)])
        self.desk.settle()
        return self

    def _note(self, changes: Changes) -> None:
        if changes.whole:
            self.conditions = {}
        else:
            self.alerts += changes.alerts
            self.posts += changes.posts
        self.conditions = {place: now for place, now in {**self.conditions, **changes.conditions}.items() if now}


@contextmanager
def timeline(
    rules: str = DEFAULT_RULES, trusted: Collection[str] = (), relays: Collection[str] = ()
) -> Generator[Timeline]:
    """Run rules on a desk with a temporary store."""
    with (
        TemporaryDirectory() as folder,
        closing(Store(Path(folder, "store.db"))) as store,
        Desk(store, Rules(rules, Trust.of(trusted, relays)), live=False) as desk,
    ):
        yield Timeline(desk)
