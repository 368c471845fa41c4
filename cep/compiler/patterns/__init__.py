"""Patterns and sequences. `query.py` runs matches through the stages of `stages.py`, which keep them in `steps.py`."""
