"""Streams, a sink and CASes that the tests of every transport share."""

from datetime import UTC, datetime

from hypothesis import settings

from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Congestion, Location, Verdict
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.pipeline.report_stream import REPORT
from roadpulse.transport.access import Login
from roadpulse.transport.stream import Attribute, Stream

LOGIN = Login("desk", "pä:ss word")
NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)
NOON_MS = 1_714_996_800_000

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def stream(name, /, **attributes):
    return Stream(name, tuple(Attribute(*pair) for pair in attributes.items()))


# Its sections are out of WSO2's order on purpose.
SPEED = stream(
    "Speed", road="string", meta_sensor="long", kmh="double", correlation_trip="string", lanes="int", wet="bool"
)
NOTE = stream("Note", text="string")


class Inbox:
    """A sink that keeps what it is given, or raises `error`."""

    def __init__(self, *streams):
        self.streams = {each.name: each for each in streams or (REPORT, SPEED, NOTE)}
        self.accepted = []
        self.keys = []
        self.error = None

    def accept(self, stream, events, key=None):
        if self.error:
            raise self.error
        self.keys.append(key)
        self.accepted.append((stream, list(events)))

    @property
    def values(self):
        """Every event so far, without its time."""
        return [event[1:] for _, events in self.accepted for event in events]


def jam(number=0, *, text="Jam at Borella", places=("Borella",), **post):
    cas = Cas(
        Post(**{"id": f"p{number}", "created_at": NOON, "author": "ann", "text": text} | post), Stamp("r", number)
    )
    cas.add(Verdict(0, len(text), True, 0.9))
    cas.add(Congestion(0, 3, "heavy"))
    for place in places:
        cas.add(Location(0, 0, place, 6.9, 79.8, 100, "heavy"))
    return cas
