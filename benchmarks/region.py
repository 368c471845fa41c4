"""A region of 500,000 names against the built-in one: loading, looking names up, and the whole chain."""

import gc
import random
import tempfile
import time
from pathlib import Path

from _matrix import LARGEST

from roadpulse.annotators.locator import Locator
from roadpulse.annotators.region import file, load_region
from roadpulse.annotators.region.building import build
from roadpulse.annotators.region.building.features import Feature
from roadpulse.annotators.traffic import traffic
from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Location
from roadpulse.pipeline.cas import Cas

POSTS = 3_000
SYLLABLES = [first + second for first in "bdghjklmnprstvw" for second in ("a", "e", "i", "o", "u", "an", "el", "ur")]
COMMON = ["Station", "Church", "Park", "New", "Old", "High", "Market", "Lake", "North", "The", "Good", "Morning"]
SENTENCES = [
    "Heavy traffic at {place} this morning, avoid if you can",
    "{road} is at a standstill near {place} #traffic",
    "Accident on {road} towards {place}, one lane blocked",
    "slow moving from {place} to {other} right now",
    "No traffic on {road} today",
    "Huge jam at {typo} junction",
    "Anyone know how {road} is today?",
    "Good morning all, drive safely and have a great day",
]


def invented(count, chance):
    """Roads, landmarks and suburbs over 200 km by 200 km. One in twenty has a name that hundreds share."""

    def word():
        return "".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))).title()

    for _ in range(count):
        lon, lat, draw = chance.uniform(36, 37.8), chance.uniform(-2, -0.2), chance.random()
        name = chance.choices([word(), f"{word()} {word()}", f"{chance.choice(COMMON)} {word()}"], [6, 2, 2])[0]
        name = chance.choice(COMMON) if chance.random() < 0.05 else name
        if draw < 0.45:
            rank = chance.choices([2, 3, 5], [1, 2, 47])[0]
            reach = 0.003 if rank == 5 else 0.03
            end = lon + chance.uniform(-reach, reach), lat + chance.uniform(-reach, reach)
            yield Feature(f"{name} {chance.choice(['Road', 'Street', 'Lane'])}", "road", [[(lon, lat), end]], rank=rank)
        elif draw < 0.95:
            yield Feature(f"{name} {chance.choice(['School', 'Hotel', 'Stores'])}", "landmark", [[(lon, lat)]])
        else:
            yield Feature(word(), "suburb", [[(lon, lat)]])


def posts_about(region, chance):
    """Distinct posts about suburbs, and about roads that pass them."""
    atlas = region.atlas
    suburbs = [at for at, kind in enumerate(atlas.kinds) if file.KINDS[kind] == "suburb" and atlas.roads_by[at]]
    for number in range(POSTS):
        suburb = chance.choice(suburbs)
        place, other = atlas.names[suburb], atlas.names[chance.choice(suburbs)]
        road = atlas.names[atlas.roads_by[suburb][0]].partition(" (")[0]
        text = chance.choice(SENTENCES).format(place=place, other=other, road=road, typo=place[:3] + place[2:])
        yield Post(id=str(number), text=f"{text} {number}")


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def measure(name):
    load = min(seconds(load_region, name) for _ in range(2))
    region = load_region(name)
    chain = traffic(region, doc=False)
    gc.freeze()
    whole, locator = [], []
    for seed in range(3):
        batch = [Cas(post) for post in posts_about(region, random.Random(seed))]
        times = {type(annotator): seconds(annotator.process, batch) for annotator in chain}
        whole.append(sum(times.values()))
        locator.append(times[Locator])
    tokens = [cas.text.lower().split() for cas in batch]
    matches = seconds(lambda: [region.matches(words) for words in tokens])
    located = sum(bool(cas.first(Location)) for cas in batch)
    return load * 1e3, *(each / POSTS * 1e6 for each in (matches, min(locator), min(whole))), located


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.region")
        gc.disable()
        features = list(invented(count, random.Random(1)))
        took = seconds(lambda: file.write(build(features, "large"), path))
        features.clear()
        gc.enable()
        print(f"Built {count:,} names in {took:.0f} s: {path.stat().st_size / 1e6:.0f} MB\n")
        small, large = measure("colombo"), measure(str(path))
    rows = "load, ms", "matches, µs a post", "locator, µs a post", "whole chain, µs a post", "posts located"
    print(f"{'':24}{'colombo':>10}{count:>10,}{'ratio':>8}")
    for row, one, other in zip(rows, small, large, strict=True):
        print(f"{row:24}{one:10.1f}{other:10.1f}{other / one:8.2f}")


if __name__ == "__main__":
    main(min(LARGEST, 500_000))
