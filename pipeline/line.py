"""A CAS as a line of `annotate`."""

from ..transport.line import Cue, Mention, Spot
from ..transport.line import Line as Line
from ..transport.report import LEVEL_NUMBERS
from .annotations import Congestion, Direction, Incident, Lanes, Location, Place, UnknownPlace, Verdict
from .cas import Cas


def to_line(cas: Cas) -> Line:
    post = cas.post
    line = Line(
        id=post.id,
        created_at=post.created_at,
        author=post.author,
        text=post.text,
        original_id=post.original_id,
        annotations=cas.results,
        fields=cas.fields,
        error=cas.failure,
    )
    for found in () if cas.failure else cas.annotations:
        match found:
            case Verdict():
                line.report, line.confidence, line.planned = found.report, found.confidence, found.planned
            case Place():
                line.places.append(Mention(cas.covered_text(found), found.start, found.end, found.role))
            case Location():
                where = found.name, found.lat, found.lon, found.precision_m
                line.locations.append(Spot(*where, found.level, found.road, found.shape))
            case Congestion():
                if LEVEL_NUMBERS[found.level] > LEVEL_NUMBERS[line.level]:
                    line.level = found.level
                line.cues.append(Cue(found.start, found.end, "level", found.level))
            case Incident():
                line.incident = line.incident or found.kind
                line.cues.append(Cue(found.start, found.end, "incident", found.kind))
            case Direction():
                line.direction = line.direction or found.heading
            case Lanes():
                line.lanes = line.lanes or found.lanes
            case UnknownPlace():
                line.unknown_places.append(cas.covered_text(found))
            case _:
                pass
    return line
