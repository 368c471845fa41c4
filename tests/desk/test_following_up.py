"""What was announced is followed up, and taken back if it was wrong, whatever is changed meanwhile."""

import random
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from roadpulse import replay
from roadpulse.desk.incidents import actions
from roadpulse.desk.notifications.notifier import Notifier, Target
from roadpulse.desk.rules import DEFAULT_RULES
from roadpulse.model.annotated import Spot
from roadpulse.model.errors import NotFoundError, RoadpulseError
from roadpulse.model.incidents import ACTIVE
from roadpulse.model.posts import Point
from roadpulse.model.times import to_ms
from roadpulse.pipeline.cas import Cas
from roadpulse.store import alerts, corrections, erasure
from roadpulse.store import words as word_index
from roadpulse.store.search import Filter, Search
from roadpulse.testing import PLACES, at, said, silence, timeline
from tests.events import rules, stamped
from tests.programs import eventually

THREE_PEOPLE = DEFAULT_RULES.replace("people >= 2", "people >= 3")
RULES_0_1 = Path(__file__).with_name("rules-0.1.siddhi").read_text()
KANDY = Spot("Kandy", *PLACES["Kandy"][:2], 300, None)


@pytest.fixture
def morning():
    with timeline(trusted=["police"]) as opened:
        yield opened


def stored(morning):
    with morning.desk.store.read() as db:
        return alerts.latest(db, 10_000)


def standing(morning):
    return [alert.message for alert in stored(morning) if not alert.withdrawn]


def statuses(morning):
    return [each.status for each in morning.incidents]


def jam(minute, place="Borella", *people):
    return [said(minute + n, who, "heavy", place, id=f"{who}{minute}") for n, who in enumerate(people or "ab")]


def crash(minute=0, author="a", place="Borella", **more):
    return said(minute, author, None, place, incident="accident", **{"id": "1"} | more)


def test_a_change_of_rules_neither_repeats_an_alert_nor_swallows_one(morning):
    morning.play(*jam(0)).desk.apply_rules(THREE_PEOPLE)
    morning.play(*jam(5, "Borella", "c"), said(9, "a", "clear", "Borella"), *jam(10, "Kandy"))
    assert rules(morning.alerts) == ["jam", "cleared"]
    morning.desk.apply_rules(DEFAULT_RULES)
    morning.play(said(20, "a", "clear", "Kandy"))
    assert [(alert.rule, alert.place) for alert in morning.alerts[2:]] == [("jam", "Kandy"), ("cleared", "Kandy")]


def test_a_new_rules_file_or_trusted_account_is_followed_at_the_next_start(desk_on):
    with desk_on(rules=THREE_PEOPLE) as heard:
        heard.play(*jam(0), *jam(2, "Kandy", "police"))
    for options, places in ({}, ["Borella"]), ({"trusted": ["police"]}, ["Borella", "Kandy"]):
        with desk_on(**options) as heard:
            assert [alert.place for alert in stored(heard.play())] == places


def test_the_default_rules_of_0_1_still_run_and_their_alerts_are_not_repeated(desk_on):
    with desk_on(rules=RULES_0_1) as heard:
        heard.play(*jam(0), crash(3, place="Kandy"))
        assert (rules(heard.alerts), {*heard.conditions}) == (["jam", "incident"], {"Borella", "Kandy"})
    with desk_on() as heard:
        assert rules(stored(heard.play(said(9, "a", "clear", "Borella")))) == ["jam", "incident", "cleared"]


def test_muting_a_false_clear_brings_the_jam_back(morning):
    morning.play(*jam(0, "Borella", "a", "joker", "b"), said(5, "joker", "clear", "Borella"))
    morning.desk.correct(corrections.mute, "joker")
    assert (statuses(morning), [a.withdrawn for a in stored(morning)]) == (["confirmed"], [False, True])
    morning.play(said(9, "a", "clear", "Borella"))
    assert rules(morning.alerts) == ["jam", "cleared", "cleared"]


def test_muting_a_false_clear_joins_the_reports_that_it_kept_apart(morning):
    morning.play(*jam(0, "Borella", "a"), said(1, "police", "clear", "Borella"), *jam(2, "Borella", "b"))
    morning.desk.correct(corrections.mute, "police")
    assert (statuses(morning), rules(morning.alerts)) == (["confirmed", "merged"], ["jam"])


def test_muting_several_false_clears_joins_the_parts_up_to_a_true_one(morning):
    for minute, who in (0, "police"), (10, "police"), (20, "a"):
        morning.play(*jam(minute), said(minute + 5, who, "clear", "Borella"))
    morning.play(*jam(30)).desk.correct(corrections.mute, "police")
    assert statuses(morning) == ["cleared", "merged", "merged", "confirmed"]


def test_a_restored_report_joins_what_was_reported_meanwhile(morning):
    morning.play(crash()).desk.correct(corrections.dismiss, "1")
    morning.play(crash(2, "b", id="2")).desk.correct(corrections.dismiss, "1", False)
    assert (statuses(morning), len(standing(morning))) == (["confirmed", "merged"], 1)


def test_dismissing_an_alerts_only_post_withdraws_it_and_tells_those_who_were_notified(morning):
    sent = []
    with closing(Notifier(morning.desk, {"radio": Target(sent.append, ["incident"])})) as notifier:
        eventually(morning.play(crash()) and notifier.caught_up)
        morning.desk.correct(corrections.dismiss, "1")
        assert (statuses(morning), standing(morning), morning.conditions) == (["withdrawn"], [], {})
        morning.desk.correct(corrections.dismiss, "1", False)
        assert (statuses(morning), len(standing(morning)), len(morning.alerts)) == (["unconfirmed"], 1, 1)
        morning.desk.correct(corrections.move, "1", KANDY)
        eventually(notifier.caught_up)
        morning.desk.forget(post_id="1")
        eventually(notifier.caught_up)
    assert [(alert.message, alert.withdrawn) for alert in sent] == [
        ("A crash reported at Borella.", False),
        ("Withdrawn: A crash reported at Borella.", True),
        ("Correction: A crash reported at Borella.", False),
        ("Correction: A crash reported at Kandy.", False),
        ("Withdrawn: A crash reported at Kandy.", True),
    ]
    assert (morning.incidents, stored(morning)) == ([], [])


def test_muting_a_busy_account_reaches_its_old_incidents_too(morning):
    morning.play(*(crash(200 * n, id=str(n)) for n in range(450))).desk.correct(corrections.mute, "a")
    assert (set(statuses(morning.play())), standing(morning)) == ({"withdrawn"}, [])
    morning.desk.forget(author="a")
    assert morning.incidents == []


def test_the_same_words_with_another_shared_location_are_another_report(morning):
    here, there = ({"source": "staff", "text": "Accident here", "point": Point(lat, 80)} for lat in (7, 8))
    assert len(morning.play(crash(**here), crash(1, place="Kandy", id="2", **there)).incidents) == 2


def test_an_alert_of_no_incident_is_withdrawn_with_its_posts():
    echo = (
        "define stream Report (post_id string); from Report select 'm' as message, post_id as posts insert into Alert;"
    )
    with timeline(echo) as morning:
        morning.play(crash()).desk.correct(corrections.dismiss, "1")
        assert [alert.withdrawn for alert in stored(morning)] == [True]


def test_a_moved_report_moves_its_incident_or_leaves_it(morning):
    [before] = morning.play(crash()).incidents
    morning.desk.correct(corrections.move, "1", KANDY)
    assert [(each.id, each.place) for each in morning.incidents] == [(before.id, "Kandy")]
    morning.play(crash(1, "b", "Kandy", id="2")).desk.correct(corrections.move, "1", None)
    assert {each.place: each.posts for each in morning.incidents} == {"Borella": ["1"], "Kandy": ["2"]}
    assert sorted(standing(morning)) == ["A crash reported at Borella.", "A crash reported at Kandy."]


@pytest.mark.parametrize("together", [True, False])
def test_an_edit_replaces_its_post(morning, together):
    first, edit = (
        crash(text="Crash at Borella"),
        crash(5, place="Kandy", id="2", original_id="1", text="Crash in Kandy"),
    )
    morning.play(first, edit) if together else morning.play(first).play(edit)
    morning.play(first, edit)  # As after a restart.
    assert [(each.place, each.posts) for each in morning.incidents] == [("Kandy", ["2"])]
    assert [(alert.message, alert.posts) for alert in stored(morning)] == [("A crash reported at Kandy.", ["2"])]
    assert [Search(morning.desk.store).find(Filter(words=word)).total for word in ("Borella", "Kandy")] == [0, 1]


@pytest.mark.parametrize("deletion", [{"deletes": "post", "original_id": "1"}, {"deletes": "account"}])
@pytest.mark.parametrize("together", [True, False])
def test_what_its_source_deletes_is_forgotten(morning, deletion, together):
    posts = [
        crash(source="x"),
        crash(1, "b", "Kandy", id="2", source="x"),
        said(2, "a", source="x", text="", **deletion),
    ]
    for some in [posts] if together else zip(posts):
        morning.play(*some)
    morning.play(posts[0], crash(3, "a", "Dehiwala", id="3", source="x"))
    assert (
        [each.place for each in morning.incidents]
        == [alert.place for alert in stored(morning)]
        == ["Kandy", "Dehiwala"]
    )


def test_what_is_forgotten_stays_forgotten(morning):
    ann, bob = crash(0, "ann", text="Crash"), crash(1, "bob", "Kandy", id="2", text="Bang")
    morning.play(ann, bob, said(2, "fan", text="RT @ann: Something else"))
    assert (morning.desk.forget(author="ann"), morning.desk.forget(post_id="2")) == (2, 1)
    copies = [said(n, "fan", "heavy", text=text) for n, text in enumerate(["RT @ann: New", "RT @bob: Bang"], 50)]
    morning.play(ann, bob, *copies, said(60, "ann", "heavy"), said(61, "bob", "heavy", id="kept"))
    assert [post.id for post in morning.desk.now().posts] == ["kept"]


def test_forgetting_asks_which_post_or_account_is_meant(morning):
    morning.play(crash(0, "ann"), crash(1, "bob", "Kandy"), crash(2, "cy", "Dehiwala", id="2", source="telegram"))
    with pytest.raises(RoadpulseError, match="Give the author too: ann, bob"):
        morning.desk.forget(post_id="1")
    with pytest.raises(RoadpulseError, match="some by telegram:cy"):
        morning.desk.forget(author="cy")
    assert morning.desk.forget(post_id="1", author="Ann") == 1
    morning.play(crash(3, "ann", "Maradana", id="3"), crash(4, "cy", "Kollupitiya", id="4"))
    assert [alert.place for alert in stored(morning)] == ["Kandy", "Dehiwala", "Maradana", "Kollupitiya"]


def test_forgetting_the_first_witness_announces_nothing_again(morning):
    morning.play(crash(), crash(1, "b", id="2")).desk.forget(post_id="1")
    assert ([alert.posts for alert in stored(morning)], len(morning.alerts)) == ([["2"]], 1)


@pytest.mark.parametrize("whom", [{"post_id": "2"}, {"author": "traffic"}])
def test_forgetting_what_happens_to_be_a_word_of_an_alert_announces_nothing_again(morning, whom):
    morning.play(*(said(n, who, "heavy", "Borella", id=str(n)) for n, who in enumerate(["a", "traffic", "c"], 1)))
    morning.desk.forget(**whom)
    assert ([alert.posts for alert in stored(morning)], len(morning.alerts)) == ([["1"]], 1)


def test_a_post_is_forgotten_by_an_alert_that_is_dated_before_it(morning):
    morning.play(*jam(30, "Borella", "a"), *jam(20, "Borella", "b")).desk.forget(post_id="a30")
    assert [(alert.time, alert.posts) for alert in stored(morning)] == [(at(20), ["b20"])]


def deletion(minute, post_id):
    return said(minute, None, source="x", text="", deletes="post", original_id=post_id)


def test_an_alert_can_lose_its_incidents_last_post_and_then_one_that_was_moved_away(morning):
    morning.play(*jam(0)).desk.correct(corrections.move, "b0", KANDY)
    morning.play(silence(500), deletion(501, "a0"))
    assert [alert.withdrawn for alert in stored(morning)] == [True]
    assert stored(morning.play(deletion(502, "b0"))) == []


@pytest.mark.parametrize("together", [True, False])
def test_a_post_that_is_deleted_and_posted_again_counts(morning, together):
    words = {"source": "x", "text": "Crash"}
    copy = crash(60, "fan", "Kandy", id="3", source="x", text="RT @a: Crash")
    posts = [crash(**words), deletion(1, "1"), crash(2, id="2", **words), copy]
    for some in [posts] if together else zip(posts):
        morning.play(*some)
    assert [each.posts for each in morning.incidents] == [["2"]]


def test_a_later_alert_names_no_deleted_post(morning):
    trouble = [said(n, f"u{n}", "heavy", id=f"p{n}", source="x") for n in range(7)]
    [surge] = morning.play(*trouble[:5], deletion(4, "p0"), *trouble[5:]).alerts
    assert (surge.rule, "p1" in surge.posts, "p0" in surge.posts) == ("surge", True, False)


@pytest.mark.parametrize("edits", [False, True])
def test_taking_posts_back_gives_no_room_for_a_flood_of_alerts(desk_on, edits):
    for half in range(5), range(5, 10):
        with desk_on() as heard:
            for n in half:
                kind = "accident", "flood", "hazard", "signal", "event"
                more = {"id": str(n), "source": "x", "original_id": "0" if edits and n else None}
                heard.play(said(n, "a", None, Spot(f"Km {n}", n, 80, 300, None), incident=kind[n % 5], **more))
                heard.play(*[deletion(n, str(n))] * (not edits))
    assert heard.desk.progress.alerts == 3


def edit(minute, author, level=None, place="Borella", **more):
    return said(minute, author, level, place, id=f"edit {minute}", original_id="1", **more)


@contextmanager
def notified(morning):
    sent = []
    with closing(Notifier(morning.desk, {"radio": Target(lambda alert: sent.append(alert.message))})) as notifier:
        yield sent
        eventually(notifier.caught_up)


@pytest.mark.parametrize(
    "turns",
    [
        [{"place": place, "incident": "accident"} for place in ("Kandy", "Borella")],
        [{"direction": way, "incident": "accident"} for way in ("southbound", "northbound")],
        [{"place": None}, {"incident": "accident"}],
        [{"incident": "accident", "status": status} for status in ("over", "now")],
    ],
)
def test_an_author_who_keeps_editing_is_soon_no_longer_followed(morning, turns):
    with notified(morning) as sent:
        morning.play(crash(direction="northbound"))
        for n in range(1, 31):
            morning.play(edit(2 * n, "a", **turns[1 - n % 2]))
    assert 3 <= len(sent) <= 7, sent


def test_later_words_under_the_same_id_of_a_source_are_an_edit(morning):
    posts = crash(source="x"), crash(5, place="Kandy", source="x")
    assert [each.place for each in morning.play(*posts).play(*posts).incidents] == ["Kandy"]


def test_an_agency_may_correct_itself_often(morning):
    with notified(morning) as sent:
        morning.play(crash(0, "police", direction="northbound"))
        morning.play(edit(1, "police", incident="accident", direction="southbound"))
        morning.play(*(edit(n, "police", None, ["Kandy", "Borella"][n % 2], incident="accident") for n in range(2, 9)))
    assert (sent[1], sent[-1]) == tuple(
        f"Correction: A crash reported at {at}." for at in ("Borella (southbound)", "Kandy")
    )


def test_a_report_that_counted_still_does_after_a_slip_is_mended(morning):
    morning.play(crash(), *(crash(n, "a", Spot(f"Km {n}", n, 80, 300, None), id=f"x{n}") for n in range(1, 6)))
    morning.play(edit(9, "a", incident="accident"), said(10, "a", "clear", "Borella"))
    assert statuses(morning)[0] == "cleared"


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("place", ["Borella", None])
@pytest.mark.parametrize(
    ("report", "over"),
    [({"incident": "accident"}, {"incident": "accident", "status": "over"}), ({"level": "heavy"}, {"level": "clear"})],
)
def test_an_edit_that_calls_its_report_over_clears_it(morning, together, place, report, over):
    posts = [
        said(0, "police", place="Borella", id="1", **report),
        *(edit(n, "police", place=place, **over) for n in (30, 31)),
    ]
    for some in [posts] if together else zip(posts):
        morning.play(*some)
    [found] = morning.play(*posts).incidents
    assert (found.status, found.started, found.ended, found.posts) == ("cleared", at(0), at(30), ["1", "edit 31"])
    assert (rules(morning.alerts)[1:], len(standing(morning))) == (["cleared"], 2)
    assert (morning.desk.forget(post_id="edit 31"), morning.incidents) == (2, [])


@pytest.mark.parametrize(
    ("clearers", "announced"),
    [(["joker"], True), (["joker"] * 2, True), (["police"], False), ("xy", False), ("a", False)],
)
def test_late_jam_reports_give_way_only_to_those_who_could_clear_the_jam(morning, clearers, announced):
    morning.play(said(1, "z", "clear", "Borella"), said(2, "z", None, "Borella", incident="signal"))
    morning.play(*(said(10 + n, who, "clear", "Borella") for n, who in enumerate(clearers)))
    assert ("jam" in rules(morning.play(*jam(5)).alerts)) == announced


def test_a_late_jam_report_is_not_replaced_by_one_of_the_other_side(morning):
    ways = {10: "northbound", 5: "southbound"}
    assert len(morning.play(*(said(n, "a", "heavy", "Borella", direction=ways[n]) for n in ways)).incidents) == 2


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("name", "source"), [("Ann_B", "x"), ("did:plc:a1", "bluesky"), ("Åsa.ö", "telegram"), ("__", None)]
)
def test_muting_and_forgetting_find_an_accounts_posts_with_or_without_the_index(morning, indexed, name, source):
    theirs = [{"author": name}, {"author": "b", "poster": name, "original_id": "9"}]
    theirs += [{"author": "c", "text": f"RT @b: MT @{name}: Jam"}] * (":" not in name)
    others = [{"author": f"{name}x"}, {"author": "d", "text": f"Ask @{name}"}]
    morning.play(*(said(n, level="heavy", source=source, **each) for n, each in enumerate(theirs + others)))
    if indexed:
        word_index.catch_up(morning.desk.store)
    assert morning.desk.correct(corrections.mute, name, True, source) == [1]
    assert morning.desk.forget(author=name, source=source) == len(theirs)


@pytest.mark.parametrize("words", [("accident", None), (None, "clear")])
def test_the_same_words_are_news_after_a_crash_or_its_end(morning, words):
    one, other = words, (None, "clear") if words[0] else ("accident", None)
    turns = [
        said(n, "police", level, "Borella", incident=kind, text=str(kind))
        for n, (kind, level) in enumerate([one, other, one])
    ]
    assert len(morning.play(*turns).posts) == 3


def test_a_deleted_post_that_was_set_aside_goes_too(morning):
    morning.play(Cas(crash(source="x").post, failure="crashed"), deletion(1, "1"))
    with morning.desk.store.read() as db:
        assert (morning.desk.progress.failed, db.execute("SELECT * FROM failures").fetchall()) == (1, [])


def test_retention_does_not_have_a_long_incident_announced_again(desk_on):
    works = [said(600 * n, f"u{n}", None, "Borella", incident="roadworks") for n in range(5)]
    with desk_on() as heard:
        list(erasure.expire(heard.play(*works[:4]).desk.store, before=to_ms(at(900))))
    with desk_on() as heard:
        assert (heard.play(works[4]).alerts, statuses(heard)) == ([], ["confirmed"])


@pytest.mark.parametrize("newer", [crash(10, "c"), said(10, "muted", "clear", "Borella")])
def test_only_a_word_on_the_traffic_that_counts_replaces_a_late_jam(morning, newer):
    morning.desk.correct(corrections.mute, "muted")
    assert "jam" in rules(morning.play(newer, *jam(5)).alerts)


def test_an_operator_confirms_closes_reopens_and_notes_and_undoes_each(morning):
    [one], act = morning.play(*jam(0, "Borella", "a")).incidents, morning.desk.act
    done, seen = [], []
    for kind in "confirm", "close", "reopen":
        done.append(act(actions.change_status, one.id, kind))
        seen.append((*statuses(morning), len(standing(morning))))
    done.append(act(actions.add_note, one.id, " Police are there "))
    for action in reversed(done):
        act(actions.undo, action.id)
        seen.append((*statuses(morning), len(standing(morning))))
    assert done[-1].note == "Police are there"
    assert [status for status, _ in seen] == [
        "confirmed",
        "cleared",
        "confirmed",
        "confirmed",
        "cleared",
        "confirmed",
        "unconfirmed",
    ]
    assert ([count for _, count in seen], rules(morning.alerts)) == ([1, 2, 1, 1, 2, 1, 1], ["jam", "cleared"])


def test_merged_incidents_share_their_people_and_their_alerts(morning):
    announced, other = morning.play(*jam(0), *jam(2, "Kandy", "c")).incidents
    merge = morning.desk.act(actions.merge, announced.id, other.id)
    assert [(each.status, each.merged_into) for each in morning.incidents if each.id == announced.id] == [
        ("merged", other.id)
    ]
    assert ([each.people for each in morning.incidents if each.id == other.id], rules(morning.alerts)) == ([3], ["jam"])
    morning.desk.act(actions.undo, merge.id)
    assert (morning.incidents, rules(morning.alerts)) == ([announced, other], ["jam"])


def test_a_split_makes_a_second_incident(morning):
    [whole] = morning.play(crash(), crash(1, "b", id="2")).incidents
    split = morning.desk.act(actions.split, whole.id, ["2"])
    assert [(each.id, each.posts) for each in morning.incidents] == [(whole.id, ["1"]), (split.other, ["2"])]
    morning.desk.act(actions.undo, split.id)
    assert morning.incidents[0] == whole


def test_an_incident_entered_by_hand_is_trusted_and_can_be_taken_back(morning):
    entered = morning.play(silence(5)).desk.enter("flood", KANDY)
    assert [(each.id, each.status, each.started) for each in morning.incidents] == [
        (entered.incident, "confirmed", at(5))
    ]
    assert standing(morning) == ["Flooding reported at Kandy."]
    morning.desk.act(actions.undo, entered.id)
    assert (statuses(morning), standing(morning)) == (["withdrawn"], [])


def test_an_action_that_makes_no_sense_is_refused(morning):
    one, other = morning.play(crash(), *jam(1, "Kandy")).incidents
    for action, *arguments in [
        (actions.change_status, one.id, "reopen"),
        (actions.merge, one.id, other.id),
        (actions.merge, one.id, one.id),
        (actions.split, other.id, other.posts),
        (actions.split, other.id, ["1"]),
        (actions.add_note, one.id, " "),
    ]:
        with pytest.raises(RoadpulseError):
            morning.desk.act(action, *arguments)
    with pytest.raises(NotFoundError):
        morning.desk.act(actions.undo, 7)
    assert morning.incidents == [one, other]


def test_a_late_report_that_is_still_current_is_announced_with_its_own_time(desk_on):
    with desk_on(live=True) as heard:
        heard.send(*stamped([silence(60), crash(44), *jam(20, "Kandy")]))
        assert [(alert.rule, alert.time) for alert in heard.alerts] == [("incident", at(44)), ("jam", at(21))]
        assert ({*heard.conditions}, heard.desk.health.ok) == ({"Borella", "Kandy"}, True)
        assert "too late" in str(heard.send(*stamped([crash(-99, id="2")], "other")).desk.health)


def test_one_sensor_event_does_not_make_a_backlog_late(desk_on):
    posts = [*jam(0), *(said(n, f"u{n}", "heavy") for n in range(300, 306)), *jam(600)]
    with desk_on(rules=f"{DEFAULT_RULES} define stream Speed (kmh int);", live=True) as heard:
        heard.event(1_000_000, "Speed", 5).send(*stamped(posts))
    assert [(alert.rule, alert.time) for alert in heard.alerts] == [
        ("jam", at(1)),
        ("surge", at(305)),
        ("jam", at(601)),
    ]


def test_one_post_from_the_future_does_not_make_a_later_replay_late(desk_on):
    with desk_on() as heard:
        heard.send(*stamped([*jam(0, "Borella", "a"), crash(15_000_000)]))
    with desk_on() as heard:
        assert rules(heard.send(*stamped(jam(30, "Borella", "b"), "next")).alerts) == ["jam"]


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_restarts_rules_and_corrections_announces_twice_or_clears_the_unannounced(desk_on, seed):
    dice, text, done = random.Random(seed), DEFAULT_RULES, []
    places, people = ["Borella", "Ward Place", "Wellawatte", "Kandy"], [*"abcde", "police"]
    with ExitStack() as running:
        heard = None
        for minute in range(0, 400, 4):
            if heard is None or dice.random() < 0.1:
                running.close()
                text = dice.choice([text, DEFAULT_RULES, THREE_PEOPLE])
                heard = running.enter_context(desk_on(rules=text, trusted=["police"]))
            level, kind = (
                dice.choice(["heavy", "heavy", "standstill", "clear", None]),
                dice.choice(["accident", None, None, None]),
            )
            heard.play(said(minute, dice.choice(people), level, dice.choice(places), incident=kind, id=str(minute)))
            post, found = str(minute - 4 * dice.randrange(1 + min(minute // 4, 9))), heard.incidents[-6:]
            one, other = (dice.choice(found).id if found else "" for _ in range(2))
            change, *arguments = dice.choice(
                [
                    (heard.desk.correct, corrections.dismiss, post, dice.random() < 0.6),
                    (heard.desk.correct, corrections.mute, dice.choice(people), dice.random() < 0.3),
                    (heard.desk.correct, corrections.move, post, dice.choice([KANDY, None])),
                    (heard.desk.act, actions.change_status, one, dice.choice(["confirm", "close", "reopen"])),
                    (heard.desk.act, actions.merge, one, other),
                    (heard.desk.act, actions.split, one, [post]),
                    (heard.desk.act, actions.undo, dice.randrange(1, 2 + len(done))),
                ]
            )
            try:
                done += [change(*arguments)] if dice.random() < 0.5 else []
            except RoadpulseError:
                continue

            found, raised = {each.id: each for each in heard.incidents}, stored(heard)
            opened = Counter(alert.incident_id for alert in raised if alert.rule in ("jam", "incident"))
            assert max(opened.values(), default=1) == 1
            assert (
                max(
                    Counter((a.incident_id, a.rule) for a in raised if a.incident_id and not a.withdrawn).values(),
                    default=1,
                )
                == 1
            )
            merged = {each.merged_into for each in found.values()} - {None}
            for alert in raised:
                if alert.rule == "cleared" and not alert.withdrawn and alert.incident_id not in merged:
                    assert alert.incident_id in opened
            for each in found.values():
                if each.status == "confirmed" and text == DEFAULT_RULES and each.id not in merged:
                    assert any(a.incident_id == each.id and not a.withdrawn for a in raised), each
            assert {each.id for each in heard.desk.now().incidents} == {
                name for name in found if found[name].status in ACTIVE
            }
        assert len(opened) > 5


def test_what_a_desk_announces_as_it_starts_is_among_a_replays_alerts(tmp_path):
    posts = tmp_path / "posts.jsonl"
    posts.write_text(
        '{"id": "1", "created_at": "2025-03-04T02:00:00Z", "author": "a", "text": "Heavy traffic at Borella"}'
    )
    (lenient := tmp_path / "one.siddhi").write_text(DEFAULT_RULES.replace("people >= 2", "people >= 1"))
    runs = [list(replay(posts, store=tmp_path / "desk.db", **more)) for more in ({}, {"rules": lenient})]
    assert list(map(rules, runs)) == [[], ["jam"]]


@pytest.mark.parametrize("seed", range(2))
def test_batches_and_restarts_change_nothing_among_late_posts_edits_and_deletions(desk_on, seed):
    dice, posts = random.Random(seed), [crash(id="0", source="x")]
    for n in range(1, 100):
        earlier, place = dice.choice(posts[-8:]).post, dice.choice(["Borella", "Ward Place", "Wellawatte"])
        level, kind = dice.choice(["heavy", "standstill", "clear", None]), dice.choice(["accident", "closure", None])
        minute, own = 5 * n - dice.choice([0, 0, 0, 3, 80]), {"id": str(n), "source": "x", "text": f"{level} {place}"}
        new = said(minute, dice.choice([*"abcde", "police"]), level, place, incident=kind, **own)
        edit = said(5 * n, earlier.author, level, place, incident=kind, original_id=earlier.id, **own)
        posts.append(dice.choice([new] * 8 + [edit, deletion(5 * n, earlier.id)]))
    results = []
    for size, runs in (100, [posts]), (1, [posts[:40], posts[40:]]):
        for run in runs:
            with desk_on(f"{size}.db", trusted=["police"]) as heard:
                for start in range(0, len(run), size):
                    heard.play(*run[start : start + size])
                result = heard.incidents, [alert for alert in stored(heard) if alert.incident_id]
        results.append(result)
    assert results[0] == results[1] and len(results[0][1]) > 10
