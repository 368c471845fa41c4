import logging

import pytest

from roadpulse.reader.live.mastodon import MastodonSettings
from roadpulse.reader.live.source import HOUR, MINUTE, SECOND
from tests.programs import eventually
from tests.stand_ins.mastodon import FakeMastodon
from tests.stand_ins.serving import iso


@pytest.fixture
def server(clock, monkeypatch):
    monkeypatch.delenv("MASTODON_TOKEN", raising=False)
    with FakeMastodon(clock.now) as stand_in:
        yield stand_in


@pytest.fixture
def start(server, follow):
    return lambda **table: follow(also=[MastodonSettings(**{"url": server.url, "keywords": ["#jam"]} | table)])


def test_hashtags_accounts_and_other_keywords_are_followed_and_each_post_comes_once(server, start, clock):
    server.post("An old #jam", "roads@example.org", at=clock.time - HOUR)
    run = start(accounts=["@roads@example.org"], keywords=[["#Jam", "harbour"], "road closed"]).connected()
    key = server.post("#jam at the harbour & <bridge>\nAvoid", language="en")
    for text in ("Strawberry #jam", "Road closed", "Lunch"):
        server.post(text)
    server.post("Road closed again", "roads@example.org")
    server.post("For followers", "roads@example.org", visibility="private")
    server.post("", "roads@example.org", reblog=server.statuses[key])
    clock.next_poll()
    clock.next_poll()
    text = "#jam at the harbour & <bridge>\nAvoid"
    assert sorted(run.texts(4)) == [text, text, "Road closed", "Road closed again"]
    first, boost = (post for post in run.posts if post.text == text)
    assert (first.id, first.source, first.author, first.language) == (key, "mastodon", "driver@example.org", "en")
    assert (boost.author, boost.poster, boost.original_id) == ("driver@example.org", "roads@example.org", key)


def test_a_gap_of_many_pages_comes_whole_and_in_order_before_any_tick(server, start, clock):
    start().connected().stop()
    for number in range(500):
        server.post(f"#jam {number}", at=clock.time + number * SECOND)
    clock.time += HOUR
    run = start()
    assert run.texts(500) == [f"#jam {number}" for number in range(500)]
    assert all(message.post.id for message in run.messages[:500])


def test_polling_finds_edits_and_deletions_even_after_a_restart(server, start, clock):
    edited, gone, _ = (server.post(f"#jam {number}") for number in range(3))
    run = start()
    run.texts(3)
    run.stop()
    server.edit(edited, "#jam is over")
    server.delete(gone)
    run = start()
    assert run.texts(2) == ["#jam is over", ""]
    assert [(post.original_id, post.deletes) for post in run.posts] == [(edited, None), (gone, "post")]


def test_another_servers_ids_are_not_taken_for_deleted(server, start, clock):
    server.post("#jam")
    run = start()
    run.texts(1)
    run.stop()
    with FakeMastodon(clock.now) as other:
        run = start(url=other.url).connected()
        assert (run.posts, other.requests) == ([], ["/api/v1/timelines/tag/jam"])


def test_with_a_token_the_stream_brings_changes_at_once_and_its_loss_loses_nothing(
    server, start, clock, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MASTODON_TOKEN", server.token)
    run = start().connected()
    eventually(lambda: server.subscriptions)
    server.edit(key := server.post("#jam"), "#jam is worse")
    server.delete(key)
    assert run.texts(3) == ["#jam", "#jam is worse", ""]
    server.cut()
    run.problem("stream is down")
    server.post("#jam unheard")
    eventually(lambda: clock.sleeps)
    clock.time += MINUTE
    assert run.texts(4)[3:] == ["#jam unheard"]
    assert eventually(lambda: server.subscriptions and run.live.health.ok)
    assert server.token not in caplog.text


def test_the_rate_limit_is_waited_out(server, start, clock):
    server.faults.append((429, {"X-RateLimit-Reset": iso(clock.time + 4 * MINUTE)}))
    clock.skips = 0
    assert start().problem("answered 429")
    assert eventually(lambda: clock.sleeps) == [4 * MINUTE]


def test_many_timelines_are_polled_no_faster_than_the_limit_allows(server, start, clock):
    start(keywords=[f"#jam{number}" for number in range(50)], poll_seconds=1)
    assert 50 * 5 * MINUTE / eventually(lambda: clock.sleeps)[0] < 300


def test_a_restricted_timeline_and_an_unknown_account_are_named_while_the_rest_goes_on(server, start):
    server.restricted = True
    server.post("Closed", "roads@example.org")
    run = start(accounts=["roads@example.org", "typo@example.org"])
    assert run.texts(1) == ["Closed"]
    assert run.problem("does not show /timelines/tag/jam. Set MASTODON_TOKEN")
    assert run.problem("no account typo@example.org")


def test_a_wrong_token_is_said_at_once(server, start, monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN", "wrong")
    assert "refused the token in MASTODON_TOKEN" in start().failure()
