"""The classes and functions that compiled apps call, and keep their state in."""
