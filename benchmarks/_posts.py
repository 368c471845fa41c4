"""Invented posts about the whole of Colombo, and the recordings and stores that the benchmarks make of them."""

import random
import re
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate

import msgspec
from _matrix import SCRATCH, command

from roadpulse.model.posts import Post
from roadpulse.model.times import to_ms
from roadpulse.reader.formats.tweets import ID_EPOCH

ROADPULSE = sys.executable, "-m", "roadpulse.cli"
START, APART = datetime(2024, 3, 4, tzinfo=UTC), timedelta(seconds=15)
SENTENCES = [
    "Heavy traffic at {place} towards {other}, been here {number} mins already @{user}",
    "RT @{user}: Accident near {place}, a bus & a van. Slow moving up to {other} #traffic {link}",
    "no traffic from {place} to {other} this morning, reached office in {number} minutes :)",
    "Huge jam at {typo} due to a protest. Avoid the area if you can! #lka",
    "{place} was a pain but {other} is clear now @{user}",
    "Stuck in traffic (@ {place} in Colombo, Western Province) {link}",
    'Bumper to bumper near {place} 😩 the bus driver says "{number} more minutes"',
    "Road flooded at {place}, traffic is crawling. කොළඹ {link}",
    "@{user} does anyone know how the traffic is near {place} today? Leaving at {number} past",
    "Good morning all! Here is our story of the week, with {number} photos by @{user} {link}",
]


def invented(count):
    """Nearly all differ. Places and authors follow Zipf's law, so that busy junctions raise alerts."""
    from roadpulse.annotators.region import load_region

    chance, names = random.Random(2027), list(load_region("colombo").atlas.names)
    chance.shuffle(names)
    weights = list(accumulate(1 / rank for rank in range(1, len(names) + 1)))
    for number in range(count):
        place, other = chance.choices(names, cum_weights=weights, k=2)
        slip, time = chance.randrange(1, len(place)), START + number * APART
        text = chance.choice(SENTENCES).format(
            user=f"user{chance.getrandbits(24):x}",
            link=f"https://example.org/{chance.getrandbits(40):x}",
            number=chance.randint(5, 59),
            place=place,
            other=other,
            typo=place[:slip] + place[slip + 1 :],
        )
        key = (to_ms(time) - ID_EPOCH << 22) + number
        yield Post(id=str(key), created_at=time, author=f"driver{int(100_000 ** chance.random())}", text=text)


def recording(size):
    """As `--record` writes one."""
    if not (path := SCRATCH / f"{size}.jsonl").exists():
        with path.open("wb") as file:
            file.writelines(msgspec.json.encode(post) + b"\n" for post in invented(size))
    return path


def posts(size):
    with recording(size).open("rb") as file:
        yield from map(msgspec.json.Decoder(Post).decode, file)


def replay(size, *options):
    """The result is how many reports and alerts it gave."""
    run = command(*ROADPULSE, "replay", recording(size), "--no-serve", *options)
    assert re.search(f"Read {size:,}, .* failed 0", run.result), run.result
    found = re.search(r"so far: reports ([\d,]+), alerts ([\d,]+)", run.result)
    return run._replace(result=tuple(int(each.replace(",", "")) for each in found.groups()))


def store_path(size):
    return SCRATCH / f"{size}.db"


def store(size):
    """commands.py leaves one behind."""
    if not store_path(size).exists():
        replay(size, "--store", store_path(size))
    return store_path(size)


@cache
def stored(size):
    """How many reports and alerts its store has."""
    with closing(sqlite3.connect(store(size))) as db:
        query = "SELECT (SELECT count(*) FROM posts WHERE kind = 'report'), (SELECT count(*) FROM alerts)"
        return db.execute(query).fetchone()


def stored_incidents(size):
    with closing(sqlite3.connect(store(size))) as db:
        return db.execute("SELECT count(*) FROM incidents").fetchone()[0]
