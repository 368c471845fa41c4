"""Compiles a syntax tree to one Python module, specialised for the app. Start at `program.py`."""
