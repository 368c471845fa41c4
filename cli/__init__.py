"""The commands: the one place that wires parts together."""
