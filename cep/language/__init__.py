"""Parses SiddhiQL text into a syntax tree."""
