import logging

import pytest

from roadpulse.reader.live.source import DAY, HOUR, SECOND
from tests.programs import eventually


@pytest.fixture
def stored(x, clock):
    return [x.post("Jam", at=clock.time - DAY + number) for number in range(250)]


def deleted(run, count):
    run.texts(count)
    assert {(post.source, post.deletes, post.text) for post in run.posts} == {("x", "post", "")}
    return [post.original_id for post in run.posts]


def finish_the_job(x, clock, count):
    """The stand-in says that a job is complete when it is asked a second time."""

    def is_complete():
        clock.time += SECOND // 10
        return len(x.requests["job"]) == 2 * count

    eventually(is_complete)


def test_stored_posts_are_checked_daily_at_no_cost(x, follow, clock, stored, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    x.gone = {stored[0]: "deleted", stored[1]: "protected", stored[2]: "edited"}
    run = follow(x={"mode": "poll"}, stored_ids={"x": [*stored, "17"]}.get)
    finish_the_job(x, clock, 1)
    assert deleted(run, 2) == stored[:2]
    assert (sorted(x.uploaded), run.live.status()["x"]["reads_today"]) == (stored, 0)
    assert "signed-secret" not in caplog.text
    eventually(lambda: '"time":0' not in (tmp_path / "state/x-deletions.json").read_text())
    run.stop()

    x.gone = {stored[9]: "suspended"}
    run = follow(x={"mode": "poll"}, stored_ids={"x": stored}.get).connected()
    assert len(x.requests["jobs"]) == 1
    clock.time += DAY
    finish_the_job(x, clock, 2)
    assert deleted(run, 1) == [stored[9]]


def test_an_app_with_no_compliance_jobs_looks_posts_up_in_turn_within_the_cap(x, follow, clock, stored):
    x.fail("jobs", 403, times=2)
    x.gone = {stored[-1]: "deleted", stored[0]: "deleted"}
    run = follow(x={"mode": "poll", "daily_reads": 750}, stored_ids={"x": stored}.get)
    assert deleted(run, 1) == [stored[-1]]
    assert run.problem("Only 150 of 250 posts")
    assert run.live.status()["x"]["reads_today"] == 149
    clock.time += DAY
    assert deleted(run, 2) == [stored[-1], stored[0]]


def test_a_check_that_fails_is_shown_and_made_again_while_posts_go_on(x, follow, clock, stored):
    x.fail("jobs", 503)
    run = follow(stored_ids={"x": stored}.get).connected()
    assert run.problem("which stored posts are deleted")
    x.post("New")
    assert run.texts(1) == ["New"]
    clock.time += HOUR
    assert eventually(lambda: x.uploaded)
