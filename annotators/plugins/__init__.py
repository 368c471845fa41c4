"""Wrappers that make annotators of other people's code: functions, classes, spaCy pipelines and programs."""
