"""CASes out: to a complex event processor, a file or a search engine."""

ENGINES = ("opensearch", "elasticsearch")
"""The schemes of a search engine's URL."""
