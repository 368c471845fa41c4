"""Regions: the named roads and places of a city, and the geocoder that finds a post's places among them.

A place's words are looked up (`lookup`, in the `index`), its candidates are weighed (`toponyms`), and `resolve` joins
them into spots (`spots`, on the `atlas`). `building` makes a region `file`, and loading never imports it.
"""

from .aliases import append_alias
from .region import Known, Region, load_region

__all__ = ["Known", "Region", "append_alias", "load_region"]
