"""Timelines as a receiver gets them: as events of the Report stream, numbered by a publisher."""

from msgspec.structs import replace

from roadpulse.pipeline.cas import Stamp
from roadpulse.pipeline.report_stream import to_reports
from roadpulse.testing import MORNING, PLACES, Timeline, at, said, silence, timeline

__all__ = ["MORNING", "PLACES", "Heard", "at", "said", "silence", "stamped"]


def stamped(cases, run="run", sent=0):
    """A list of events for each CAS, numbered in this order."""
    return [to_reports(replace(cas, stamp=Stamp(run, seq, sent))) for seq, cas in enumerate(cases)]


class Heard(Timeline):
    def send(self, *messages):
        self.desk.accept("Report", [event for events in messages for event in events])
        self.desk.settle()
        return self


def play(*posts, **options):
    """The incidents and the alerts that these posts give under the default rules."""
    with timeline(trusted=["police"], **options) as morning:
        return morning.play(*posts).incidents, morning.alerts


def rules(alerts):
    return [alert.rule for alert in alerts]
