import json
import zipfile

import pytest
from msgspec.structs import replace

from roadpulse.pipeline.errors import InputError
from tests.recorded import POSTS, escaped, on_x, read, read_and_count, v1, write, x_time

FIRST, SECOND, LONG = POSTS


def part(name, entries, number=0):
    return f"window.YTD.{name}.part{number} = {json.dumps(entries, indent=2)}"


def archived(post):
    text = post.text if len(post.text) < 280 else post.text[:270] + "… https://t.co/abc"
    return {"id": post.id, "id_str": post.id, "created_at": x_time(post.created_at), "full_text": escaped(text)}


def note(post, text):
    return {"noteTweet": {"noteTweetId": "5", "createdAt": post.created_at.isoformat(), "core": {"text": text}}}


ARCHIVE = {
    "Your archive.html": "<!doctype html>",
    "assets/js/main.js": "(() => {})()",
    "data/README.txt": "This archive holds your data.",
    "data/account.js": part("account", [{"account": {"username": "desk", "email": "desk@example.com"}}]),
    "data/like.js": part("like", [{"like": {"tweetId": "1", "fullText": "liked"}}]),
    "data/deleted-tweets.js": part("deleted_tweets", [{"tweet": archived(FIRST)}]),
    "data/tweet-headers.js": part("tweet_headers", [{"tweet": {"tweet_id": FIRST.id}}]),
    "data/note-tweet.js": part("note_tweet", [note(LONG, "Another note"), note(LONG, LONG.text)]),
    "data/tweets.js": part("tweets", [{"tweet": archived(FIRST)}]),
    "data/tweets-part2.js": part("tweets", [{"tweet": archived(SECOND)}], 2),
    "data/tweets-part10.js": part("tweets", [{"tweet": archived(LONG)}], 10),
    "data/tweets_media/1.jpg": b"\xff\xd8\xff",
}
OWN = [on_x(replace(post, author="desk")) for post in POSTS]


@pytest.mark.parametrize("top", ["", "twitter-2022/"])
def test_the_zip_gives_its_posts_with_their_author_and_whole_text(tmp_path, top):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ARCHIVE.items():
            archive.writestr(top + name, content)
    assert read_and_count(tmp_path / "a.zip") == (OWN, {})


def test_the_unpacked_archive_reads_as_the_zip_does(tmp_path):
    for name, content in ARCHIVE.items():
        write(tmp_path / name, content)
    assert read_and_count(tmp_path) == read_and_count(tmp_path / "data") == (OWN, {})
    assert read(tmp_path / "data/tweets-part10.js", tmp_path / "data/like.js") == OWN[2:]


@pytest.mark.parametrize("wrap", [lambda tweet: tweet, lambda tweet: {"tweet": tweet}])
def test_the_wrapper_makes_no_difference(tmp_path, wrap):
    entries = [wrap(archived(post)) for post in POSTS[:2]]
    expected = [replace(post, author=None) for post in POSTS[:2]]
    assert read(write(tmp_path / "tweet.js", part("tweet", entries) + ";\n")) == [*map(on_x, expected)]
    assert read(write(tmp_path / "trimmed.json", json.dumps(entries))) == expected


def test_the_archive_of_before_2019_is_read(tmp_path):
    content = "Grailbird.data.tweets_2022_06 = \n " + json.dumps([v1(post) for post in POSTS])
    assert read(write(tmp_path / "2022_06.js", content)) == [*map(on_x, POSTS)]


def test_a_long_reply_keeps_whom_it_answers(tmp_path):
    reply = replace(LONG, text="@amal " + LONG.text, author=None)
    write(tmp_path / "note-tweet.js", part("note_tweet", [note(LONG, LONG.text)]))
    assert read(write(tmp_path / "tweets.js", part("tweets", [{"tweet": archived(reply)}]))) == [on_x(reply)]


def test_an_edit_names_its_first_version(tmp_path):
    edit = archived(SECOND) | {"edit_info": {"edit": {"initialTweetId": FIRST.id}}}
    first = archived(FIRST) | {"edit_info": {"initial": {"editTweetIds": [FIRST.id, SECOND.id]}}}
    posts = read(write(tmp_path / "tweets.js", part("tweets", [{"tweet": edit}, {"tweet": first}])))
    assert [post.original_id for post in posts] == [FIRST.id, None]


def test_another_part_of_the_archive_says_where_the_posts_are(tmp_path):
    with pytest.raises(InputError, match=r"'like' part of an X archive.*tweets\.js"):
        read(write(tmp_path / "like.js", ARCHIVE["data/like.js"]))
