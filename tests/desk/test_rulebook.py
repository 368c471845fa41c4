from contextlib import closing

import pytest

from roadpulse.desk.rules import DEFAULT_RULES, Rules, backtest, rulebook
from roadpulse.model.errors import ConflictError, RoadpulseError
from roadpulse.model.times import to_ms
from roadpulse.store import rule_versions
from roadpulse.store.database import Store
from tests.events import at, said, stamped

PACE = """define stream Report (post_id string); define stream Loop (cars int);
    from Report#window.time(10 min) select convert(count(), 'string') as message insert into PaceAlert;
    from Loop select convert(cars, 'string') as message insert into LoopAlert;"""
ENDLESS = """define stream Report (post_id string); define stream A (message string);
    from Report select post_id as message insert into A; from A insert into A; from A insert into Alert;"""


def doubling(join):
    """Each query multiplies what the one before it gives."""
    start = "define stream Report (post_id string); from Report select post_id as message insert into S0;"
    return start + "".join(join.format(n=n, next=n + 1) for n in range(40)) + "from S40 insert into Alert;"


GREEDY = doubling("from S{n} select str:concat(message, message) as message insert into S{next};")
SLOW = f"""define stream Report (post_id string);
    from Report[str:regexp(str:concat('{"a" * 60}', post_id), '(a+)+b')] select 'm' as message insert into Alert;"""


def reports(*minutes):
    return stamped([said(minute, f"driver{minute}", "heavy", "Borella") for minute in minutes], run="")


def test_a_trial_of_the_running_rules_gives_the_alerts_that_they_raised(desk_on):
    with desk_on() as heard:
        heard.send(*reports(0, 1, 500, 501, 1000, 1001))
        whole = backtest.run(heard.desk.store, DEFAULT_RULES, Rules())
        part = backtest.run(heard.desk.store, DEFAULT_RULES, Rules(), to_ms(at(501)), to_ms(at(1001)))
    assert (whole.alerts, whole.by_rule, whole.complete) == (heard.alerts, {"jam": 3}, True)
    assert part.alerts == heard.alerts[1:2]


@pytest.mark.parametrize(
    ("rules", "limit", "cause"), [(GREEDY, 20, "memory"), (SLOW, 1, "seconds|memory")], ids=["big", "slow"]
)
def test_costly_rules_are_stopped_and_never_applied(desk_on, monkeypatch, rules, limit, cause):
    monkeypatch.setattr(backtest, "SECONDS", limit)
    monkeypatch.setattr(backtest, "MEMORY", 300_000_000)
    with desk_on() as heard:
        heard.send(*reports(0))
        outcome = backtest.run(heard.desk.store, rules, Rules())
        assert not outcome.complete
        assert "stopped" in outcome.stopped
        with pytest.raises(RoadpulseError, match=cause):
            heard.desk.apply_rules(rules)
        assert [alert.rule for alert in heard.send(*reports(1)).alerts] == ["jam"]


def test_a_trial_counts_an_alert_once_as_the_store_does(desk_on):
    rules = "define stream Report (place string); from Report select place as message insert into Alert;"
    with desk_on(rules=rules) as heard:
        heard.send(*reports(0, 0, 1))
        assert backtest.run(heard.desk.store, rules, Rules()).total == len(heard.alerts) == 2


def test_rules_that_never_end_are_refused_even_with_no_history(desk_on):
    with desk_on() as heard, pytest.raises(RoadpulseError, match=r"without end|loop"):
        heard.desk.apply_rules(ENDLESS)


def test_applied_rules_start_with_full_windows_and_raise_nothing_for_the_past(desk_on):
    with desk_on() as heard:
        heard.send(*reports(0, 20, 21)).alerts.clear()
        heard.desk.apply_rules(PACE)
        assert (heard.alerts, [*heard.conditions]) == ([], ["Borella"])
        heard.send(*reports(22))
        heard.desk.accept("Loop", [(to_ms(at(23)), 7)])
        heard.desk.settle()
        assert [alert.message for alert in heard.alerts] == ["3", "7"]


def test_the_last_change_wins_between_applied_rules_and_a_file(desk_on, tmp_path):
    def at_start(file):
        with closing(Store(tmp_path / "store.db")) as store:
            return rulebook.at_start(store, Rules(file or DEFAULT_RULES), from_file=bool(file)).text

    def origin(desk):
        with desk.store.read() as db:
            return rulebook.origin(db, desk.rules.text)

    first, second = f"{DEFAULT_RULES}-- 1", f"{DEFAULT_RULES}-- 2"
    assert at_start(first) == first
    with desk_on(rules=first) as heard:
        assert origin(heard.desk) == "file"
        heard.desk.apply_rules(PACE)
        assert origin(heard.desk) == "applied"
    assert [at_start(None), at_start(first), at_start(second), at_start(None)] == [PACE, PACE, second, DEFAULT_RULES]
    assert (tmp_path / "store.db-replaced.siddhi").read_text() == PACE
    assert at_start(second) == at_start(second) == second
    with closing(Store(tmp_path / "store.db")) as store, store.read() as db:
        history = [(each.origin, rulebook.text_of(db, each)) for each in reversed(rule_versions.newest(db, 9))]
    assert history == [
        ("file", first),
        ("applied", PACE),
        ("file", second),
        ("default", DEFAULT_RULES),
        ("file", second),
    ]


def test_of_two_changes_that_are_prepared_at_once_only_the_first_is_applied(desk_on, monkeypatch):
    def overtaken(*_):
        monkeypatch.setattr(backtest, "prepare", lambda *_: None)
        heard.desk.apply_rules(PACE, 0)

    monkeypatch.setattr(backtest, "prepare", overtaken)
    with desk_on() as heard:
        with pytest.raises(ConflictError):
            heard.desk.apply_rules("@app:defaults(jam_people = 3)", 0)
        assert heard.desk.running_rules() == (PACE, 2, "applied")


def test_going_back_passes_over_rules_that_were_stopped_before_and_ends_at_the_defaults(tmp_path):
    good, bad, worse = (f"{PACE} -- {name}" for name in ("good", "bad", "worse"))
    with closing(Store(tmp_path / "store.db")) as store:
        with store.write() as db:
            rulebook.save_applied(db, bad, good, None)
        assert rulebook.go_back(store, bad, "Too much.") == good
        with store.write() as db:
            rulebook.save_applied(db, bad, good, None)
            rulebook.save_applied(db, worse, bad, None)
        assert rulebook.go_back(store, worse, "Too much.") == good
        assert rulebook.go_back(store, good, "Too much.") == DEFAULT_RULES
        with store.read() as db:
            assert "the default ones are running. Too much. Open version 6" in rulebook.why_stopped(db)


def test_a_trial_lists_what_is_gained_and_lost_by_rule_within_its_dates(desk_on):
    draft = "@app:defaults(jam_people = 3) from Report[post_id == author] select 'x' as message insert into OddAlert;"
    with desk_on() as heard:
        heard.send(*reports(0, 1, 500, 501, 502, 1000, 1001))
        odd = stamped([said(1500, "odd", "light", "Kandy", id="odd")], run="")
        heard.send(*odd)
        whole = backtest.run(heard.desk.store, draft, Rules()).changes
        part = backtest.run(heard.desk.store, draft, Rules(), to_ms(at(400)), to_ms(at(1200))).changes
    assert {rule: (it.gained, it.lost, it.changed) for rule, it in whole.items()} == {
        "jam": (0, 2, 1),
        "odd": (1, 0, 0),
    }
    assert whole["jam"].lost_alerts == [heard.alerts[2], heard.alerts[0]]
    assert [alert.time for alert in whole["odd"].gained_alerts] == [at(1500)]
    assert ([*part], part["jam"].lost_alerts, part["jam"].changed) == (["jam"], [heard.alerts[2]], 1)
