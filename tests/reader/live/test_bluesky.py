import pytest

from roadpulse.model.times import to_ms
from roadpulse.reader.live.source import DAY, HOUR, MINUTE, SECOND
from tests.programs import eventually


@pytest.fixture(params=["url", "successor_url"])
def endpoint(request, bluesky):
    return {"url": getattr(bluesky, request.param)}


def test_accounts_are_followed_by_handle_or_did_and_filtered_by_the_server(bluesky, follow, endpoint):
    did = bluesky.account("police.example.org")
    run = follow(bluesky=endpoint | {"accounts": ["@Roads.example.org", did]}).connected()
    bluesky.post("Lunch", "stranger.example.org")
    uri = bluesky.post("Jam")
    bluesky.post("Crash", "police.example.org")
    assert run.texts(2) == ["Jam", "Crash"]
    assert [post.author for post in run.posts] == ["roads.example.org", did]
    assert run.posts[0].id == uri
    assert sorted(bluesky.dids.values())[:2] in [sorted(values) for values in bluesky.requests[0].values()]


def test_keywords_are_matched_here_and_accounts_still_count(bluesky, follow, endpoint):
    run = follow(bluesky=endpoint | {"keywords": [["harbour", "jam"]]}).connected()
    for text in ("Strawberry jam", "JAM at the Harbour", "Pyjamas at the harbour"):
        bluesky.post(text, "stranger.example.org")
    bluesky.post("Good morning")
    assert run.texts(2) == ["JAM at the Harbour", "Good morning"]


def test_more_accounts_than_fit_in_a_url_are_picked_out_here(bluesky, follow):
    run = follow(bluesky={"accounts": [bluesky.account(f"{number}.example.org") for number in range(500)]}).connected()
    bluesky.post("Lunch", "stranger.example.org")
    bluesky.post("Jam", "499.example.org")
    assert run.texts(1) == ["Jam"]


def test_frames_that_are_not_posts_are_passed_over(bluesky, follow, endpoint):
    run = follow(bluesky=endpoint).connected()
    eventually(lambda: bluesky.connected)
    bluesky.event("identity", {"handle": "new.example.org"})
    bluesky.event("account", {"active": False, "status": "deactivated"})
    bluesky.event("commit", {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "3k"})
    bluesky.post("A like", collection="app.bsky.feed.like")
    for spoiled in (b"{", b"[]", b"[" * 50_000):
        bluesky.send(spoiled)
    bluesky.post(["Not a string"])
    bluesky.post("x" * 2_000_000)
    bluesky.post("Jam \ud83d")
    assert run.texts(1) == ["Jam �"]
    assert (len(bluesky.requests), run.live.status()["bluesky"]["unreadable"]) == (1, 5)


def test_a_post_dated_2099_moves_neither_the_clock_nor_the_cursor(bluesky, follow, clock):
    run = follow().connected()
    bluesky.post("From the future", created_at="2099-01-01T00:00:00Z")
    run.texts(1)
    assert to_ms(run.posts[0].created_at) == clock.time
    run.stop()
    bluesky.post("Missed", at=clock.time + SECOND)
    clock.time += MINUTE
    assert follow().texts(2)[-1] == "Missed"


def test_a_dropped_connection_resumes_from_the_cursor_and_repeats_nothing(bluesky, follow, clock, endpoint):
    run = follow(bluesky=endpoint).connected()
    bluesky.post("Before")
    run.texts(1)
    bluesky.cut()
    run.problem("Bluesky is disconnected")
    eventually(lambda: clock.sleeps)
    bluesky.post("During")
    clock.time += SECOND
    assert run.texts(2) == ["Before", "During"]
    assert run.live.status()["bluesky"]["repeats"] == 1


def test_a_restart_catches_up_before_any_tick(bluesky, follow, away, clock):
    left = away(3 * HOUR)
    for number in range(1500):
        bluesky.post(str(number), at=left + number * SECOND)
    run = follow()
    assert run.texts(1500) == [str(number) for number in range(1500)]
    assert "catching up, 155 minutes behind" in run.problem("Bluesky")
    assert not run.ticks
    clock.time += 11 * SECOND
    assert eventually(lambda: run.ticks)
    assert run.live.health.problems == []


def test_a_cursor_older_than_36_hours_gives_what_is_left_and_says_so(bluesky, follow, away, clock, caplog):
    away(2 * DAY)
    bluesky.post("In reach", at=clock.time - 35 * HOUR)
    assert follow().texts(1) == ["In reach"]
    assert "Bluesky reaches back 36 hours. The 12.0 before those cannot be read." in caplog.text


def test_after_a_laptops_nap_the_connection_is_not_trusted(bluesky, follow, clock):
    clock.skips = SECOND
    run = follow().connected()
    clock.time += SECOND
    eventually(lambda: len(run.ticks) == 2)
    clock.time += 8 * HOUR
    eventually(lambda: len(bluesky.requests) == 2)
    assert len(run.ticks) == 2


def test_a_firehose_that_sends_nothing_is_joined_anew(bluesky, follow, clock):
    run = follow(bluesky={"keywords": ["jam"]}).connected()
    for _ in range(6):
        clock.time += 20 * SECOND
        eventually(lambda: run.live.status()["bluesky"]["lag_seconds"] == 0)
    clock.time += SECOND
    assert run.problem("Jetstream fell silent")


def test_quiet_accounts_move_the_cursor_an_hour_behind_the_clock(bluesky, follow, clock):
    run = follow().connected()
    for _ in range(62):
        clock.time += MINUTE
        bluesky.send(b"{")  # No event, but it spares the wait for the read to time out.
        eventually(lambda: run.live.status()["bluesky"]["lag_seconds"] == 0)
    clock.skips, reached = SECOND, clock.time - HOUR
    bluesky.cut()
    eventually(lambda: len(bluesky.requests) == 2)
    assert bluesky.requests[1]["cursor"] == [str((reached - 5 * SECOND) * 1000)]


def test_refusals_are_tried_again_with_back_off(bluesky, follow, clock):
    bluesky.resolver_refusals.extend([502, 200])
    bluesky.refusals.extend([503, 429])
    clock.skips = DAY
    follow().connected()
    assert clock.sleeps == [5 * SECOND, 250, 10 * SECOND, MINUTE]


def test_an_unknown_handle_is_a_problem_while_others_are_left(bluesky, follow):
    run = follow(bluesky={"accounts": ["typo.example.org", "roads.example.org"]}).connected()
    assert run.live.health.problems == ["Bluesky has no account typo.example.org. Check accounts under [bluesky]."]


def test_unknown_handles_alone_end_the_run_and_do_not_open_the_firehose(bluesky, follow):
    assert "no account typo.example.org" in follow(bluesky={"accounts": ["typo.example.org"]}).failure()
    assert not bluesky.requests


@pytest.mark.parametrize("setting", ["url", "resolver_url"])
def test_a_404_names_the_setting_and_is_tried_again(bluesky, follow, clock, setting):
    (bluesky.refusals if setting == "url" else bluesky.resolver_refusals).append(404)
    run = follow()
    run.problem(f"check {setting} under [bluesky].")
    eventually(lambda: clock.sleeps)
    clock.time += MINUTE
    assert run.connected().live.health.ok


def test_a_server_that_starts_an_hour_before_the_cursor_brings_nothing_old(bluesky, follow, clock, endpoint):
    bluesky.early = HOUR
    bluesky.post("An old crash", at=clock.time - 30 * MINUTE)
    run = follow(bluesky=endpoint).connected()
    bluesky.post("Jam")
    assert run.texts(1) == ["Jam"]


def test_a_strangers_post_keeps_the_did_as_author_and_shows_the_handle(bluesky, follow):
    run = follow(bluesky={"keywords": ["jam"]}).connected()
    for _ in range(2):
        bluesky.post("Jam", "driver.example.org")
    run.texts(2)
    bluesky.resolver_refusals.append(503)
    bluesky.post("Jam", "other.example.org")
    run.texts(3)
    driver, other = bluesky.dids["driver.example.org"], bluesky.dids["other.example.org"]
    assert [(post.author, post.author_name) for post in run.posts] == [(driver, "driver.example.org")] * 2 + [
        (other, None)
    ]
    assert bluesky.profiles_asked == [driver]


def test_only_deletions_of_what_was_read_are_published(bluesky, follow, clock, endpoint):
    stored = bluesky.post("Jam", "earlier.example.org", at=clock.time - HOUR)
    run = follow(bluesky=endpoint | {"keywords": ["jam"]}, stored_ids={"bluesky": [stored]}.get).connected()
    bluesky.delete(bluesky.post("Lunch", "stranger.example.org"), "stranger.example.org")
    bluesky.delete(new := bluesky.post("Good morning"))
    bluesky.delete(stored, "earlier.example.org")
    for name in ("stranger", "earlier", "roads"):
        bluesky.event("account", {"active": False, "status": "takendown"}, f"{name}.example.org")
    assert run.texts(5) == ["Good morning", "", "", "", ""]
    assert [(post.source, post.deletes, post.original_id or post.author) for post in run.posts[1:]] == [
        ("bluesky", "post", new),
        ("bluesky", "post", stored),
        ("bluesky", "account", bluesky.dids["earlier.example.org"]),
        ("bluesky", "account", "roads.example.org"),
    ]
