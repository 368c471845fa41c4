import email
import email.policy
import json
import logging
import sqlite3
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
import pytest
from aiosmtpd.controller import Controller

from roadpulse.app.settings import NotifySettings, Settings
from roadpulse.app.system import System
from roadpulse.consumers.cep import open_consumer
from roadpulse.desk.desk import Desk
from roadpulse.desk.notifications.notifier import Notifier, Target
from roadpulse.desk.notifications.services import recipients
from roadpulse.desk.rules import Rules
from roadpulse.model.alerts import Alert
from roadpulse.model.errors import DeliveryRefusedError, RoadpulseError, UnavailableError
from roadpulse.store import corrections
from roadpulse.store.database import Store
from tests.events import at, said, silence
from tests.posts import recording
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stand_ins.webhook import Webhook
from tests.web.sites import jam, served, tell

TRAP = "<!channel> @everyone <@U1> <b>x</b> *y* _z_ `q` [go](https://a.example) #news &amp;\r\nBcc: b@example.org"
TRAPPED = Alert(id="1", time=at(0), rule="jam", key="k", place=TRAP, message=f"Heavy traffic at {TRAP}")


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("roadpulse.desk.notifications.notifier._FIRST_PAUSE", 0.01)


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@contextmanager
def notifying(folder, live=False, **targets):
    with closing(Store(folder / "store.db")) as store:
        desk = Desk(store, Rules(), live=live)
        with closing(Notifier(desk, targets)) as notifier, desk:
            yield desk, notifier


def service(*arguments, **options):
    (one,) = recipients(*arguments, **options)
    return one.send


def to(hook, *rules):
    return Target(service("hook", f"{hook.url}/SECRET"), rules)


def places(hook):
    return [alert["place"] for alert in hook.messages]


def test_each_target_gets_the_rules_that_it_chose(tmp_path, hook):
    with Webhook() as other, notifying(tmp_path, all=to(hook), some=to(other, "Incident")) as (desk, notifier):
        tell(desk, *jam(0, "Borella"), said(5, "chamal", place="Kandy", incident="accident"))
        eventually(notifier.caught_up)
    assert (places(hook), places(other)) == (["Borella", "Kandy"], ["Kandy"])
    assert [request.headers["Idempotency-Key"] for request in hook.requests] == [each["id"] for each in hook.messages]


def test_a_rule_that_does_not_exist_is_pointed_out(tmp_path, hook, caplog):
    with notifying(tmp_path, hook=to(hook, "jam", "jamm")):
        assert ["'jamm'" in message for message in caplog.messages] == [True]


def test_a_silent_service_holds_up_neither_the_desk_nor_another_service(tmp_path, hook):
    hook.open.clear()
    with Webhook() as other, notifying(tmp_path, slow=to(hook), quick=to(other)) as (desk, _):
        tell(desk, *jam(0, "Borella"))
        eventually(lambda: hook.requests)
        tell(desk, *jam(5, "Kandy"))
        eventually(lambda: places(other) == ["Borella", "Kandy"])
        assert places(hook) == []
        hook.open.set()


def test_a_failing_service_is_a_problem_until_it_has_had_everything_in_order(tmp_path, hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.usual = 500, b"No such hook: /SECRET"
    with notifying(tmp_path, pager=to(hook)) as (desk, notifier):
        tell(desk, *jam(0, "Borella"), *jam(5, "Kandy"))
        assert eventually(lambda: str(notifier.health)).startswith(
            "Notifications to pager are failing: it answered 500."
        )
        hook.usual = 200, b""
        eventually(lambda: notifier.caught_up() and notifier.health.ok)
    assert places(hook) == ["Borella", "Kandy"]
    assert "SECRET" not in caplog.text
    assert b"SECRET" not in (tmp_path / "store.db").read_bytes()


def test_a_restart_repeats_none_and_sends_what_was_waiting(tmp_path, hook):
    with notifying(tmp_path, hook=to(hook)) as (desk, notifier):
        tell(desk, *jam(0, "Borella"))
        eventually(notifier.caught_up)
        hook.usual = 503, b""
        tell(desk, *jam(5, "Kandy"))
    hook.usual = 200, b""
    for _ in range(2):
        with notifying(tmp_path, hook=to(hook)) as (_, notifier):
            eventually(notifier.caught_up)
    assert places(hook) == ["Borella", "Kandy"]


def test_alerts_of_a_run_that_notified_nobody_are_never_sent(tmp_path, hook):
    for minute, place, targets in [
        (0, "Borella", {"hook": to(hook)}),
        (5, "Kandy", {}),
        (9, "Dehiwala", {"hook": to(hook)}),
    ]:
        with notifying(tmp_path, **targets) as (desk, notifier):
            tell(desk, *jam(minute, place))
            eventually(lambda n=notifier: n.caught_up())
    assert [alert["place"] for alert in hook.messages if alert["rule"] == "jam"] == ["Borella", "Dehiwala"]


def test_deleting_the_last_alert_does_not_hide_the_next(tmp_path, hook):
    with notifying(tmp_path, hook=to(hook)) as (desk, notifier):
        tell(desk, *jam(0, "Borella"))
        eventually(notifier.caught_up)
        with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
            db.execute("DELETE FROM alerts")
        tell(desk, *jam(5, "Kandy"))
        eventually(notifier.caught_up)
    assert places(hook) == ["Borella", "Kandy"]


def test_a_replay_into_the_store_leaves_what_was_waiting(tmp_path, hook):
    hook.usual = 503, b""
    with notifying(tmp_path, live=True, hook=to(hook)) as (desk, _):
        tell(desk, *jam(0, "Borella"))
    with notifying(tmp_path) as (desk, _):
        tell(desk, *jam(5, "Kandy"))
    hook.usual = 200, b""
    with notifying(tmp_path, live=True, hook=to(hook)) as (_, notifier):
        eventually(notifier.caught_up)
    assert places(hook) == ["Borella"]


def test_a_refused_alert_is_set_aside_shown_and_can_be_sent_again(tmp_path, hook):
    hook.replies = [(400, b"")] * 2
    with notifying(tmp_path, pager=to(hook)) as (desk, notifier), served(desk, notifier=notifier) as site:
        tell(desk, *jam(0, "Borella"), *jam(2, "Dehiwala"), *jam(30, "Kandy"))
        eventually(notifier.caught_up)
        assert (places(hook), "pager refused" in str(notifier.health)) == (["Kandy"], True)
        first, second = site.http.get("/api/notifications").json()
        assert (first["target"], first["refused"], first["alert"]["place"]) == ("pager", "it answered 400", "Borella")
        assert site.http.post("/api/notifications/discard", json={"ids": [second["id"]]}).json() == {"notifications": 1}
        site.http.post("/api/notifications/retry", json={})
        eventually(notifier.caught_up)
        assert (places(hook), notifier.health.ok) == (["Kandy", "Borella"], True)


@pytest.mark.parametrize(("header", "seconds"), [("120", 120), ("Wed, 21 Oct 2099 07:28:00 GMT", 3600), ("soon", 0)])
def test_a_service_says_how_long_to_wait(hook, header, seconds):
    hook.usual = 429, b"", {"Retry-After": header}
    with pytest.raises(UnavailableError) as caught:
        service("hook", hook.url)(TRAPPED)
    assert caught.value.retry_seconds == seconds


def test_slack_says_how_long_to_wait(hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"{hook.url}/")
    hook.usual = 429, b"rate_limited", {"Retry-After": "30"}
    with pytest.raises(UnavailableError) as caught:
        service("chat", "slack://T1/B1/SECRET")(TRAPPED)
    assert caught.value.retry_seconds == 30


def test_each_withdrawal_has_its_own_idempotency_key_and_keeps_it_when_tried_again(tmp_path, hook):
    hook.replies = [(200, b""), (503, b"")]
    with notifying(tmp_path, hook=to(hook)) as (desk, notifier):
        tell(desk, said(0, "a", None, "Borella", incident="accident", id="1"))
        for dismissed in True, False, True, False:
            desk.correct(corrections.dismiss, "1", dismissed)
        eventually(notifier.caught_up)
    keys = [request.headers["Idempotency-Key"] for request in hook.requests]
    assert (len(keys), len(set(keys)), keys[1]) == (6, 5, keys[2])


@pytest.mark.parametrize("names", [("pager", "radio"), (None, "radio"), ("pager", None)])
def test_a_target_that_is_renamed_gets_what_waited_for_it(tmp_path, hook, names):
    for name, status in zip(names, (503, 200), strict=True):
        hook.usual, notify = (status, b""), NotifySettings(url=hook.url, name=name)
        with System(Settings(store=tmp_path / "store.db", region="none", notify=(notify,))) as system:
            tell(system.open_desk(live=True), *jam(0, "Borella") if status == 503 else ())
            eventually(lambda s=status: s == 503 or system.notifier.caught_up())
    assert places(hook) == ["Borella"]


def test_nothing_is_tried_before_that_time(tmp_path, hook):
    hook.replies = [(429, b"", {"Retry-After": "600"})]
    with notifying(tmp_path, hook=to(hook)) as (desk, notifier):
        tell(desk, *jam(0, "Borella"))
        eventually(lambda: not notifier.health.ok)
        tell(desk, *jam(5, "Kandy"))
        threading.Event().wait(0.3)  # Thirty times the usual pause.
    assert len(hook.requests) == 1


def test_each_telegram_chat_has_its_own_rate_and_its_own_fate(hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.telegram.NotifyTelegram.notify_url", f"{hook.url}/")
    group, person = sorted(
        recipients("chat", "tgram://123456789:SECRET/-1001/42"), key=lambda each: -each.pause_seconds
    )
    assert (group.pause_seconds > 3, person.pause_seconds) == (True, 1)
    hook.replies = [(429, {"description": "Too Many Requests: retry after 17"}), (403, {"description": "Forbidden"})]
    with pytest.raises(UnavailableError) as caught:
        group.send(TRAPPED)
    with pytest.raises(DeliveryRefusedError, match="403"):
        person.send(TRAPPED)
    assert (caught.value.retry_seconds, len(hook.requests)) == (17, 2)


def test_after_an_outage_one_summary_stands_for_the_stale_alerts(tmp_path, hook):
    hook.usual = 503, b""
    with notifying(tmp_path, live=True, hook=to(hook, "jam")) as (desk, _):
        tell(desk, *jam(0, "Borella"), *jam(100, "Kandy"), *jam(200, "Dehiwala"), *jam(240, "Maradana"), silence(245))
    hook.usual = 200, b""
    with notifying(tmp_path, live=True, hook=to(hook, "jam")) as (_, notifier):
        eventually(notifier.caught_up)
    assert [alert["message"] for alert in hook.messages] == [
        "3 alerts could not be sent in time (3 jam). Still open: Heavy traffic at Dehiwala, reported by 2 people.",
        "Heavy traffic at Maradana, reported by 2 people.",
    ]


def test_removing_one_unnamed_target_sends_the_other_nothing_again(tmp_path, hook):
    def run(*urls, minute):
        notify = tuple(NotifySettings(url=url) for url in urls)
        with System(Settings(store=tmp_path / "store.db", region="none", notify=notify)) as system:
            tell(system.open_desk(live=True), *jam(minute, "Kandy" if minute else "Borella"))
            eventually(lambda: len(hook.taken) == 1 + minute)

    with Webhook(usual=(503, b"")) as down:
        run(down.url, hook.url, minute=0)
        run(hook.url, minute=1)
    assert places(hook) == ["Borella", "Kandy"]


def test_an_address_that_is_gone_does_not_hold_up_or_repeat_another(tmp_path):
    delivered = []

    async def recipient(_server, _session, envelope, address, _options):
        envelope.rcpt_tos.append(address)
        return "550 No such user" if address.startswith("gone") else "250 OK"

    async def handle(_server, _session, envelope):
        delivered.extend(envelope.rcpt_tos)
        return "250 OK"

    handler = SimpleNamespace(handle_RCPT=recipient, handle_DATA=handle)
    server = Controller(handler, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    notify = NotifySettings(
        url=f"mailto://127.0.0.1:{server.port}?from=desk@example.org&to=ok@example.org,gone@example.org"
    )
    server.start()
    try:
        with System(Settings(store=tmp_path / "store.db", region="none", notify=(notify,))) as system:
            tell(system.open_desk(live=True), *jam(0, "Borella"), *jam(5, "Kandy"))
            eventually(system.notifier.caught_up)
            assert "550" in str(system.notifier.health)
    finally:
        server.stop()
    assert delivered == ["ok@example.org"] * 2


def test_a_redirect_is_not_taken_for_a_delivery(hook):
    hook.replies = [(302, b"", {"Location": f"{hook.url}/elsewhere"})]
    with pytest.raises(UnavailableError, match="302"):
        service("hook", hook.url)(TRAPPED)


def test_a_webhooks_login_travels_in_a_header(hook):
    service("hook", f"http://me:p%40ss@127.0.0.1:{hook.port}/é?key=1")(TRAPPED)
    assert (hook.requests[0].path, hook.requests[0].headers["Authorization"]) == ("/%C3%A9?key=1", "Basic bWU6cEBzcw==")
    assert hook.messages[0]["place"] == TRAP


@pytest.mark.parametrize(
    ("chat", "address", "url", "reply"),
    [
        ("slack.NotifySlack", "webhook_url", "slack://T1/B1/SECRET", b"ok"),
        ("slack.NotifySlack", "webhook_url", "https://hooks.slack.com/services/T1/B1/SECRET", b"ok"),
        ("telegram.NotifyTelegram", "notify_url", "tgram://123456789:SECRET/42", {"ok": True}),
    ],
)
def test_a_places_name_is_neither_markup_nor_a_mention_in_a_chat(hook, monkeypatch, caplog, chat, address, url, reply):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(f"apprise.plugins.{chat}.{address}", f"{hook.url}/")
    monkeypatch.setattr(f"apprise.plugins.{chat}.request_rate_per_sec", 0)
    hook.replies, hook.usual = [(500, b"")], (200, reply)
    send = service("chat", url, timezone="Asia/Colombo")
    with pytest.raises(UnavailableError):
        send(TRAPPED)
    send(TRAPPED)
    (message,) = hook.messages
    shown = " ".join(
        part.get(key, "") for part in [message, *message.get("attachments", [])] for key in ("title", "text")
    )
    assert "Heavy traffic at ‹!channel› ＠everyone" in shown
    assert "(06:30, 04 Mar 2024)" in shown
    assert [mark for mark in ("<!", "<@", "<b>x", "@", "*y", "_z", "`", "](", "://", "#") if mark in shown] == []
    assert "&amp;amp;" in shown
    assert "SECRET" in hook.requests[0].path
    assert "SECRET" not in caplog.text


def test_an_email_has_the_words_as_they_are_and_no_more_recipients():
    envelopes = []

    async def handle(_server, _session, envelope):
        envelopes.append(envelope)
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=handle), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    server.start()
    try:
        url = f"mailto://127.0.0.1:{server.port}?from=desk@example.org&to=me@example.org"
        service("mail", url, replay=True)(TRAPPED)
    finally:
        server.stop()
    (envelope,) = envelopes
    mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.rcpt_tos, mail["Bcc"]) == (["me@example.org"], None)
    assert mail["Subject"].startswith("Replayed alert: <!channel> @everyone")
    assert "<b>x</b>" in mail.get_body(["plain"]).get_content()
    assert not (html := mail.get_body(["html"])) or "<b>x</b>" not in html.get_content()


@pytest.mark.parametrize(
    "url", ["SECRET", "slak://SECRET", "http://127.0.0.1:SECRET", "https:///SECRET", "tgram://SECRET"]
)
def test_a_wrong_url_is_explained_and_not_quoted(url, caplog):
    with pytest.raises(RoadpulseError, match="notifications to pager") as caught:
        service("pager", url)
    assert "SECRET" not in str(caught.value) + caplog.text


def test_a_replay_notifies_only_when_asked_and_the_demo_never(tmp_path, hook, monkeypatch):
    posts = recording(tmp_path / "posts.jsonl", 100)
    (tmp_path / "roadpulse.toml").write_text('[[notify]]\nurl_env = "HOOK"')
    assert "environment variable HOOK" in roadpulse("replay", posts, "--no-serve", "--notify", cwd=tmp_path).stderr
    monkeypatch.setenv("HOOK", hook.url)
    assert roadpulse("replay", posts, "--no-serve", cwd=tmp_path).stdout
    with Running(tmp_path, "demo", "--port", 0, "--speed", "max") as demo:
        demo.says("The replay is over")
    assert hook.requests == []
    printed = roadpulse("replay", posts, "--no-serve", "--notify", cwd=tmp_path, check=True).stdout
    assert hook.messages == [json.loads(line) for line in printed.splitlines()]


def test_a_server_that_is_killed_loses_no_notification(tmp_path, hook):
    hook.usual = 503, b""
    port = free_port()
    (tmp_path / "roadpulse.toml").write_text(f'[[notify]]\nurl = "{hook.url}/SECRET"')
    with Running(tmp_path, "serve", "--port", 0, "--http-port", port, "--thrift-port", 0) as serve:
        health = f"{serve.url}/healthz"
        with closing(open_consumer(f"http://127.0.0.1:{port}")) as consumer:
            consumer.consume([*jam(0, "Borella"), *jam(5, "Kandy")])
        eventually(lambda: "Notifications to target 1 are failing" in httpx.get(health, trust_env=False).text)
        serve.kill()
        assert "SECRET" not in serve.messages
        hook.usual = 200, b""
        serve.start()
        eventually(lambda: len(hook.taken) == 2)
    assert places(hook) == ["Borella", "Kandy"]
