"""Turns reports into incidents.

Each location of a report is a *sighting*. The `Tracker` gives each sighting to a `Track`, which is an incident's
working state. A track follows from its sightings and its operators' actions alone, so `revision` can work it out again
after a correction.
"""
