"""CASes out: to a complex event processor, a file, a search engine or MongoDB."""
