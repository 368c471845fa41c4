import subprocess
import sys

import msgspec
import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.transport.broker.settings import PASSWORD, Broker


@pytest.mark.parametrize(
    ("url", "hosts"),
    [
        ("stomp://mq.example", [("mq.example", 61613)]),
        ("stomp+ssl://mq.example/", [("mq.example", 61612)]),
        ("stomp://a:1, b_2:2,[::1]:3", [("a", 1), ("b_2", 2), ("::1", 3)]),
    ],
)
def test_a_url_lists_its_hosts_in_order(url, hosts):
    assert Broker(url).hosts == hosts


@pytest.mark.parametrize(
    ("table", "mend"),
    [
        ({"url": "localhost:61613"}, "stomp://HOST:PORT"),
        ({"url": "tcp://localhost:61616"}, "stomp://HOST:PORT"),
        ({"url": "stomp://"}, "stomp://HOST:PORT"),
        ({"url": "stomp://a..b"}, "stomp://HOST:PORT"),
        ({"url": "stomp://a:70000"}, "stomp://HOST:PORT"),
        ({"url": "stomp://a:1,"}, "stomp://HOST:PORT"),
        ({"destination": "Feed"}, "/topic/NAME"),
        ({"destination": "/queue/>"}, "/queue/NAME"),
        ({"subscription": "a,b"}, "letters"),
        ({"ca_file": "ca.pem"}, r"stomp\+ssl"),
        ({"user": "a\nb"}, "one line"),
        ({"password": "x"}, "unknown field"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_mend(table, mend):
    with pytest.raises(msgspec.ValidationError, match=mend):
        msgspec.convert(table, Broker)


def test_a_password_in_the_url_is_refused_and_not_repeated():
    with pytest.raises(RoadpulseError, match=PASSWORD) as caught:
        Broker("stomp://me:sesame@localhost")
    assert "sesame" not in str(caught.value)


def test_a_user_needs_a_password_in_the_environment(monkeypatch):
    monkeypatch.delenv(PASSWORD, raising=False)
    with pytest.raises(RoadpulseError, match=PASSWORD):
        Broker(user="me").password()


def test_a_password_leaves_this_machine_in_the_clear_only_if_asked(monkeypatch):
    monkeypatch.setenv(PASSWORD, "sesame")
    with pytest.raises(RoadpulseError, match=r"in the clear. Use stomp\+ssl://"):
        Broker("stomp://localhost,mq.example", user="me").password()
    assert Broker("stomp+ssl://mq.example", user="me").password() == "sesame"
    assert Broker("stomp://mq.example", user="me", cleartext=True).password() == "sesame"


def test_each_replay_has_a_queue_of_its_own():
    live = Broker(destination="/topic/Feed")
    first, second = live.for_replay(), live.for_replay()
    assert first.destination != second.destination
    assert (first.is_replay, first.is_topic, live.is_replay) == (True, False, False)


def test_settings_do_not_import_stomp():
    code = "import sys, roadpulse.transport.broker.settings; sys.exit('stomp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
