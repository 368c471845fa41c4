"""The multilingual model, and the choice of which model reads each post."""

from typing import Literal

Effort = Literal["auto", "fast", "best"]
"""Which models read a post: the one that suits it, the linear ones alone, or both."""
