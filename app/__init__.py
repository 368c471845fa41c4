"""Settings, and the one place that wires parts together. The commands and the Python interface are built on it."""
