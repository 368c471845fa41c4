"""Stream definitions, and the wire formats that carry their events."""
