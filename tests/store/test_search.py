import json
import random
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from roadpulse.model.annotated import LEVELS, Spot
from roadpulse.model.errors import RoadpulseError
from roadpulse.model.times import to_ms
from roadpulse.store import blocks, corrections, posts, trends, words
from roadpulse.store.search import Filter, Search
from roadpulse.store.sql import Count
from tests.events import PLACES, at, said
from tests.programs import eventually
from tests.web.sites import open_desk, tell

ZONE = ZoneInfo("Australia/Lord_Howe")  # Its clocks go back half an hour during these posts.
WORDS = ["jam", "slow", "bus", "rain", "school", "lorry"]
AUTHORS = [f"driver{number}" for number in range(12)]


def texts(search, words):
    return [json.loads(line)["text"] for line in search.lines(Filter(words=words))]


def local(line):
    return datetime.fromisoformat(line["created_at"]).astimezone(ZONE)


VALUES = {
    "place": lambda line: {spot["name"].removeprefix("Galle Road at ") for spot in line["locations"]},
    "level": lambda line: [line["level"]],
    "incident": lambda line: [line["incident"]],
    "author": lambda line: [line["author"]],
    "hour": lambda line: [local(line).hour],
    "weekday": lambda line: [local(line).weekday()],
}


def meets(line, wanted, but=()):
    chosen = {facet: getattr(wanted, f"{facet}s") for facet in VALUES if facet not in but}
    return (
        ("dismissed" if line.get("dismissed") else "report" if line["report"] else "other") in wanted.kinds
        and set(wanted.words.split()) <= set(line["text"].split())
        and (wanted.since or 0) <= to_ms(local(line)) < (wanted.until or 2**62)
        and all(set(some) & set(VALUES[facet](line)) for facet, some in chosen.items() if some)
    )


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Over two blocks of posts, out of order, with each kind of correction made after a search has read them."""
    dice = random.Random(1)
    cases = [
        said(
            dice.randrange(44_000, 52_000),
            dice.choice([*AUTHORS, None]),
            dice.choice([*LEVELS, None]),
            dice.sample(list(PLACES), dice.randrange(3)),
            incident=dice.choice(["accident", "flood", None, None]),
            text=f"{' '.join(dice.sample(WORDS, 3))} {number}",
            id=f"n{number}",
        )
        for number in range(2 * blocks.SIZE + 300)
    ]
    with open_desk(tmp_path_factory.mktemp("search")) as desk:
        search = Search(desk.store, ZONE)
        for part in cases[:100], cases[100:]:
            tell(desk, *part)
            search.find(Filter(words="jam"))
        report = next(cas for cas in cases if len(cas.annotations) > 2)
        desk.correct(corrections.move, report.post.id, Spot("Fort", 6.93, 79.84, 100, None))
        desk.correct(corrections.dismiss, "n2100")
        desk.correct(corrections.mute, "driver1")
        desk.forget(author="driver2")

        def all_kept():
            with desk.store.read() as db:
                return not blocks.unkept(db, posts.end(db))

        eventually(all_kept)
        with desk.store.read() as db:
            lines = [json.loads(line) for line in posts.by_key(db, range(len(cases) + 1))]
        yield [search, Search(desk.store, ZONE)], sorted(lines, key=lambda line: line["created_at"])


@pytest.mark.parametrize("seed", range(30))
def test_a_search_finds_and_counts_what_reading_every_post_does(stored, seed):
    (searches, lines), dice = stored, random.Random(seed)
    parts = {
        "words": " ".join(dice.sample(WORDS, dice.randint(1, 2))),
        "places": dice.sample([*(name for name in PLACES if name != "Galle Road at Wellawatte"), "Fort", "Nowhere"], 3),
        "levels": dice.sample(LEVELS, 2),
        "incidents": ["flood"],
        "authors": dice.sample(AUTHORS, 4),
        "hours": dice.sample(range(24), 12),
        "weekdays": dice.sample(range(7), 4),
        "kinds": ["other", "dismissed"],
        "since": to_ms(at(45_000)),
        "until": to_ms(at(51_000)),
    }
    wanted, search = Filter(**dict(dice.sample(list(parts.items()), seed % 5))), searches[seed % 2]
    expected = [line for line in lines if meets(line, wanted)]
    found = search.find(wanted, 500, facets=True)
    assert found.total == len(expected)
    for facet, counts in found.facets.items():
        values = (value for line in lines if meets(line, wanted, [facet]) for value in VALUES[facet](line))
        assert {c.value: c.count for c in counts if c.count} == Counter(v for v in values if v is not None), facet
    slots = Counter((local(x).weekday(), local(x).hour) for x in lines if meets(x, wanted, ["hour", "weekday"]))
    assert found.heat == [[slots[day, hour] for hour in range(24)] for day in range(7)]

    paged = list(found.lines)
    while found.next:
        paged += (found := search.find(wanted, 500, found.next)).lines
    assert list(map(json.loads, paged[::-1])) == list(map(json.loads, search.lines(wanted))) == expected


TEXTS = [
    "Jam AND rain, or not",
    'He said "heavy traffic" near Café-Nuga',
    "traffic is heavy\0today \\u0000 too",
    "බොරැල්ල ප්\u200dරදේශයේ වාහන තදබදය",
    "பொரளையில் போக்குவரத்து நெரிசல்",
    "⚠️Accident text:here",
    "รถติดมากที่แยกอโศก ขาเข้า",
]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with open_desk(tmp_path_factory.mktemp("words")) as desk:
        tell(desk, *(said(minute, "a", "heavy", text=text) for minute, text in enumerate(TEXTS)))
        yield Search(desk.store)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("AND", [0]),
        ("jam OR traffic", []),
        ("NOT", [0]),
        ("NEAR(", [1]),
        ("heavy traffic", [1, 2]),
        ('"heavy traffic"', [1]),
        ("“heavy traffic”", [1]),
        ('"heavy traffic', [1, 2]),
        ("cafe", [1]),
        ("traf*", []),
        ("*", []),
        ('"', []),
        ("\0", []),
        ("\ud800", []),
        ("jam *", [0]),
        ("^rain -jam", [0]),
        ("today\0", [2]),
        ("too", [2]),
        ("text:here", [5]),
        ("accident", [5]),
        ("'; DROP TABLE posts; --", []),
        ("තදබදය", [3]),
        ("ප්රදේශයේ", [3]),
        ("ප්\u200dරදේශයේ", [3]),
        ("බ", []),
        ("நெரிசல்", [4]),
        ("நெரிசல", []),
        ("รถติด", [6]),
        ("อโศก ขาเข้า", [6]),
        ("รถชน", []),
        ("ติดรถ", []),
        (" ", [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_what_a_user_types_is_only_words(written, query, found):
    assert texts(written, query) == [TEXTS[number] for number in found]


def test_a_kind_of_incident_is_found_by_the_name_that_the_page_gives_it(tmp_path):
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "a", incident="accident", text="Bus hit a van"), said(1, "b", "heavy", text="Jam"))
        assert texts(Search(desk.store), "crash bus") == ["Bus hit a van"]


def test_a_place_counts_under_all_its_names_and_with_its_own_level(tmp_path):
    mixed = [Spot("Wellawatte", 6.874, 79.861, 300, "clear", "Galle Road"), Spot("Kandy", 7.29, 80.63, 300, "heavy")]
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "a", "heavy", mixed), said(9, "b", "standstill", "Galle Road at Wellawatte"))
        search = Search(desk.store)
        assert search.find(Filter(), facets=True).facets["place"] == [Count("Wellawatte", 2), Count("Kandy", 1)]
        found = search.find(Filter(places=["Galle Road at Wellawatte"], levels=["heavy"]), facets=True)
        assert (found.total, found.facets["level"]) == (
            0,
            [Count("clear", 1), Count("standstill", 1), Count("heavy", 0)],
        )
        place = trends.place(search, "Wellawatte", to_ms(at(10)))
        assert (place.total, place.trend, len(place.incidents)) == (2, "worsening", 1)


def test_too_many_words_are_refused(written):
    with pytest.raises(RoadpulseError, match="at most"):
        texts(written, "-".join("a" * (words.MOST_WORDS + 1)))


def test_words_are_indexed_with_no_search_to_ask_for_it(tmp_path):
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "a", "heavy", text="Jam"))

        def indexed():
            with desk.store.read() as db:
                return words.matching(db, "jam").tolist()

        assert eventually(indexed) == [1]
