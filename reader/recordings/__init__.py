"""Recorded posts, from the files that people have."""

from .recordings import Recordings

__all__ = ["Recordings"]
