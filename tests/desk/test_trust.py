"""Whom the desk believes."""

import pytest

from roadpulse.model.annotated import Spot
from roadpulse.store import corrections
from roadpulse.testing import said, silence, timeline
from tests.events import play, rules
from tests.programs import roadpulse

TOWNS = [Spot(f"Town {n}", 7 + n / 10, 80, 300, "heavy") for n in range(30)]


def typed(minute, poster, name, **more):
    return said(minute, poster, "heavy", "Borella", text=f"RT @{name}: Jam {minute}", **more)


@pytest.mark.parametrize("relays", [[], ["joker"]])
@pytest.mark.parametrize("more", [{}, {"original_id": "7"}, {"original_id": "7", "source": "x"}])
def test_a_typed_name_gives_no_trust(relays, more):
    assert play(typed(0, "joker", "police", **more), relays=relays)[1] == []


def test_the_platforms_own_retweet_of_a_trusted_account_counts():
    assert rules(play(said(0, "police", "heavy", "Borella", poster="fan", original_id="7"))[1]) == ["jam"]


@pytest.mark.parametrize(("poster", "people"), [("joker", 1), ("radio", 2), ("police", 2)])
def test_typed_names_are_people_only_from_a_relay(poster, people):
    [jam], _ = play(typed(0, poster, "ann"), typed(1, poster, "bob"), relays=["@Radio"])
    assert jam.people == people


def test_a_strangers_copy_does_not_stand_in_for_the_agencys_own_post():
    assert rules(play(typed(0, "joker", "police"), said(1, "police", "heavy", "Borella", text="Jam 0"))[1]) == ["jam"]


def test_a_name_on_another_source_is_another_account():
    assert play(said(0, "police", "heavy", "Borella", source="telegram"))[1] == []
    assert play(*(said(0, "ann", "heavy", "Borella", source=source) for source in ("x", "telegram")))[0][0].people == 2


@pytest.mark.parametrize("relays", [[], ["joker"]])
def test_muting_and_forgetting_reach_what_an_account_typed_for_others(relays):
    with timeline(relays=relays) as morning:
        morning.play(typed(0, "joker", "ann"), typed(1, "joker", "bob")).desk.correct(corrections.mute, "joker")
        assert [each.status for each in morning.incidents] == ["withdrawn"]
        assert morning.desk.forget(author="joker") == 2


def test_a_stranger_cannot_hide_a_jam_but_two_can_clear_it():
    posts = [said(n, "joker", "clear", "Borella") if n % 2 else said(n, f"u{n}", "heavy", "Borella") for n in range(8)]
    [jam], alerts = play(*posts)
    assert (jam.status, rules(alerts)) == ("confirmed", ["jam"])
    assert rules(play(*posts, said(9, "other", "clear", "Borella"))[1]) == ["jam", "cleared"]


def test_an_account_that_reports_and_clears_by_turns_stops_counting():
    turns = [(f"u{n}", "heavy") for n in range(20)]
    posts = [row for turn in turns for row in (turn, ("joker", "heavy"), ("joker", "clear"))]
    found, alerts = play(*(said(n / 3, *row, "Borella") for n, row in enumerate(posts)))
    assert (found[-1].status, rules(alerts).count("cleared")) == ("confirmed", 3)


@pytest.mark.parametrize(
    ("author", "minutes", "count"), [("joker", 0.02, 3), ("joker", 5, 3), ("ann", 15, 30), ("police", 0.02, 30)]
)
def test_one_account_raises_no_flood_of_alerts(author, minutes, count):
    found, alerts = play(*(said(n * minutes, author, None, town, incident="accident") for n, town in enumerate(TOWNS)))
    assert (rules(alerts).count("incident"), sum(each.type == "accident" for each in found)) == (count, 30)


def test_a_pasted_list_from_two_accounts_raises_few_alerts():
    assert rules(play(said(0, "a", "heavy", TOWNS), said(1, "b", "heavy", TOWNS))[1]) == ["jam"] * 3


@pytest.mark.parametrize("first", [None, "ann"])
def test_rows_with_no_author_confirm_a_jam_and_are_not_called_people(first):
    _, [alert] = play(*(said(n, who, "heavy", "Borella", text="Jam") for n, who in enumerate([first, None])))
    assert alert.message == "Heavy traffic at Borella, in 2 reports."


def test_the_same_words_are_news_after_word_to_the_contrary():
    rows = [("heavy", "Jam"), ("heavy", "Jam"), ("clear", "Clear"), ("heavy", "Jam")]
    found, _ = play(*(said(n, "police", level, "Borella", text=text) for n, (level, text) in enumerate(rows)))
    assert [(each.status, len(each.posts)) for each in found] == [("cleared", 2), ("confirmed", 1)]


def test_each_witness_may_say_the_same_words_of_a_jam_that_is_back():
    rows = [("a", "heavy"), ("b", "heavy"), ("a", "clear"), ("a", "heavy"), ("b", "heavy")]
    _, alerts = play(*(said(n, who, level, "Borella", text=level) for n, (who, level) in enumerate(rows)))
    assert rules(alerts) == ["jam", "cleared", "jam"]


@pytest.mark.parametrize(("source", "allowed", "count"), [("form", False, 0), ("form", True, 3), ("staff", False, 3)])
def test_anonymous_reports_confirm_nothing_unless_that_is_allowed(desk_on, source, allowed, count):
    with desk_on(anonymous_confirms=allowed) as heard:
        heard.play(*(said(n, None, "heavy", "Borella", incident="accident", source=source) for n in range(3)))
        assert (len(heard.alerts), len(heard.incidents)) == (count, 2)


def test_a_run_with_many_typed_credits_says_how_to_name_the_relay(tmp_path):
    rows = [f"{n},2025-03-04T02:{n:02}:00Z,radio,RT @u{n}: Heavy traffic at Borella" for n in range(12)]
    (tmp_path / "posts.csv").write_text("\n".join(["id,created_at,author,text", *rows]))
    plain, named = (
        roadpulse("replay", tmp_path / "posts.csv", "--no-serve", *more) for more in ([], ["--relay", "radio"])
    )
    assert ("--relay radio" in plain.stderr, '"jam"' in plain.stdout) == (True, False)
    assert ("--relay" in named.stderr, '"jam"' in named.stdout) == (False, True)


def test_one_account_raises_no_flood_with_posts_that_are_dated_back():
    crashes = [said(10, "joker", None, town, incident="accident") for town in TOWNS]
    assert rules(play(silence(60), *crashes)[1]) == ["incident"] * 3


def test_one_account_gives_no_cause_to_every_jam():
    jams = [said(0, f"{who} {town.name}", "heavy", town) for town in TOWNS for who in "ab"]
    crashes = [said(1, "joker", "heavy", town, incident="accident") for town in TOWNS]
    assert rules(play(*jams, *crashes)[1]).count("cause") == 3


def test_anonymous_reports_with_no_place_are_no_surge():
    assert play(*(said(minute, None, "heavy", source="form") for minute in range(9)))[1] == []
