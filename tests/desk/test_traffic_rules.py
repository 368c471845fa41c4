"""Each default rule on a timeline. A row is a minute, who said it, what, and where."""

import re
from itertools import permutations

import pytest

from roadpulse.desk.rules import DEFAULT_RULES
from roadpulse.model.times import to_ms
from tests.events import at, said, silence, stamped


@pytest.fixture
def morning(desk_on):
    def play(*posts):
        with desk_on(trusted=["@Police"]) as heard:
            return heard.send(*stamped(posts))

    return play


def alerts(heard, *rules):
    return [((a.time - at(0)).seconds // 60, a.message) for a in heard.alerts if not rules or a.rule in rules]


def test_a_condition_is_the_latest_word_and_fades_with_its_incident(morning):
    heard = morning(said(0, "a", "heavy", "Borella"), said(10, "b", "moderate", "Borella"), silence(99))
    assert [(c.place, c.level, c.people) for c in heard.conditions.values()] == [("Borella", "moderate", 2)]
    assert morning(silence(100)).conditions == {}


def test_an_incident_outlasts_the_jam_but_not_a_clear_road(morning):
    heard = morning(said(0, "a", None, "Borella", incident="flood"), said(5, "b", "heavy", "Borella"))
    assert (heard.conditions["Borella"].level, heard.conditions["Borella"].incident) == ("heavy", "flood")
    later = morning(silence(100)).conditions["Borella"]
    assert (later.level, later.incident) == (None, "flood")
    cleared = morning(said(101, "a", "clear", "Borella")).conditions["Borella"]
    assert (cleared.level, cleared.incident, cleared.people) == ("clear", None, 1)


def test_a_condition_keeps_its_start_while_the_road_stays_jammed(morning):
    timeline = [(0, "a", "clear"), (5, "b", "heavy"), (9, "c", "standstill")]
    heard = morning(*(said(*row, "Borella") for row in timeline))
    assert heard.conditions["Borella"].level_since == to_ms(at(5))


def test_two_people_confirm_a_jam_once(morning):
    posts = [said(minute, author, "heavy", "Borella") for minute, author in [(0, "a"), (5, "a"), (9, "b"), (20, "c")]]
    heard = morning(*posts)
    assert alerts(heard) == [(9, "Heavy traffic at Borella, reported by 2 people.")]
    assert heard.alerts[0].posts == [cas.post.id for cas in posts[:3]]


def test_one_trusted_account_is_enough(morning):
    heard = morning(said(0, "police", "standstill", "Borella"), said(1, "a", "heavy", "Kandy"))
    assert alerts(heard) == [(0, "A standstill at Borella, reported by a trusted account.")]


def test_no_traffic_is_not_a_jam(morning):
    assert morning(said(0, "a", "clear", "Borella"), said(1, "b", "light", "Borella")).alerts == []


def test_an_announcement_raises_nothing(morning):
    heard = morning(
        *(said(0, who, "heavy", "Borella", incident="closure", status="planned") for who in ("police", "b"))
    )
    assert (heard.alerts, heard.conditions, len(heard.posts)) == ([], {}, 2)


def test_reports_far_apart_in_time_do_not_confirm_each_other(morning):
    assert morning(said(0, "a", "heavy", "Borella"), said(90, "b", "heavy", "Borella")).alerts == []


def test_an_episode_lasts_while_anyone_confirms_it(morning):
    timeline = [(0, "a"), (1, "b"), (55, "a"), (110, "a"), (160, "b"), (300, "a"), (301, "b")]
    heard = morning(*(said(minute, author, "heavy", "Borella") for minute, author in timeline))
    assert [minute for minute, _ in alerts(heard)] == [1, 301]


def test_a_jam_worsens_and_clears(morning):
    heard = morning(
        said(0, "a", "heavy", "Borella"),
        said(2, "b", "heavy", "Borella"),
        said(10, "c", "standstill", "Borella"),
        said(12, "d", "heavy", "Borella"),
        said(14, "e", "standstill", "Borella"),
        said(40, "a", "clear", "Borella"),
        said(41, "b", "clear", "Borella"),
    )
    assert alerts(heard, "worsening", "cleared") == [
        (10, "The jam at Borella is getting worse: a standstill now."),
        (40, "The jam at Borella has cleared."),
    ]


def test_after_a_jam_clears_the_next_needs_two_people_again(morning):
    timeline = [(0, "a", "heavy"), (1, "b", "heavy"), (5, "b", "light"), (8, "d", "heavy"), (9, "a", "heavy")]
    heard = morning(*(said(*row, "Borella") for row in timeline))
    assert [(a.time, a.rule) for a in heard.alerts] == [(at(1), "jam"), (at(5), "cleared"), (at(9), "jam")]


@pytest.mark.parametrize("names", list(permutations(["Wellawatte", "Galle Road at Wellawatte"])))
def test_a_suburb_and_its_main_road_there_confirm_and_clear_each_other(morning, names):
    first, second = names
    heard = morning(said(0, "a", "heavy", first), said(5, "b", "heavy", second), said(9, "b", "clear", second))
    assert [(a.rule, a.place) for a in heard.alerts] == [("jam", first), ("cleared", first)]
    assert [c.level for c in heard.conditions.values()] == ["clear"]


@pytest.mark.parametrize("jammed", ["Wellawatte", "Galle Road at Wellawatte"])
def test_another_road_in_the_suburb_neither_confirms_nor_clears(morning, jammed):
    other = "Marine Drive at Wellawatte"
    timeline = [
        (0, "a", "heavy", other),
        (1, "b", "heavy", jammed),
        (2, "c", "heavy", jammed),
        (3, "b", "clear", other),
    ]
    heard = morning(*(said(*row) for row in timeline))
    assert [(a.time, a.rule) for a in heard.alerts] == [(at(2), "jam")]
    assert heard.conditions[jammed].level == "heavy"


def test_a_crash_is_news_again_after_a_silence_that_roadworks_outlast(morning):
    timeline = [(minute, kind) for minute in (0, 50, 145, 900) for kind in ("accident", "roadworks")]
    heard = morning(*(said(minute, "a", None, "Borella", incident=kind) for minute, kind in timeline))
    assert [a.time for a in heard.alerts if a.incident == "accident"] == [at(0), at(145), at(900)]
    assert [a.time for a in heard.alerts if a.incident == "roadworks"] == [at(0), at(900)]


def test_an_incident_is_announced_once(morning):
    heard = morning(
        said(0, "a", None, "Rajagiriya", incident="accident"),
        said(5, "b", None, "Rajagiriya", incident="accident"),
        said(9, "b", None, ["Kandy", "Dehiwala"], incident="closure"),
        said(20, "c", "clear", "Borella", incident="accident"),
        said(200, "c", None, "Rajagiriya", incident="accident"),
    )
    assert alerts(heard) == [
        (0, "A crash reported at Rajagiriya."),
        (9, "A closure reported at Kandy."),
        (200, "A crash reported at Rajagiriya."),
    ]


def test_an_incident_is_named_as_the_likely_cause_of_a_jam_nearby(morning):
    crash = said(0, "a", None, "Rajagiriya", incident="accident")
    jams = [said(20, "police", "heavy", "Borella"), said(21, "police", "heavy", "Dehiwala")]
    heard = morning(crash, *jams, said(95, "police", "heavy", "Rajagiriya"))
    assert alerts(heard, "cause") == [(20, "The jam at Borella is likely caused by a crash at Rajagiriya.")]
    assert {*next(a for a in heard.alerts if a.rule == "cause").posts} == {crash.post.id, jams[0].post.id}


def test_the_nearest_of_several_incidents_is_the_cause(morning):
    timeline = enumerate(["Rajagiriya", "Ward Place", "Maradana"])
    crashes = [said(minute, "a", None, place, incident="accident") for minute, place in timeline]
    heard = morning(*crashes, said(5, "police", "heavy", "Borella"))
    assert alerts(heard, "cause") == [(5, "The jam at Borella is likely caused by a crash at Ward Place.")]


def test_the_report_that_confirms_a_jam_may_name_its_cause(morning):
    heard = morning(said(0, "a", "heavy", "Borella"), said(5, "b", "heavy", "Borella", incident="breakdown"))
    assert alerts(heard, "cause") == [(5, "The jam at Borella is likely caused by a breakdown there.")]


def test_a_march_seen_from_two_streets_is_one_incident_but_two_crashes_are_two(morning):
    timeline = [("event", "Borella"), ("event", "Ward Place"), ("event", "Kandy")]
    timeline += [("accident", "Borella"), ("accident", "Ward Place")]
    heard = morning(
        *(said(minute, "police", None, place, incident=kind) for minute, (kind, place) in enumerate(timeline))
    )
    assert [minute for minute, _ in alerts(heard)] == [0, 2, 3, 4]


def test_a_vague_incident_causes_nothing(morning):
    vague = said(0, "a", None, "Rajagiriya", incident="accident", precision_m=9000)
    assert alerts(morning(vague, said(5, "police", "heavy", "Borella")), "cause") == []


def test_three_places_jammed_along_one_road_raise_one_alert(morning):
    timeline = [(0, "a", "Kollupitiya"), (5, "b", "Borella"), (9, "c", "Wellawatte"), (15, "d", "Bambalapitiya")]
    heard = morning(*(said(minute, who, "heavy", place) for minute, who, place in [*timeline, (20, "e", "Dehiwala")]))
    assert alerts(heard, "road") == [(15, "Galle Road is jammed in 3 places.")]


def test_a_place_that_has_cleared_does_not_count_towards_a_jammed_road(morning):
    heard = morning(
        said(0, "a", "heavy", "Kollupitiya"),
        said(1, "b", "heavy", "Wellawatte"),
        said(2, "a", "clear", "Kollupitiya"),
        said(3, "d", "heavy", "Dehiwala"),
    )
    assert heard.alerts == []


def test_a_surge_is_many_more_people_than_lately(morning):
    steady = [said(minute, f"s{minute}", "heavy") for minute in range(0, 180, 20)]
    burst = [said(180 + minute, f"b{minute}", "heavy") for minute in range(12)]
    assert alerts(morning(*steady, *burst)) == [(185, "A surge of reports: at least 6 in the last 15 minutes.")]


def test_a_surge_names_the_posts_of_all_its_people(morning):
    steady = [said(minute, f"s{minute}", "heavy") for minute in range(0, 160, 10)]
    [surge] = morning(*steady, *(said(175 + n / 10, f"b{n}", "heavy") for n in range(12))).alerts
    assert (len(surge.posts), "at least 9" in surge.message) == (9, True)


def test_one_accounts_earlier_posts_hide_no_surge(morning):
    bot = [said(minute, "bot", "heavy") for minute in range(50)]
    assert len(alerts(morning(*bot, *(said(120 + n, f"b{n}", "heavy") for n in range(8))), "surge")) == 1


def test_one_busy_account_is_no_surge(morning):
    assert morning(*(said(minute, "agency", "heavy") for minute in range(12))).alerts == []


def test_no_window_grows_with_the_rate_of_posts():
    assert set(re.findall(r"(?:#window\.|\)\s+)(time\w*|length\w*)\(", DEFAULT_RULES)) == {"timeLength"}
