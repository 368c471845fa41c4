"""Which posts make one incident, and how it begins and ends."""

import pytest

from roadpulse.desk.incidents import actions
from roadpulse.desk.incidents.footprints import Footprint, footprint
from roadpulse.desk.recovery import PastMap
from roadpulse.model.annotated import Spot
from roadpulse.model.times import to_ms
from roadpulse.pipeline.annotations import UnknownPlace
from roadpulse.store import corrections, incidents
from roadpulse.testing import at, said, silence, timeline
from tests.events import play, rules


def north(metres, road="Galle Road", level="heavy", precision_m=200):
    return Spot(f"Km {metres / 1000:g}", 6.8 + metres / 111_195, 79.86, precision_m, level, road)


GALLE_ROAD = Spot("Galle Road", 6.85, 79.86, 12_000, None, "Galle Road", ((79.86, 6.75), (79.86, 6.95)))


def test_an_incident_has_its_posts_its_people_and_its_times():
    posts = [said(0, "a", "heavy", "Borella"), said(4, "a", "standstill", "Borella"), said(9, "b", "heavy", "Borella")]
    [jam], [alert] = play(*posts)
    assert (jam.type, jam.status, jam.level, jam.peak, jam.people) == ("jam", "confirmed", "heavy", "standstill", 2)
    assert (jam.started, jam.updated, jam.ended) == (at(0), at(9), None)
    assert (jam.posts, alert.incident_id) == ([cas.post.id for cas in posts], jam.id)


def test_a_jam_grows_along_its_road_and_shrinks_again():
    growing = [said(n, f"u{n}", "heavy", north(1200 * n)) for n in range(3)]
    [jam], _ = play(*growing)
    assert (jam.place, jam.precision_m) == ("Km 0", 2400)
    [jam], alerts = play(*growing, said(9, "u0", "clear", north(0, level="clear")))
    assert (jam.status, jam.place, jam.precision_m, "cleared" in rules(alerts)) == ("confirmed", "Km 1.2", 1200, False)
    ends = [said(9 + n, f"u{n}", "clear", north(1200 * n, level="clear")) for n in range(3)]
    assert [(alert.rule, alert.place) for alert in play(*growing, *ends)[1] if alert.incident_id] == [
        ("jam", "Km 0"),
        ("cleared", "Km 0"),
    ]


@pytest.mark.parametrize(
    ("other", "count"), [(north(1900), 1), (north(2100), 2), (north(700, None), 1), (north(1400, None), 2)]
)
def test_a_jam_reaches_further_along_its_road_than_across(other, count):
    assert len(play(said(0, "a", "heavy", north(0)), said(1, "b", "heavy", other))[0]) == count


def test_a_jam_is_announced_where_it_is_worst_and_then_keeps_that_name():
    levels = enumerate(["moderate", "heavy", "standstill"])
    _, alerts = play(*(said(n, f"u{n}", level, north(1000 * n, level=level)) for n, level in levels))
    assert [(alert.place, alert.level) for alert in alerts if alert.incident_id] == [
        ("Km 1", "heavy"),
        ("Km 1", "standstill"),
    ]


def test_a_jam_no_longer_reaches_from_a_spot_that_it_has_left():
    reports = [(0, 0), (5, 1900), (70, 1900), (100, -1900)]
    assert len(play(*(said(minute, f"u{minute}", "heavy", north(metres)) for minute, metres in reports))[0]) == 2


def test_a_whole_trip_does_not_join_the_jams_at_its_two_ends():
    trip = Spot("Here – There", 6.816, 79.86, 1900, "heavy", None, ((79.86, 6.8), (79.86, 6.832)))
    assert len(play(*(said(n, f"u{n}", "heavy", at) for n, at in enumerate([north(0), trip, north(3500)])))[0]) == 2


def test_a_gap_does_not_depend_on_which_way_its_stretch_was_first_reported():
    line = ((79.85, 6.88), (79.85, 6.889))
    there, back = (Spot("A – B", 6.8845, 79.85, 600, "heavy", shape=shape) for shape in (line, line[::-1]))
    beside = footprint(Spot("C", 6.8827, 79.851, 100, "heavy"))
    gaps = [beside.gaps[footprint(spot)] for spot in (there, back)]
    assert gaps == [beside.gaps[Footprint(spot)] for spot in (there, back)]
    assert gaps[0] != gaps[1]


def test_a_march_moves():
    [march], [_] = play(*(said(20 * n, "a", None, north(1000 * n, level=None), incident="event") for n in range(4)))
    assert march.place == "Km 3"


@pytest.mark.parametrize("order", [1, -1])
def test_a_vague_crash_and_a_precise_one_on_that_road_are_one(order):
    spots = [GALLE_ROAD, north(3000, level=None)][::order]
    [crash], [_] = play(*(said(n, f"u{n}", None, spot, incident="accident") for n, spot in enumerate(spots)))
    assert (crash.place, crash.status) == ("Km 3", "confirmed")


def test_a_whole_road_does_not_join_two_crashes_that_are_far_apart():
    spots = GALLE_ROAD, north(0, level=None), north(9000, level=None)
    assert len(play(*(said(n, f"u{n}", None, spot, incident="accident") for n, spot in enumerate(spots)))[0]) == 2


@pytest.mark.parametrize(("second", "count"), [("police", 2), ("ann", 1)])
def test_an_agency_that_names_two_spots_tells_of_two_crashes(second, count):
    reports = [("police", north(0, level=None)), (second, north(600, level=None))]
    assert len(play(*(said(0, who, None, spot, incident="accident") for who, spot in reports))[0]) == count


def crash_on_galle_road(minute, who, place):
    if isinstance(place, Spot):
        return said(minute, who, None, place, incident="accident")
    crash = said(minute, who, None, GALLE_ROAD, incident="accident", text=f"{place} {minute}")
    crash.add(UnknownPlace(0, len(place)))
    return crash


@pytest.mark.parametrize(
    ("who", "places", "count"),
    [
        ("police", ["Old Mill", "New Mall"], 2),
        ("police", ["Old Mill", north(0, level=None)], 2),
        ("police", [north(0, level=None), "Old Mill"], 2),
        ("police", ["Old Mill", "old mill", GALLE_ROAD], 1),
        ("ann", ["Old Mill", "New Mall", north(0, level=None)], 1),
    ],
)
def test_so_does_one_that_names_places_which_the_map_lacks(who, places, count):
    assert len(play(*(crash_on_galle_road(n, who, place) for n, place in enumerate(places)))[0]) == count


@pytest.mark.parametrize(("way", "count"), [("westbound", 2), ("both", 1), (None, 1)])
def test_so_does_one_that_names_two_directions(way, count):
    crashes = (said(0, "police", None, "Borella", incident="accident", direction=each) for each in ("northbound", way))
    assert len(play(*crashes)[0]) == count


def test_a_closure_turns_out_to_be_a_crash():
    kinds = enumerate(["closure", "accident", "other"])
    [crash], [_] = play(*(said(n, f"u{n}", None, "Borella", incident=kind) for n, kind in kinds))
    assert crash.type == "accident"


def test_opposite_carriageways_neither_confirm_nor_explain_nor_clear_each_other():
    found, alerts = play(
        said(0, "a", None, "Borella", incident="accident", direction="northbound"),
        said(1, "b", "heavy", "Borella", direction="northbound"),
        said(2, "c", "heavy", "Borella", direction="southbound"),
        said(3, "police", "clear", "Borella", direction="southbound"),
    )
    assert [(each.status, each.cause) for each in found] == [
        ("unconfirmed", None),
        ("unconfirmed", found[0].id),
        ("cleared", None),
    ]
    assert rules(alerts) == ["incident"]


def test_a_crash_is_cleared_while_its_jam_goes_on():
    over = said(30, "police", "moderate", "Borella", incident="accident", status="over")
    found, alerts = play(said(0, "police", "heavy", "Borella", incident="accident"), over)
    assert {each.type: each.status for each in found} == {"accident": "cleared", "jam": "confirmed"}
    assert alerts[-1].message == "The crash at Borella has cleared."
    assert all(over.post.id in each.posts for each in found)


@pytest.mark.parametrize(
    ("clear", "ended"),
    [
        (north(700, level="clear"), True),
        (north(400, None, "clear"), False),
        (Spot("Side Street", 6.8, 79.8601, 200, "clear", "Side Street"), False),
    ],
)
def test_a_clear_road_ends_only_what_is_on_it(clear, ended):
    found, _ = play(said(0, "a", "heavy", north(0), incident="flood"), said(5, "police", "clear", clear))
    assert [each.status == "cleared" for each in found] == [ended, ended]


def test_a_post_that_calls_the_next_spot_clear_does_not_end_its_own_jam():
    assert play(said(0, "police", "heavy", [north(0), north(500, level="clear")]))[0][0].status == "confirmed"


def test_free_traffic_does_not_end_roadworks():
    [works], _ = play(said(0, "police", None, "Borella", incident="roadworks"), said(5, "police", "clear", "Borella"))
    assert works.status == "confirmed"


def test_silence_expires_each_type_in_its_own_time():
    kinds = "accident", "flood"
    found, alerts = play(*(said(0, "a", None, "Borella", incident=kind) for kind in kinds), silence(200))
    assert {each.type: (each.status, each.ended) for each in found} == {
        "accident": ("expired", at(90)),
        "flood": ("unconfirmed", None),
    }
    assert rules(alerts) == ["incident", "incident"]


def test_an_announcement_is_planned_until_someone_sees_it():
    notice = said(0, "police", None, "Borella", incident="closure", status="planned")
    assert [(found.status, alerts) for (found,), alerts in [play(notice)]] == [("planned", [])]
    [closure], [_] = play(notice, said(600, "a", None, "Borella", incident="closure"))
    assert (closure.status, closure.started, len(closure.posts)) == ("unconfirmed", at(600), 2)


@pytest.mark.parametrize(
    ("steps", "status", "began"),
    [
        ([], "expired", None),
        (["close"], "cleared", None),
        (["close", "reopen"], "expired", None),
        (["confirm"], "expired", 600),
    ],
)
def test_an_announcement_has_happened_only_from_when_it_is_confirmed(steps, status, began):
    with timeline() as morning:
        [plan] = morning.play(said(0, "a", "heavy", "Borella", status="planned"), silence(600)).incidents
        for step in steps:
            morning.desk.act(actions.change_status, plan.id, step)
        [jam] = morning.play(silence(3000)).incidents
    assert (jam.status, jam.happened, jam.started, len(morning.alerts)) == (
        status,
        bool(began),
        at(began or 0),
        bool(began),
    )
    assert not began or (jam.ended, jam.peak) == (at(690), "moderate")


@pytest.mark.parametrize(("minute", "explained"), [(20, True), (40, False)])
def test_a_crash_explains_the_jam_that_was_reported_shortly_before_it(minute, explained):
    with timeline() as morning:
        morning.play(said(0, "a", "heavy", north(0)), said(1, "b", "heavy", north(0)))
        jam, crash = morning.play(
            said(minute, "c", None, north(900, level=None), incident="accident", id="1")
        ).incidents
        assert (jam.cause == crash.id, rules(morning.alerts).count("cause")) == (explained, explained)
        for dismissed in True, False:
            morning.desk.correct(corrections.dismiss, "1", dismissed)
            assert morning.incidents[0].cause == (None if dismissed else jam.cause)


def test_a_march_that_is_over_on_another_road_goes_on_here():
    other = Spot("Side Street", 6.806, 79.86, 200, None, "Side Street")
    over = said(5, "police", None, other, incident="event", status="over")
    assert play(said(0, "police", None, north(0, level=None), incident="event"), over)[0][0].status == "confirmed"


@pytest.mark.parametrize(("unknown", "status"), [([], "cleared"), ([UnknownPlace(0, 1)], "confirmed")])
def test_a_whole_road_is_not_cleared_by_a_post_about_an_unknown_part_of_it(unknown, status):
    over = said(5, "police", None, GALLE_ROAD, incident="accident", status="over")
    over.annotations += unknown
    assert play(said(0, "police", None, north(0, level=None), incident="accident"), over)[0][0].status == status


def test_the_past_has_incidents_as_they_were():
    with timeline() as morning:
        morning.play(
            *(
                said(10 * n, who, level, "Borella")
                for n, (who, level) in enumerate([("a", "heavy"), ("b", "standstill"), ("a", "clear")])
            )
        )
        past = [PastMap(morning.desk.store).at(to_ms(at(minute)), morning.desk.rules) for minute in (5, 15, 25)]
    assert [[(each.status, each.level) for each in found] for found, _ in past] == [
        [("unconfirmed", "heavy")],
        [("confirmed", "standstill")],
        [],
    ]
    assert [conditions["Borella"].level for _, conditions in past] == ["heavy", "standstill", "clear"]


@pytest.mark.parametrize(
    ("wanted", "places"),
    [
        ({"types": ["jam"]}, ["Wellawatte", "Kandy"]),
        ({"statuses": ["expired"]}, ["Wellawatte"]),
        ({"roads": ["galle road"]}, ["Wellawatte"]),
        ({"places": ["Galle Road at Wellawatte"]}, ["Wellawatte"]),
        ({"box": (80, 7, 81, 8)}, ["Kandy"]),
        ({"since": to_ms(at(6000))}, ["Borella", "Kandy"]),
        ({"until": to_ms(at(1))}, ["Borella"]),
    ],
)
def test_incidents_are_found_by_time_status_type_road_and_area(wanted, places):
    works = [said(minute, "a", None, "Borella", incident="roadworks") for minute in range(0, 6600, 600)]
    with timeline() as morning:
        morning.play(works[0], said(1, "a", "heavy", "Wellawatte"), *works[1:], said(6001, "a", "heavy", "Kandy"))
        with morning.desk.store.read() as db:
            assert [each.place for each in incidents.each(db, incidents.IncidentFilter(**wanted))] == places


def test_an_incident_that_never_ends_takes_no_more_memory():
    with timeline() as morning:
        sizes = []
        for start in 0, 1500:
            morning.play(*(said(n / 100, f"u{n}", "heavy", "Borella") for n in range(start, start + 1500)))
            sizes.append(len(morning.desk.rules.tracker._reported))
            with morning.desk.store.read() as db:
                assert len(*incidents.tracks(db)) < 4000
        assert (morning.incidents[0].people, max(sizes) < 1300) == (3000, True)


def test_a_flood_of_jams_and_clears_at_one_spot_takes_no_more_memory():
    with timeline() as morning:
        morning.play(*(said(n / 100, f"u{n // 2}", "clear" if n % 2 else "heavy", "Borella") for n in range(3000)))
        tracker = morning.desk.rules.tracker
        assert [incident.status for incident in morning.incidents] == ["cleared"] * 1500
        with morning.desk.store.read() as db:
            assert (len(tracker.tracks), len(incidents.tracks(db)), len(tracker._due) < 1100) == (8, 8, True)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("end", "late", "status", "told"),
    [
        ([said(20, "a", "clear", "Borella"), silence(95)], 10, "cleared", ["incident", "cleared"]),
        ([silence(160)], 80, "confirmed", ["incident"]),
    ],
)
def test_a_late_report_joins_the_incident_of_its_own_time(desk_on, restart, end, late, status, told):
    first, last = (said(minute, who, None, "Borella", incident="accident") for minute, who in [(0, "a"), (late, "b")])
    with desk_on() as heard:
        heard.play(first, *end, *[last] * (not restart))
    with desk_on() as heard:
        [crash] = heard.play(last).incidents
        assert (crash.status, crash.people, rules(heard.desk.now().alerts)) == (status, 2, told)
        assert heard.play(silence(170)).incidents[0].ended is not None


@pytest.mark.parametrize(("kind", "count"), [("accident", 2), ("other", 2), ("roadworks", 1)])
@pytest.mark.parametrize("minute", [0, 10])
def test_an_announced_closure_is_not_todays_crash(kind, count, minute):
    announced = said(5, "police", None, "Borella", incident="closure", status="planned")
    posts = [said(minute, "a", None, "Borella", incident=kind), announced]
    assert len(play(*sorted(posts, key=lambda cas: cas.post.created_at))[0]) == count


@pytest.mark.parametrize(("author", "ended"), [("police", [True, True]), ("a", [True, False])])
def test_a_clear_road_with_no_direction_is_about_both_sides(author, ended):
    jams = [said(n, "ab"[n], "heavy", "Borella", direction=way) for n, way in enumerate(["northbound", "southbound"])]
    assert [jam.status == "cleared" for jam in play(*jams, said(5, author, "clear", "Borella"))[0]] == ended


@pytest.mark.parametrize(
    ("spot", "count"),
    [
        (Spot("Far", 1e308, 0, 300, None), 1),
        (Spot("Wide", 7, 80, 10**30, None), 1),
        (Spot("Long", 7, 80, 300, None, shape=((1e308, -1e308), (80, 7))), 2),
    ],
)
def test_a_location_that_is_not_on_the_earth_stops_nothing(spot, count):
    found, _ = play(*(said(0, "a", None, place, incident="accident") for place in (spot, "Borella")))
    assert len(found) == count


def test_the_end_of_a_breakdown_may_be_read_as_that_of_a_crash():
    over = said(9, "a", None, "Borella", incident="accident", status="over")
    [breakdown], _ = play(said(0, "a", None, "Borella", incident="breakdown"), over)
    assert (breakdown.type, breakdown.status) == ("breakdown", "cleared")
