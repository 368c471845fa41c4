"""Cuts what a receiver hands over into rows of the inbox."""

from collections.abc import Iterator, Sequence

from ..model.errors import RoadpulseError
from ..pipeline.report_stream import REPORT
from ..store.inbox import Delivery, Stretch
from ..transport.stream import Event, Stream

_UNSTAMPED = Stretch("", 0, 0)
_MAX_SEQ = 2**62


def deliveries(stream: Stream, events: Sequence[Event], received: int) -> Iterator[Delivery]:
    if stream is not REPORT:
        # By name, since the rules may define the stream another way by the time that these are taken.
        names = [attribute.name for attribute in stream.attributes]
        named = [(time, dict(zip(names, values, strict=True))) for time, *values in events]
        yield Delivery(_UNSTAMPED, received, stream.name, named)
        return
    start = 0
    for end, event in enumerate(events, 1):
        run, seq = event[1:3]
        if end < len(events) and events[end][1] == run and (not run or 0 <= events[end][2] - seq <= 1):
            continue
        stretch = Stretch(run, events[start][2], seq) if run else _UNSTAMPED
        if stretch.first < 0 or stretch.last > _MAX_SEQ:
            raise RoadpulseError(f"meta_seq counts from 0 to {_MAX_SEQ}.")
        yield Delivery(stretch, received, stream.name, events[start:end])
        start = end
