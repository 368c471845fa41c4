"""Regions: the named roads and places of a city. Building one lives in `build`, which loading never imports."""

from .aliases import append_alias
from .region import Known, Region, load_region

__all__ = ["Known", "Region", "append_alias", "load_region"]
