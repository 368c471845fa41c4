import json

import msgspec
import pytest
from msgspec.structs import replace

from roadpulse.model.posts import Point
from roadpulse.reader.formats.decoding import decode
from roadpulse.reader.formats.tweets import TweetPage, time_of_id
from tests.recorded import X_POSTS as POSTS
from tests.recorded import page, v2

FIRST, SECOND, LONG = POSTS


def posts_in(reply):
    content = json.dumps(reply) if isinstance(reply, dict) else reply
    return list(decode(content, msgspec.json.Decoder(TweetPage)).posts())


def retweet(**more):
    cut = f"RT @chathu: {LONG.text[:127]}…"
    return v2(SECOND) | {"text": cut, "referenced_tweets": [{"type": "retweeted", "id": LONG.id}]} | more


@pytest.mark.parametrize("form", [json.dumps, lambda reply: json.dumps(reply).encode()])
def test_a_page_gives_its_posts_whole_and_unescaped(form):
    assert posts_in(form(page(POSTS))) == POSTS


def test_only_the_three_escapes_of_x_are_undone_and_only_once():
    [post] = posts_in({"data": {"id": "1", "text": "&amp;lt; &gt; exit 9&copy &#39;"}})
    assert post.text == "&lt; > exit 9&copy &#39;"


@pytest.mark.parametrize("reply", [{"errors": [{"title": "gone"}]}, {"meta": {"result_count": 0}}])
def test_errors_and_empty_pages_have_no_posts(reply):
    assert posts_in(reply) == []


def test_a_retweet_has_the_whole_text_and_the_first_author():
    reply = {"data": retweet(), "includes": page(POSTS)["includes"] | {"tweets": [v2(LONG)]}}
    assert posts_in(reply) == [replace(SECOND, author="chathu", poster="bimsara", text=LONG.text, original_id=LONG.id)]


def test_a_retweet_whose_original_is_missing_is_still_credited():
    [post] = posts_in({"data": retweet(), "includes": page([SECOND])["includes"]})
    assert (post.author, post.text, post.original_id) == ("chathu", LONG.text[:127] + "…", LONG.id)


def test_a_quote_is_its_own_post():
    quote = v2(FIRST) | {"referenced_tweets": [{"type": "quoted", "id": LONG.id}]}
    assert posts_in({"data": quote, "includes": page(POSTS)["includes"] | {"tweets": [v2(LONG)]}}) == [FIRST]


def test_the_new_names_of_search_read_as_the_old_ones():
    old = {"data": [retweet()], "includes": page(POSTS)["includes"] | {"tweets": [v2(LONG)]}}
    new = json.dumps(old).replace('_tweet"', '_post"').replace('tweets"', 'posts"').replace("_tweet_", "_post_")
    assert posts_in(new) == posts_in(old)


def test_an_edit_names_its_first_version():
    [post] = posts_in({"data": v2(SECOND) | {"edit_history_tweet_ids": [FIRST.id, SECOND.id]}})
    assert (post.id, post.original_id, post.poster) == (SECOND.id, FIRST.id, None)


def test_half_an_emoji_does_not_lose_the_post():
    assert posts_in(rb'{"data": {"id": "1", "text": "jam \ud83d\ude97 \ud83d"}}')[0].text == "jam 🚗 �"


def test_a_post_with_no_date_has_the_time_of_its_id():
    assert posts_in({"data": {"id": FIRST.id, "text": "jam"}})[0].created_at == FIRST.created_at


@pytest.mark.parametrize("key", ["17", "2193601966", "202206020001", "9" * 19, "9" * 5000, "abc", "²" * 18, ""])
def test_other_ids_hold_no_time(key):
    assert time_of_id(key) is None


@pytest.mark.parametrize("reply", [b'{"data": {"id', b"\xff", b'{"data": 3}', b'{"x":' + b"[" * 100_000])
def test_what_is_not_a_reply_is_a_value_error(reply):
    with pytest.raises(ValueError, match=r"."):
        posts_in(reply)


BOX = {"id": "p1", "geo": {"bbox": [79.8, 6.8, 80.0, 7.0]}}
CORNERS = [[79.8, 6.8], [79.8, 7.0], [80.0, 7.0], [80.0, 6.8]]


@pytest.mark.parametrize(
    ("tag", "point"),
    [
        ({"geo": {"place_id": "p1", "coordinates": {"coordinates": [79.87, 6.91]}}}, Point(6.91, 79.87)),
        (
            {"geo": {"coordinates": [6.91, 79.87]}, "coordinates": {"coordinates": ["79.87", "6.91"]}},
            Point(6.91, 79.87),
        ),
        ({"coordinates": {"longitude": 79.87, "latitude": 6.91}}, Point(6.91, 79.87)),
        ({"geo": {"place_id": "p1"}}, Point(6.9, 79.9, 15_670)),
        ({"geo": BOX | {"place_id": "flattened"}}, Point(6.9, 79.9, 15_670)),
        ({"place": {"bounding_box": {"coordinates": [CORNERS]}}}, Point(6.9, 79.9, 15_670)),
        ({"coordinates": {"coordinates": [0, 0]}}, None),
        ({"coordinates": {"coordinates": [200, "north"]}, "place": ""}, None),
        ({"geo": {"place_id": "unknown"}}, None),
    ],
)
def test_a_geotag_or_a_tagged_place_gives_the_point(tag, point):
    assert posts_in({"data": v2(FIRST) | tag, "includes": {"places": [BOX]}})[0].point == point


@pytest.mark.parametrize(("tag", "code"), [("en", "en"), ("in", "id"), ("zh-TW", "zh"), ("und", None), ("qme", None)])
def test_the_language_is_an_iso_code_or_nothing(tag, code):
    assert posts_in({"data": v2(FIRST) | {"lang": tag}})[0].language == code
