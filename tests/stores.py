"""What a store holds, read while others may be writing it."""

import json
import sqlite3
from contextlib import closing


def stored(path):
    """Its posts and its alerts, each in the order in which they came."""
    queries = "SELECT line FROM lines ORDER BY key", "SELECT alert FROM alerts ORDER BY rowid"
    return tuple([json.loads(text) for text in _column(path, query)] for query in queries)


def incidents(path):
    """Its incidents, each with its sightings."""
    rows = """SELECT json_array(id, type, status, place, level, people, started, updated, ended, cause,
        (SELECT json_group_array(json_array(post, claim, counted, sightings.cause))
        FROM sightings WHERE incident = incidents.id)) FROM incidents ORDER BY id"""
    return _column(path, rows)


def received(path):
    """How many deliveries its inbox has ever had."""
    return sum(_column(path, "SELECT seq FROM sqlite_sequence WHERE name = 'inbox'"))


def count(path):
    return sum(_column(path, "SELECT count(*) FROM posts"))


def _column(path, query):
    if not path.exists():
        return []
    with closing(sqlite3.connect(path, timeout=30)) as db:
        return [value for (value,) in db.execute(query)] if db.execute("SELECT 1 FROM sqlite_master").fetchone() else []
