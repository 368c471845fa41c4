"""From a syntax tree to one Python module, specialised for the app. `program.py` is the way in."""
