"""The rules: a SiddhiQL app that decides what is announced. `engine.py` runs one. `traffic.siddhi` is ours."""

from .engine import Rules
from .expansion import DEFAULT_RULES

__all__ = ["DEFAULT_RULES", "Rules"]
