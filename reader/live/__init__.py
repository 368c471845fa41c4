"""Posts as they are written: X and Bluesky. Start at `follow`."""
