"""The rules: a SiddhiQL app that decides what is announced. `engine.py` runs one. `traffic.siddhi` is ours."""

from .engine import DEFAULT_RULES, Rules

__all__ = ["DEFAULT_RULES", "Rules"]
