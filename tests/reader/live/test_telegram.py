import logging

import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.model.posts import Point
from roadpulse.reader.live.source import HOUR, MINUTE, SECOND
from roadpulse.reader.live.telegram import TelegramSettings
from tests.programs import eventually
from tests.stand_ins.telegram import CHANNEL, DRIVER, FakeTelegram

NAMELESS = {"id": 12, "first_name": "city_police"}
PRIVATE = {"id": 11, "type": "private", "username": "amal_drives"}
HERE = {"location": {"latitude": 6.9, "longitude": 79.8, "horizontal_accuracy": 20}}


@pytest.fixture
def bot(clock, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", FakeTelegram.token)
    with FakeTelegram(clock.now) as stand_in:
        yield stand_in


@pytest.fixture
def start(bot, follow):
    usual = {"url": bot.url, "chats": ["@city_traffic", CHANNEL["id"]]}
    return lambda start=True, **table: follow(also=[TelegramSettings(**usual | table)], start=start)


def test_groups_and_channels_give_posts_whose_authors_cannot_be_taken(bot, start, clock):
    bot.post("An old crash", at=clock.time - HOUR)
    run = start().connected()
    key = bot.post("Jam")
    bot.post("", NAMELESS, caption="Crash")
    closed = bot.post("Closed", chat=CHANNEL)
    bot.post("Closed", forward_origin={"type": "channel", "chat": CHANNEL, "message_id": 4})
    bot.post("Jam is over", edit_of=key)
    assert run.texts(5) == ["Jam", "Crash", "Closed", "Closed", "Jam is over"]
    assert [(post.author, post.author_name, post.poster, post.original_id) for post in run.posts] == [
        ("amal_drives", None, None, None),
        ("12", "city_police", None, None),
        ("city_police", None, None, None),
        ("city_police", None, "amal_drives", closed),
        ("amal_drives", None, None, key),
    ]
    assert (run.posts[0].id, run.posts[0].url) == (key, "https://t.me/City_Traffic/2")


def test_other_chats_direct_messages_and_what_is_no_post_are_passed_over(bot, start, caplog):
    run = start().connected()
    bot.post("Jam", chat={"id": -5, "type": "group", "title": "Strangers"})
    bot.post("Jam", chat=PRIVATE)
    bot.post("/start")
    bot.post("", sticker={"emoji": "🚗"})
    bot.send({"my_chat_member": {}})
    bot.send({"message": {"message_id": "odd"}})
    bot.post("Crash")
    assert run.texts(1) == ["Crash"]
    assert "add -5 to chats" in caplog.text
    eventually(lambda: not bot.updates)


def test_keywords_narrow_the_chats_and_not_what_is_written_to_the_bot(bot, start):
    run = start(keywords=["jam"], direct=True).connected()
    bot.post("Pyjamas")
    bot.post("A JAM")
    bot.post("Crash", chat=PRIVATE)
    assert run.texts(2) == ["A JAM", "Crash"]
    assert run.posts[1].url is None


def test_a_shared_location_goes_with_what_its_sender_writes_before_or_after(bot, start, clock):
    run = start().connected()
    first = bot.post("Crash")
    bot.post("", NAMELESS, **HERE)
    bot.post("Flood", NAMELESS)
    bot.post("", DRIVER, **HERE)
    run.texts(3)
    clock.time += 6 * MINUTE
    bot.post("Elsewhere")
    assert run.texts(4) == ["Crash", "Flood", "Crash", "Elsewhere"]
    point = Point(6.9, 79.8, 20)
    assert [(post.point, post.original_id) for post in run.posts] == [
        (None, None),
        (point, None),
        (point, first),
        (None, None),
    ]


@pytest.mark.parametrize("halves", [("Crash", ""), ("", "Crash")])
def test_a_restart_does_not_part_a_location_from_its_text(bot, start, clock, tmp_path, halves):
    def send(text):
        bot.post(text, **{} if text else HERE)
        eventually(lambda: not bot.updates)

    run = start().connected()
    send(halves[0])
    run.stop()
    run = start().connected()
    send(halves[1])
    assert (run.texts(1), run.posts[0].point) == (["Crash"], Point(6.9, 79.8, 20))
    clock.time += 7 * MINUTE
    send("/start")
    assert "Crash" not in (tmp_path / "state/telegram-unpaired.json").read_text()


def test_no_update_is_confirmed_before_its_post_is_safe(bot, start):
    run = start(start=False)
    run.gives_receipts = False
    run.start().connected()
    bot.post("Jam")
    run.texts(1)
    run.stop()
    assert len(bot.updates) == 1
    assert start().texts(1) == ["Jam"]
    eventually(lambda: not bot.updates)


def test_a_gap_of_many_pages_comes_whole_before_any_tick(bot, start, clock):
    start().connected().stop()
    for number in range(250):
        bot.post(str(number), at=clock.time + number * MINUTE)
    clock.time += 5 * HOUR
    run = start()
    assert run.texts(250) == [str(number) for number in range(250)]
    assert all(message.post.id for message in run.messages[:250])


def test_numbers_that_start_anew_after_a_quiet_week_lose_nothing(bot, start):
    run = start().connected()
    bot.post("Before")
    eventually(lambda: run.posts and not bot.updates)
    bot.next_id = 5
    bot.post("After")
    assert run.texts(2) == ["Before", "After"]


def test_refusals_are_waited_out_and_the_token_reaches_no_log(bot, start, clock, caplog):
    caplog.set_level(logging.DEBUG)
    bot.faults.append({"error_code": 429, "description": "Too Many Requests", "parameters": {"retry_after": 34}})
    bot.faults.append({"error_code": 409, "description": f"Conflict: {bot.token} has a webhook"})
    bot.faults.append({"error_code": 502})
    clock.skips = MINUTE
    start().connected()
    assert clock.sleeps == [34 * SECOND, 10 * SECOND, 20 * SECOND]
    assert "Another program reads this bot" in caplog.text
    assert "HTTP Request" in caplog.text
    assert bot.token.partition(":")[2] not in caplog.text


def test_a_missing_or_wrong_token_is_said_at_once(bot, start, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:wrong")
    assert "Unauthorized). Set TELEGRAM_BOT_TOKEN" in start().failure()
    monkeypatch.delenv("TELEGRAM_BOT_TOKEN")
    with pytest.raises(RoadpulseError, match="BotFather"):
        start()
