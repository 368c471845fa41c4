from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.model.posts import MAX_TEXT, Post, tick
from roadpulse.model.times import from_ms
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.reader.activemq.message import MAX_BYTES, STAMP, to_body, to_cas, to_headers
from tests.pipeline.samples import WHOLE_POST

HEADERS = {"message-id": "ID:1", "timestamp": "1700000000000"}
SENT = from_ms(1_700_000_000_000)
NUMBERS = st.integers(0, 10**15)
POSTS = st.builds(
    Post, id=st.text(min_size=1), text=st.text(), author=st.text(), created_at=st.datetimes(timezones=st.just(UTC))
)


@given(POSTS, st.none() | st.builds(Stamp, st.just("run"), NUMBERS, NUMBERS))
def test_a_post_and_its_stamp_survive(post, stamp):
    body = to_body(post)
    cas = to_cas(HEADERS | to_headers(stamp), body)
    assert (cas.post, cas.stamp, cas.failure) == (post, stamp, None)
    assert b"\0" not in body
    assert max(body) < 0xF0


@pytest.mark.parametrize("post", [WHOLE_POST, Post(id="2", created_at=SENT, text="", original_id="1", deletes="post")])
def test_every_field_of_a_post_survives(post):
    assert to_cas(HEADERS, to_body(post)) == Cas(post)


@given(st.binary() | st.text('{}[]":,idtex\\u8 ').map(str.encode), st.text(), st.text())
def test_any_message_gives_a_cas_with_an_id_and_a_time(body, stamp, timestamp):
    for headers in (HEADERS | {"timestamp": timestamp}, HEADERS | {STAMP: stamp}):
        post = to_cas(headers, body).post
        assert post.id
        assert post.created_at.tzinfo is UTC


def test_a_point_off_the_globe_is_refused():
    assert "not on the globe" in to_cas(HEADERS, b'{"id": "1", "text": "", "point": {"lat": 91, "lon": 0}}').failure


def test_a_tick_stays_a_tick_and_the_longest_post_fits():
    assert to_cas(HEADERS, to_body(tick(SENT))).is_tick
    assert to_cas(HEADERS, to_body(Post(id="1", text="🚗" * MAX_TEXT))).failure is None


@pytest.mark.parametrize("text", ["Jam at the bridge", "{Update} jam", "[10:15] jam", "42", '"Jam," he said', "null"])
def test_bare_text_takes_its_id_and_time_from_the_broker(text):
    cas = to_cas(HEADERS, text.encode())
    assert (cas.post, cas.stamp, cas.failure) == (Post(id="ID:1", created_at=SENT, text=text), None, None)


@pytest.mark.parametrize("form", [b"%s", b'{"id": "1", "text": "%s"}'])
def test_an_emoji_from_a_java_sender_is_read(form):
    assert to_cas(HEADERS, form % b"jam \xed\xa0\xbd\xed\xba\x97").text == "jam 🚗"


@pytest.mark.parametrize(
    ("body", "post_id"),
    [
        (b'\xef\xbb\xbf{"id": "7", "text": "jam"}', "7"),
        (b'{"id": "7", "text": "jam", "created_at": "2023-11-15T03:43:20+05:30", "lang": "en"}', "7"),
        (b'{"id": "", "text": "jam"}', "ID:1"),
    ],
)
def test_other_senders_json_is_completed(body, post_id):
    post = to_cas(HEADERS, body).post
    assert post == Post(id=post_id, created_at=SENT, text="jam")
    assert post.created_at.tzinfo is UTC


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"id": "1", "text": "cut', "truncated"),
        (b"{'id': '1'}", "malformed"),
        (b'{"id": 1, "text": "jam"}', "$.id"),
        (b'[{"id": "1", "text": "jam"}]', "array"),
        (b'{"id": "1", "text": "jam", "created_at": "2024-01-01T10:00:00"}', "time zone"),
        (b'{"id": "1", "text": "jam", "created_at": "0001-01-01T00:00:00+05:00"}', "range"),
        (b'{"deep":' + b"[" * 100_000, "recursion"),
        ("café".encode("cp1252"), "UTF-8"),
        (b" ", "empty"),
        (b"x" * (MAX_TEXT + 1), "30,000"),
        (b"x" * (MAX_BYTES + 1), "500,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_message_is_a_failure_that_keeps_its_stamp(body, reason):
    cas = to_cas(HEADERS | {STAMP: "run 3 0"}, body)
    assert reason in cas.failure
    assert (cas.post.id, cas.post.created_at, cas.stamp) == ("ID:1", SENT, Stamp("run", 3))


def test_a_message_with_timestamps_switched_off_is_not_from_1970():
    assert to_cas(HEADERS | {"timestamp": "0"}, b"jam").post.created_at > datetime(2020, 1, 1, tzinfo=UTC)
