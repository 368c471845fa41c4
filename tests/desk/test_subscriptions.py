"""Targets that follow a watch, or get bulletins at set times. Minute 0 is 06:30 on a Monday in Colombo."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from roadpulse.app.settings import load
from roadpulse.app.system import System
from roadpulse.app.watches import make_watch
from roadpulse.desk.bulletin import Newsreader
from roadpulse.desk.desk import Desk
from roadpulse.desk.language import built_in
from roadpulse.desk.notifications.notifier import Notifier, Target
from roadpulse.desk.notifications.services import recipients
from roadpulse.desk.notifications.subscriptions import TargetSubscription
from roadpulse.desk.rules import Rules
from roadpulse.model.alerts import Alert
from roadpulse.model.annotated import Spot
from roadpulse.model.errors import RoadpulseError, UnavailableError
from roadpulse.model.times import to_ms
from roadpulse.model.watches import parse_clock
from roadpulse.store import corrections, watches
from roadpulse.store.database import Store
from tests.events import at, said
from tests.programs import eventually
from tests.stand_ins.webhook import Webhook
from tests.web.sites import colombo, jam, tell


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("roadpulse.desk.notifications.notifier.POLL_SECONDS", 0.01)
    monkeypatch.setattr("roadpulse.desk.notifications.notifier._FIRST_PAUSE", 0.01)


def save(store, **parts):
    with store.write() as db:
        watches.save(db, make_watch("Home", colombo(), places=["Borella"], **parts), is_new=False)


@contextmanager
def following(folder, time, *times, watch=None, rules=(), zone="Asia/Colombo", **parts):
    """Yield a live desk with one target. `reach` sets the wall clock, and returns what has been sent by then."""
    world = SimpleNamespace(time=time, readings=0, sent=[], is_down=False)

    def clock():
        world.readings += 1
        return to_ms(world.time)

    def send(alert):
        if world.is_down:
            raise UnavailableError("no answer")
        world.sent.append(alert)

    def reach(time):
        world.time = time
        enough = world.readings + 4  # Each round of the sender reads the clock twice.
        eventually(lambda: world.readings >= enough and (world.is_down or notifier.caught_up()))
        return [alert.message for alert in world.sent]

    subscription = TargetSubscription(Newsreader(built_in(), ZoneInfo(zone)), watch, [*map(parse_clock, times)], clock)
    with closing(Store(folder / "store.db")) as store:
        if watch == "home":
            save(store, **parts)
        desk = Desk(store, Rules(), live=True)
        with closing(Notifier(desk, {"chat": Target(send, rules, subscription=subscription)})) as notifier, desk:
            world.desk, world.reach, world.notifier = desk, reach, notifier
            yield world


JAM = "Heavy traffic at Borella, reported by 2 people."
QUIET = "Traffic at {}.\nNo jams or incidents are reported."


def test_a_target_gets_what_is_in_its_watch_and_hours_and_all_that_follows_it_up(tmp_path):
    with following(tmp_path, at(0), watch="home", hours=["06:00-07:00"]) as world:
        tell(world.desk, *jam(0, "Borella"), *jam(2, "Wellawatte"))
        tell(world.desk, said(5, "chamal", place="Borella", incident="hazard", id="1"))
        assert world.reach(at(5))[0] == JAM
        world.reach(at(40))
        world.desk.correct(corrections.move, "1", Spot("Kandy", 7.29, 80.63, 300, None))
        tell(world.desk, said(40, "amal", "clear", "Borella"), said(41, "dilan", place="Borella", incident="flood"))
        world.reach(at(42))
    assert [alert.message for alert in world.sent if alert.rule != "cause"] == [
        JAM,
        "A hazard reported at Borella.",
        "Correction: A hazard reported at Kandy.",
        "The jam at Borella has cleared.",
    ]


def test_what_is_still_there_when_the_hours_begin_is_sent_then_and_only_once(tmp_path):
    with following(tmp_path, at(0), watch="home", hours=["07:00-09:00"]) as world:
        tell(world.desk, *jam(0, "Borella"), *jam(2, "Wellawatte"))
        assert [world.reach(at(minute)) for minute in (29, 30, 31)] == [[], [JAM], [JAM]]
    with following(tmp_path, at(32), watch="home", hours=["07:00-09:00"]) as world:
        assert world.reach(at(33)) == []


def test_a_watch_that_is_missing_is_a_problem_until_it_is_made(tmp_path):
    with following(tmp_path, at(0), watch="Home") as world:
        tell(world.desk, *jam(0, "Borella"))
        assert world.reach(at(2)) == []
        assert "follows the watch 'Home', but there is none" in world.notifier.health.problems[0]
        save(world.desk.store)
        assert (world.reach(at(3)), world.notifier.health.ok) == ([JAM], True)


def test_a_bulletin_is_sent_once_for_each_time_across_restarts_and_never_late(tmp_path):
    def restarted(*minutes):
        with following(tmp_path, at(minutes[0]), "07:00", "08:00", "12:00") as world:
            return [world.reach(at(minute)) for minute in minutes][-1]

    assert restarted(29) == []
    assert restarted(29, 30, 31) == [QUIET.format("07:00")]
    assert restarted(32) == []
    assert restarted(95) == [QUIET.format("08:05")]
    assert restarted(400) == []
    assert restarted(24 * 60 + 30) == [QUIET.format("07:00")]


def test_a_clock_that_is_set_back_repeats_no_bulletin(tmp_path):
    with following(tmp_path, at(0), "07:00", "07:10") as world:
        assert [len(world.reach(at(minute))) for minute in (30, 40, 39, 40)] == [1, 2, 2, 2]


def test_a_bulletin_that_an_outage_has_made_old_is_dropped(tmp_path):
    with following(tmp_path, at(0), "07:00") as world:
        world.is_down = True
        world.reach(at(30))
        assert not world.notifier.caught_up()
        world.reach(at(60))
        world.is_down = False
        assert world.reach(at(61)) == []


def test_a_watchs_bulletin_comes_on_its_days_and_takes_up_where_the_last_left_off(tmp_path):
    with following(tmp_path, at(0), "06:30", "07:45", watch="home", rules=["bulletin"], days=["mon"]) as world:
        world.reach(at(0))
        tell(world.desk, *jam(10, "Borella"), *jam(70, "Wellawatte"))
        assert world.reach(at(75))[1:] == ["Home: traffic at 07:45.\nNew: heavy traffic at Borella."]
        assert len(world.reach(at(24 * 60))) == 2


@pytest.mark.parametrize("night", [datetime(2024, 3, 31, tzinfo=UTC), datetime(2024, 10, 27, tzinfo=UTC)])
def test_a_time_that_the_clocks_skip_or_repeat_has_one_bulletin(tmp_path, night):
    with following(tmp_path, night, "02:30", zone="Europe/Berlin") as world:
        assert len([world.reach(night + timedelta(minutes=minute)) for minute in (30, 90, 150)][-1]) == 1


def test_a_chat_gets_a_bulletin_whole_and_in_lines(monkeypatch):
    text = "\n".join(f"Heavy traffic at <{number}>, {'far ' * 20}out." for number in range(15))
    with Webhook() as hook:
        monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"{hook.url}/")
        hook.usual = 200, b"ok"
        (chat,) = recipients("chat", "slack://T1/B2/SECRET")
        chat.send(Alert(id="1", time=at(0), rule="bulletin", key="city", message=text))
    (shown,) = hook.messages[0]["attachments"]
    assert (shown["title"], shown["text"]) == ("Traffic bulletin", text.replace("<", "‹").replace(">", "›"))


def test_the_settings_send_a_webhook_its_bulletin_in_the_regions_zone_and_language(tmp_path):
    now = datetime.now(ZoneInfo("Asia/Colombo"))
    with Webhook() as hook:
        (file := tmp_path / "roadpulse.toml").write_text(
            f'desk.language = "de"\n[[notify]]\nurl = "{hook.url}"\nwatch = "home"\nbulletin = ["{now:%H:%M}"]'
        )
        with System(load(file)) as system:
            save(system.open_desk(live=True).store)
            eventually(lambda: hook.messages)
    (message,) = hook.messages
    assert (message["rule"], message["place"]) == ("bulletin", "Home")
    assert message["message"].endswith("Uhr.\nEs sind keine Staus oder Störungen gemeldet.")
    file.write_text('[[notify]]\nurl = "http://127.0.0.1"\nbulletin = ["7am"]')
    with pytest.raises(RoadpulseError, match="'7am' is not a time of day"):
        load(file)
