"""Regions: the named roads and places of a city.

The `gazetteer` looks a place's words up in the `index`, and the `atlas` says where each feature is. `geocoding` joins
a post's places into spots. `building` makes a region `file`. Loading a region imports neither of those two.
"""

from .aliases import TaughtName, append_alias
from .region import Known, Region, load_region

__all__ = ["Known", "Region", "TaughtName", "append_alias", "load_region"]
