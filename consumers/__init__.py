"""CASes out: to a complex event processor, a file or a search engine."""
