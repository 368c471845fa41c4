import random
import sqlite3
import time
from contextlib import closing

import pytest

from roadpulse.desk.rules import DEFAULT_RULES, Rules
from roadpulse.model.errors import RulesError, UnavailableError
from roadpulse.model.times import to_ms
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.report_stream import to_reports
from roadpulse.store.search import Filter, Search
from tests.events import MORNING, PLACES, at, said, silence, stamped
from tests.programs import eventually

ECHO = "define stream Report (post_id string); from Report select post_id as message insert into EchoAlert;"


def busy_morning(seed, count=300):
    dice = random.Random(seed)
    levels = ["clear", "moderate", "heavy", "heavy", "standstill", None]
    return [
        said(
            number * 2,
            f"driver{dice.randrange(9)}",
            dice.choice(levels),
            dice.sample(list(PLACES), dice.randrange(3)),
            incident=dice.choice(["accident", *[None] * 8]),
        )
        for number in range(count)
    ]


def echoed(heard):
    return [alert.message for alert in heard.alerts]


@pytest.mark.parametrize("seed", range(4))
def test_disorder_repeats_and_restarts_change_no_alert(desk_on, tmp_path, seed):
    messages, dice = stamped(busy_morning(seed)), random.Random(seed)
    with desk_on("calm.db") as calm:
        calm.send(*messages)
    assert {alert.rule for alert in calm.alerts} >= {"jam", "worsening", "cleared", "incident", "cause"}

    jumbled = sorted([*messages, *dice.sample(messages, 60)], key=lambda m: m[0].meta_seq + dice.uniform(0, 25))
    alerts = []
    for start in range(0, len(jumbled), 45):
        with desk_on() as heard:
            for offset in range(start, start + 45, 9):
                heard.send(*jumbled[offset : offset + 9])
        alerts += heard.alerts
        if dice.random() < 0.5:
            with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
                db.execute("DELETE FROM checkpoints")
    assert alerts == calm.alerts
    assert heard.conditions == calm.conditions


def test_the_same_recording_in_a_new_run_doubles_nothing(desk_on):
    posts = busy_morning(1, 100)
    with desk_on() as heard:
        heard.send(*stamped(posts[:60], "killed")).send(*stamped(posts, "again"))
    with desk_on("calm.db") as calm:
        calm.send(*stamped(posts))
    assert (heard.alerts, heard.posts) == (calm.alerts, calm.posts)
    assert heard.desk.progress.late == 0


@pytest.mark.parametrize(
    ("second", "is_repeat"),
    [
        ({"minute": 0, "author": "a", "id": "1", "text": "Jam"}, True),
        ({"minute": 90, "author": "a", "text": "Jam", "original_id": "1"}, True),
        ({"minute": 5, "author": "a", "text": "Jam, edited", "original_id": "1"}, True),
        ({"minute": 30, "author": "b", "text": "RT @A: Jam"}, True),
        ({"minute": 5, "author": "c", "text": "RT @b: MT @a  jam"}, True),
        ({"minute": 0, "author": "a", "id": "1", "text": "Row 1 of another file, in the same minute"}, False),
        ({"minute": 5, "author": "b", "text": "Another", "original_id": "1"}, False),
        ({"minute": 31, "author": "a", "text": "Jam"}, False),
        ({"minute": 5, "author": "b", "text": "Jam"}, False),
        ({"minute": 5, "author": "a", "id": "1", "text": "Row 1 of another file"}, False),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_repeats_retweets_and_edits_are_one_report(desk_on, second, is_repeat, together):
    messages = stamped([said(0, "a", "heavy", id="1", text="Jam"), said(level="heavy", **second)])
    with desk_on() as heard:
        heard.send(*messages) if together else heard.send(messages[0]).send(messages[1])
    assert len(heard.posts) == 2 - is_repeat


@pytest.mark.parametrize("minutes", [(0, 5, 10), (0, 0, 10), (0, 0, 0)])
def test_the_same_words_are_news_after_word_to_the_contrary_but_only_once(desk_on, minutes):
    posts = zip((*minutes, 11), ("heavy", "clear", "heavy", "heavy"), "1234", strict=True)
    with desk_on() as heard:
        heard.play(*(said(minute, "agency", level, "Borella", id=id, text=level) for minute, level, id in posts))
    assert [post.id for post in heard.posts] == ["1", "2", "3"]


@pytest.mark.parametrize(("source", "posts"), [("x", 1), ("mastodon", 2)])
def test_ids_belong_to_their_source(desk_on, source, posts):
    first, second = said(0, "a", "heavy", id="42", source="x"), said(1, "a", "heavy", original_id="42", source=source)
    with desk_on() as heard:
        assert len(heard.play(first).play(second).posts) == posts


def test_a_retweet_that_comes_first_is_credited_to_its_author_and_stands_for_the_original(desk_on):
    posts = [said(0, "b", "heavy", text="RT @a: Jam…", original_id="1"), said(1, "a", "heavy", id="1", text="Jam here")]
    with desk_on() as heard:
        heard.send(*stamped(posts))
    assert [post.author for post in heard.posts] == ["a"]


def test_a_post_that_failed_counts_when_it_comes_again(desk_on):
    good = said(0, "a", "heavy", id="1")
    with desk_on(rules=ECHO) as heard:
        heard.send(*stamped([Cas(good.post, failure="parser: crashed")] * 2)).send(to_reports(good))
    assert (echoed(heard), heard.desk.progress.failed) == (["1"], 1)


def test_a_post_behind_the_clock_counts_but_replaces_no_newer_condition(desk_on):
    posts = [said(20, "b", "clear", "Borella"), said(10, "b", "heavy", ["Borella", "Kandy"])]
    with desk_on(live=True) as heard:
        heard.send(*stamped(posts))
    assert {place: now.level for place, now in heard.conditions.items()} == {"Borella": "clear", "Kandy": "heavy"}
    assert heard.conditions["Kandy"].time == to_ms(at(10))


def test_a_post_that_is_no_longer_current_is_stored_and_counted(desk_on):
    with desk_on(live=True) as heard:
        heard.send(*stamped([silence(135), said(44, "a", "heavy", "Borella")]))
    assert (len(heard.posts), heard.desk.progress.late, heard.conditions) == (1, 1, {})


@pytest.mark.parametrize("has_stamp", [True, False])
def test_live_a_post_from_2099_does_not_empty_the_windows(desk_on, has_stamp):
    now = (time.time() - MORNING.timestamp()) / 60
    posts = [said(now, "a", "heavy", "Borella"), said(40_000_000, "x"), said(now, "b", "heavy", "Borella")]
    with desk_on(live=True) as heard:
        heard.send(*(stamped(posts, sent=to_ms(at(now))) if has_stamp else map(to_reports, posts)))
    assert [alert.rule for alert in heard.alerts] == ["jam"]


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_a_replayed_post_from_2099_does_not_silence_later_live_runs(desk_on, tmp_path, has_checkpoints):
    now = (time.time() - MORNING.timestamp()) / 60
    with desk_on() as heard:
        heard.send(*stamped([said(now - 5, "a", "heavy", "Borella"), said(40_000_000, "x", "clear", "Borella")]))
    with desk_on(live=True) as heard:
        heard.send(to_reports(said(now, "b", "heavy", "Borella")))
    assert echoed(heard) == ["Heavy traffic at Borella, reported by 2 people."]

    if not has_checkpoints:
        with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
            db.execute("DELETE FROM checkpoints")
    with desk_on(live=True) as heard:
        heard.send(to_reports(said(now, "b", "clear", "Borella")))
        assert Search(heard.desk.store).find(Filter()).total == 4
    assert echoed(heard) == ["The jam at Borella has cleared."]


@pytest.mark.parametrize("source", ["staff", "form"])
def test_what_was_entered_while_the_clock_was_fast_stands_once_it_is_put_right(desk_on, source):
    now = (time.time() - MORNING.timestamp()) / 60
    with desk_on(anonymous_confirms=True) as heard:
        heard.send(*stamped([said(now + 20, "a", place="Borella", incident="accident", source=source)]))
    with desk_on(live=True, anonymous_confirms=True) as heard:
        (incident,), (alert,) = heard.incidents, heard.desk.now().alerts
        assert not alert.withdrawn
        assert max(to_ms(alert.time), to_ms(incident.started), heard.desk.progress.clock) <= time.time() * 1000


def test_live_a_gap_is_skipped_and_what_comes_later_is_still_stored(desk_on):
    first, second, third = stamped([said(minute, "a", "heavy", id=str(minute)) for minute in range(3)])
    with desk_on(rules=ECHO, live=True, gap_seconds=0.1) as heard:
        heard.send(first, third)
        eventually(lambda: len(heard.alerts) == 2)
        heard.send(second)
    assert (echoed(heard), heard.desk.progress.missed) == (["0", "2", "1"], 1)


def test_a_replay_waits_for_every_message(desk_on):
    with desk_on(rules=ECHO, gap_seconds=0) as heard:
        heard.send(stamped([silence(0), said(1, "a", "heavy")])[1])
        assert (heard.alerts, heard.desk.waiting) == ([], 1)


def test_with_no_publisher_windows_still_close(desk_on):
    rules = """define stream Loop (cars int);
        from Loop#window.timeBatch(500) select convert(sum(cars), 'string') as message insert into CountAlert;"""
    with desk_on(rules=rules, live=True) as heard:
        heard.desk.accept("Loop", [(1_000, 3), (1_100, 4)])
        assert eventually(lambda: echoed(heard)) == ["7"]


def test_another_programs_reports_need_no_details(desk_on):
    messages = stamped([said(0, "a", "heavy", ["Borella", "Kandy"]), said(1, "b", "heavy", "Borella")], run="")
    with desk_on() as heard:
        heard.send(*([event._replace(details="") for event in events] for events in messages))
    assert echoed(heard) == ["Heavy traffic at Borella, reported by 2 people."]
    assert [len(post.locations) for post in heard.posts] == [2, 1]


def test_rules_can_use_an_annotators_fields(desk_on):
    rules = "define stream Report (language string); from Report select language as message insert into Alert;"
    posts = [said(0, "a", "heavy"), said(1, "b", "heavy")]
    posts[0].fields["language"], posts[1].fields["language"] = "si", 7
    with desk_on(rules=rules) as heard:
        assert echoed(heard.send(*stamped(posts))) == ["si", ""]


def test_details_that_are_too_deep_or_too_large_stop_neither_the_desk_nor_a_search(desk_on):
    values = [str(10**30), *("[" * depth + "]" * depth for depth in (150, *range(900, 1010)))]
    messages = [
        [event._replace(details=event.details.replace('"fields":{}', f'"fields":{{"odd":{value}}}'))]
        for minute, value in enumerate(values)
        for event in to_reports(said(minute, "a", "heavy"))
    ]
    with desk_on(rules=ECHO) as heard:
        assert len(heard.send(*messages).alerts) == Search(heard.desk.store).find(Filter()).total == len(values)
        assert Search(heard.desk.store).find(Filter(words="report")).total > 2
    assert [list(post.fields) for post in heard.posts[:3]] == [["odd"], ["odd"], []]


def test_a_locked_store_acknowledges_nothing_and_says_so(desk_on, tmp_path):
    message = stamped([said(0, "a", "heavy", id="1")])[0]
    with desk_on(rules=ECHO) as heard, closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError, match="locked"):
            heard.send(message)
        assert "locked" in str(heard.desk.store.health)
        other.rollback()
        assert echoed(heard.send(message)) == ["1"]
        assert heard.desk.store.health.ok


def test_a_full_disk_loses_nothing_that_was_acknowledged(desk_on):
    messages = stamped(busy_morning(2))
    wordy = f"{DEFAULT_RULES} from Report select post_id as key, '{'words ' * 400}' as message insert into LongAlert;"
    with desk_on("calm.db", wordy) as calm:
        calm.send(*messages)
    with desk_on(rules=wordy) as heard:
        store = heard.desk.store
        with store.write() as db:
            (pages,) = db.execute("PRAGMA page_count").fetchone()
            db.execute(f"PRAGMA max_page_count = {pages + 30}")  # Room in the inbox, but not for all that comes of it.
        heard.desk.accept("Report", [event for events in messages[:200] for event in events])
        eventually(lambda: "full" in str(store.health))
        with store.write() as db:
            db.execute("PRAGMA max_page_count = 100000")
        heard.send(*messages[200:])
    assert heard.alerts == calm.alerts


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("define stream Report (level int); from Report insert into Out;", "ends in Alert"),
        ("define stream Report (level int); from Report insert into MyAlert;", "MyAlert needs the attribute message"),
        ("define stream Report (level string); from Report select 'a' as message insert into Alert;", "must be int"),
    ],
)
def test_rules_that_do_not_fit_the_desk_are_refused(rules, message):
    with pytest.raises(RulesError, match=message):
        Rules(rules)
