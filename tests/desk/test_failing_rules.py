"""Rules that pass every check, and then meet an event that they cannot bear."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

from roadpulse.desk.recovery import PastMap
from roadpulse.desk.rules import Rules, backtest, rulebook
from roadpulse.model.errors import RulesError
from roadpulse.model.times import LAST_TIME
from roadpulse.store import alerts
from roadpulse.testing import said
from tests.programs import Running, eventually

COUNTING = """define stream Loop (cars long);
    from Loop select convert(count(), 'string') as message, cars insert into CountAlert;"""
ENDLESS_AT_13 = f"{COUNTING} from Loop[cars == 13] insert into Round; from Round insert into Round;"
START = 1_700_000_000_000


def send(heard, *cars):
    heard.desk.accept("Loop", [(START + number, each) for number, each in enumerate(cars)])
    heard.desk.settle()
    return [(alert.message, alert.fields["cars"]) for alert in heard.alerts]


def test_live_rules_that_hold_up_the_desk_are_stopped_and_a_replays_are_not(desk_on):
    slow = "@app:defaults(jam_people = 3)"
    with desk_on("replay.db", rules=slow) as heard:
        assert heard.desk.rules.max_seconds is None
    with desk_on(live=True) as heard:
        heard.desk.apply_rules(slow)
        assert heard.desk.rules.max_seconds == 10
        heard.desk.rules.max_seconds = 0
        heard.play(said(0, "a", "heavy", "Borella"), said(1, "b", "heavy", "Borella"))
        assert ([alert.rule for alert in heard.alerts], heard.desk.rules.max_seconds) == (["jam"], None)
        assert "held up all alerts" in str(heard.desk.health)


def test_an_event_that_the_rules_fail_on_costs_no_other_its_alert_even_after_a_restart(desk_on, tmp_path):
    with desk_on(rules=ENDLESS_AT_13) as heard:
        assert send(heard, 1, 13, 2, 13, 3) == [("1", 1), ("2", 13), ("3", 2), ("4", 13), ("5", 3)]
        assert "without end" in str(heard.desk.health)
        assert PastMap(heard.desk.store).at(START + 9, heard.desk.rules) == ([], {})
        assert "without end" in backtest.run(heard.desk.store, ENDLESS_AT_13, Rules()).stopped
    with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
        db.execute("DELETE FROM checkpoints")
    with desk_on(rules=ENDLESS_AT_13) as heard:
        assert send(heard, 4) == [("6", 4)]
        heard.desk.apply_rules(COUNTING)
        assert (heard.desk.health.ok, heard.desk.rules.safe_mode) == (True, False)


def test_a_server_whose_rules_fail_goes_on_and_says_so(tmp_path):
    (tmp_path / "rules.siddhi").write_text(ENDLESS_AT_13)
    ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
    serve = Running(tmp_path, "serve", "--region", "none", "--rules", "rules.siddhi", *ports)
    with serve, httpx.Client(trust_env=False, timeout=60) as http:
        receiver = serve.says(r"SOAP at (\S+?)/?,")[1]
        for cars in 13, 1:
            http.post(f"{receiver}/endpoints/Loop", json={"event": {"cars": cars}}).raise_for_status()
        eventually(lambda: http.get(f"{serve.url}/api/alerts").json()["total"] == 2)
        assert "without end" in http.get(f"{serve.url}/healthz").json()["troubles"][0]
        assert serve.interrupt() == 0


SELF_JOIN = """define stream Report (post_id string, place string);
    from Report#window.time(1 hour) as a join Report#window.time(1 hour) as b on a.place == b.place
    select str:concat(a.post_id, b.post_id) as message insert into PairAlert;"""
ECHO = "define stream Report (post_id string); from Report select post_id as message insert into EchoAlert;"
FLOOD = [said(n / 100, f"u{n}", "heavy", "Borella") for n in range(400)]


def test_live_rules_that_pass_their_limits_give_way_to_the_last_good_ones_for_good(desk_on, tmp_path):
    with desk_on(live=True) as heard:
        heard.desk.apply_rules(ECHO)
        heard.desk.apply_rules(SELF_JOIN)
        assert (len(heard.play(*FLOOD).alerts), heard.desk.rules.text) == (400, ECHO)
    assert (tmp_path / "store.db-stopped.siddhi").read_text() == SELF_JOIN
    with desk_on(live=True, rules=ECHO) as heard:
        assert "the last good ones are running" in str(heard.desk.health)
        assert rulebook.at_start(heard.desk.store, Rules(), from_file=False).text == ECHO
        heard.desk.apply_rules(COUNTING)
        assert heard.desk.health.ok


def test_a_replay_whose_rules_pass_their_limits_says_so(desk_on):
    with pytest.raises(RulesError, match="were stopped"), desk_on(rules=SELF_JOIN) as heard:
        heard.play(*FLOOD)


def test_a_number_past_64_bits_is_null_in_an_alert_and_in_a_trial(desk_on):
    rules = "define stream Loop (cars long); from Loop select 'm' as message, cars * cars as cars insert into Alert;"
    with desk_on(rules=rules) as heard:
        assert send(heard, 3, 2**40) == [("m", 9), ("m", None)]
        assert backtest.run(heard.desk.store, rules, Rules()).alerts == heard.alerts


def test_a_list_that_the_rules_nest_without_end_is_null_in_an_alert_and_then_stops_those_rules(desk_on):
    rules = """define stream Loop (cars long); define table Last (key int, nest object);
        from Loop left outer join Last select 1 as key, list:create(Last.nest) as nest, cars insert into Next;
        from Next select key, nest update or insert into Last on Last.key == key;
        from Next[cars > 0] select 'm' as message, nest as cars insert into Alert;"""
    with desk_on(rules=rules, live=True) as heard:
        assert send(heard, 0, 1, *[0] * 250, 1) == [("m", [[None]]), ("m", None)]
        with heard.desk.store.read() as db:
            assert alerts.latest(db, 9) == heard.alerts
        send(heard, *[0] * 20_000)
        assert "nested ever more deeply" in str(heard.desk.health)


@pytest.mark.parametrize(
    ("lat", "shown"), [("6.9", [(1, LAST_TIME)]), ("91.0", []), ("convert(cars, 'double') * 1e308", [])]
)
def test_a_condition_with_wild_numbers_is_kept_in_bounds_or_left_off_the_map(desk_on, lat, shown):
    rules = f"""define stream Loop (cars long); -- For 999999999999 years.
        from Loop select 'Here' as place, {lat} as lat, 79.9 as lon, 4 as level,
            cars * cars as people, cars * cars as level_lasts insert into Condition;"""
    with desk_on(rules=rules) as heard:
        send(heard, 2**40)
    with desk_on(rules=rules) as heard:
        assert [(each.people, each.level_until) for each in heard.conditions.values()] == shown


def test_the_server_can_be_imported_where_there_are_no_resource_limits():
    code = "import sys, signal; sys.modules['resource'] = None; del signal.SIGALRM; import roadpulse.desk.desk"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
