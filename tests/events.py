"""Report events as the pipeline would send them, with times in minutes from one morning."""

import itertools
from datetime import UTC, datetime, timedelta

from roadpulse.model.posts import Post, tick
from roadpulse.pipeline.annotations import Congestion, Incident, Location, Verdict
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.pipeline.report_stream import to_reports

MORNING = datetime(2024, 3, 4, 1, 0, tzinfo=UTC)

PLACES = {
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

_ids = itertools.count(1)


def at(minute):
    return MORNING + timedelta(minutes=minute)


def said(minute, author, level=None, place=None, *, incident=None, precision_m=300, **more):
    """An annotated post. `place` may be a list, and `more` sets the post's id, text or original_id."""
    number = next(_ids)
    planned = more.pop("planned", False)
    post = Post(**{"id": f"p{number}", "text": f"Report {number}", **more}, created_at=at(minute), author=author)
    cas = Cas(post, annotations=[Verdict(0, 0, bool(level or incident), 1.0, planned)])
    if level:
        cas.add(Congestion(0, 1, level))
    if incident:
        cas.add(Incident(0, 1, incident))
    for name in [place] if isinstance(place, str) else place or []:
        lat, lon, road = PLACES[name]
        cas.add(Location(0, 1, name, lat, lon, precision_m, level, road))
    return cas


def silence(minute):
    return Cas(tick(at(minute)))


def stamped(cases, run="run", sent=0):
    """A list of events for each CAS, numbered in this order."""
    return [
        to_reports(Cas(cas.post, Stamp(run, seq, sent), cas.annotations, cas.results, cas.fields, cas.failure))
        for seq, cas in enumerate(cases)
    ]


class Heard:
    """What a desk has told its watcher."""

    def __init__(self, desk):
        self.desk = desk
        self.alerts, self.posts, self.conditions = [], [], {}
        desk.watch(self._note)

    def send(self, *messages):
        self.desk.accept("Report", [event for events in messages for event in events])
        self.desk.settle()
        return self

    def _note(self, changes):
        if changes.whole:
            self.conditions = {}
        else:
            self.alerts += changes.alerts
            self.posts += changes.posts
        self.conditions = {place: now for place, now in (self.conditions | changes.conditions).items() if now}
