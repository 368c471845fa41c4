"""Runs the locator on text whose places are marked in square brackets."""

import math
import re

from roadpulse.annotators.locator import Locator
from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Direction, Location, Place, UnknownPlace
from roadpulse.pipeline.cas import Cas
from tests.annotators.region.towns import TOWN, region_of

TOWN_REGION = region_of(TOWN)
ROLES, LEVELS = ("at", "from", "to", "toward"), ("clear", "heavy")


def located(marked, region=TOWN_REGION, point=None, direction=None):
    """A CAS for text whose places are marked as [Name], [Name:role] or [Name:level], after the locator."""
    text, places = "", []
    for at, piece in enumerate(re.split(r"[\[\]]", marked)):
        name, _, note = piece.partition(":") if at % 2 else (piece, "", "")
        if at % 2:
            role, level = (note, None) if note in ROLES else ("at", note or None)
            places.append(Place(len(text), len(text) + len(name), role, level))
        text += name
    stated = [Direction(0, 0, direction)] if direction else []
    cas = Cas(Post(id="1", text=text, point=point), annotations=places + stated)
    Locator(region).process([cas])
    return cas


def names(marked, region=TOWN_REGION):
    return [location.name for location in located(marked, region).select(Location)]


def precise(marked, region):
    return [each.name for each in located(marked, region).select(Location) if each.precision_m < 1000]


def only(marked, region=TOWN_REGION):
    (location,) = located(marked, region).select(Location)
    return location


def unknown(marked, region=TOWN_REGION):
    cas = located(marked, region)
    return [cas.covered_text(each) for each in cas.select(UnknownPlace)]


def metres(location, lon, lat):
    return 111_195 * math.hypot(location.lat - lat, (location.lon - lon) * math.cos(math.radians(lat)))
