"""Posts as they are written. `follow` runs the sources, and `source` says what one is."""
