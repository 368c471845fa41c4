import threading

import pytest

from roadpulse.app.consumers import consumer_for, table_for
from roadpulse.app.settings import ConsumerSettings, ReceiverSettings, Settings
from roadpulse.model.errors import RoadpulseError


def test_a_url_gets_its_own_tables_login_and_a_search_engine_never_the_receivers():
    settings = Settings(consumers=(ConsumerSettings(url="http://127.0.0.1:1", user="own"),))
    urls = "http://127.0.0.1:1", "soap://127.0.0.1:2", "opensearch://127.0.0.1:3/roads"
    assert [table_for(url, settings, ReceiverSettings(user="desk")).user for url in urls] == ["own", "desk", None]


@pytest.mark.parametrize(("plain", "safe"), [("http", "https"), ("soap", "soaps"), ("opensearch", "opensearch+https")])
def test_a_password_leaves_this_machine_in_the_clear_only_if_asked(monkeypatch, plain, safe):
    def opened(url, **keys):  # A consumer connects only when it has something to send.
        consumer_for(ConsumerSettings(url=url, **{"user": "desk", **keys}), threading.Event()).close()

    monkeypatch.setenv("ROADPULSE_PASSWORD", "sesame")
    with pytest.raises(RoadpulseError, match="password in the clear") as refusal:
        opened(f"{plain}://cep.example:9763")
    assert f"Use {safe}://" in str(refusal.value)
    opened(f"{safe}://cep.example:9763")
    opened(f"{plain}://localhost:9763")
    opened(f"{plain}://cep.example:9763", cleartext=True)
    opened(f"{plain}://cep.example:9763", user=None)


def test_a_worker_takes_cleartext_from_beside_the_receivers_user(monkeypatch):
    def opened(**keys):
        table = table_for("http://serve.example:9763", Settings(), ReceiverSettings(user="desk", **keys))
        consumer_for(table, threading.Event()).close()

    monkeypatch.setenv("ROADPULSE_PASSWORD", "sesame")
    with pytest.raises(RoadpulseError, match="set cleartext = true beside `user`"):
        opened()
    opened(cleartext=True)
