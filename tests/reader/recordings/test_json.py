import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from roadpulse.model.annotated import AnnotatedPost
from roadpulse.model.posts import MAX_TEXT, Point, Post
from roadpulse.pipeline.errors import InputError
from roadpulse.reader.recordings import files
from tests.recorded import (
    POSTS,
    X_POSTS,
    at,
    bare,
    escaped,
    flat,
    lines,
    on_x,
    page,
    read,
    read_and_count,
    v1,
    v2,
    write,
)

FIRST, SECOND, LONG = POSTS


def each(shape):
    return [shape(post) for post in POSTS]


def twarc(post):
    return v2(post) | {"author": {"id": "4", "username": post.author}, "__twarc": {"version": "2"}}


def snscrape(post, key="rawContent"):
    words = {key: escaped(post.text), "renderedContent": "other", "retweetedTweet": None}
    return {"id": int(post.id), "date": post.created_at.isoformat(), "user": {"username": post.author}} | words


def twint(post):
    day, time = f"{post.created_at:%Y-%m-%d %H:%M:%S}".split()
    row = {"id": int(post.id), "created_at": f"{day} {time} Coordinated Universal Time", "date": day, "time": time}
    return row | {"timezone": "+0000", "username": post.author, "name": "A Driver", "tweet": escaped(post.text)}


def mongo(post):
    return flat(post) | {"id": {"$numberLong": post.id}, "created_at": {"$date": post.created_at.isoformat()}}


def app_view(post):
    record = {"text": post.text, "createdAt": post.created_at.isoformat()}
    return {"uri": post.id, "author": {"handle": post.author}, "record": record}


SHAPES = {
    "v1.1 lines": lines(each(v1)),
    "v1.1 lines with keep-alives": "\r\n" + lines(each(v1)).replace("\n", "\r\n\r\n"),
    "v1.1 lines with commas": lines(each(v1)).replace("\n", ",\n"),
    "v1.1 array": json.dumps(each(v1)),
    "v1.1 array, indented": json.dumps(each(v1), indent=2, ensure_ascii=False),
    "v1.1 arrays, appended": lines([each(v1)[:2], [], each(v1)[2:]]),
    "v1.1 objects, indented": "\n".join(json.dumps(tweet, indent=1) for tweet in each(v1)),
    "v1.1 objects, run together": "".join(map(json.dumps, each(v1))),
    "v1.1 search": json.dumps({"statuses": each(v1), "search_metadata": {}}),
    "v2 page": lines([page(POSTS)]),
    "v2 page, indented": json.dumps(page(POSTS), indent=4),
    "v2 pages in an array": json.dumps([page(POSTS[:1]), page(POSTS[1:])]),
    "v2 stream": lines(page([post]) | {"data": v2(post), "matching_rules": [{"id": 1}]} for post in POSTS),
    "twarc": lines(each(twarc)),
    "snscrape": lines(each(snscrape)),
    "older snscrape": lines(snscrape(post, "content") for post in POSTS),
    "twint": lines(each(twint)),
    "MongoDB": lines(each(mongo)),
    "Bluesky's API": json.dumps({"posts": each(app_view)}),
    "flat": lines(each(flat)),
    "flat, with @": lines(flat(post) | {"author": "@" + post.author} for post in POSTS),
    "snscrape's form, with @": lines(snscrape(post) | {"user": {"username": "@" + post.author}} for post in POSTS),
    "flat, with a byte-order mark": "\ufeff" + lines(each(flat)).rstrip(),
    "flat, with many small objects": lines({f"k{n}": {} for n in range(99)} | flat(post) for post in POSTS),
    "flat, with features": lines({"features": [1]} | flat(post) for post in POSTS),
    "flat, under a key": json.dumps({"tweets": each(flat)}, indent=1),
    "flat, in wrappers": lines({"tweet": flat(post)} for post in POSTS),
    "several kinds": lines([flat(FIRST), v1(SECOND), page([LONG])]),
}


@pytest.mark.parametrize("chunk", [7, files.CHUNK])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_posts_whatever_the_file_is_called(tmp_path, monkeypatch, shape, chunk):
    monkeypatch.setattr(files, "CHUNK", chunk)
    posts, skipped = read_and_count(write(tmp_path / "posts", SHAPES[shape]))
    assert (bare(posts), skipped) == (POSTS, {})
    assert (posts == X_POSTS) == any(word in shape for word in ("v1", "v2", "twarc", "snscrape"))


@pytest.mark.parametrize(
    "retweet",
    [
        v1(SECOND) | {"text": "RT @chathu: Water…", "retweeted_status": v1(LONG)},
        twarc(SECOND) | {"text": "RT @chathu: Water…", "referenced_tweets": [twarc(LONG) | {"type": "retweeted"}]},
        snscrape(SECOND) | {"rawContent": "RT @chathu: Water…", "retweetedTweet": snscrape(LONG)},
        v1(SECOND) | {"text": "RT @chathu: Water…", "retweeted_tweet": v1(LONG)},
        flat(SECOND) | {"retweet": {"id": LONG.id, "text": LONG.text, "author": {"userName": "chathu"}}},
        twint(SECOND) | {"tweet": "RT @chathu: Water…", "retweet_id": LONG.id, "user_rt": LONG.text},
    ],
)
def test_a_cut_retweet_has_the_whole_text_and_the_first_author(tmp_path, retweet):
    expected = replace(SECOND, author="chathu", poster="bimsara", text=LONG.text, original_id=LONG.id)
    assert bare(read(write(tmp_path / "a", lines([retweet])))) == [expected]


def test_a_flat_row_that_starts_like_a_retweet_is_left_as_it_is(tmp_path):
    post = replace(FIRST, text="RT @chathu: jam")
    assert read(write(tmp_path / "a", lines([flat(post)]))) == [post]


def test_a_post_of_v2_with_no_extra_fields_is_still_unescaped(tmp_path):
    least = {"id": FIRST.id, "text": escaped(FIRST.text)}
    path = write(tmp_path / "a", lines([{"data": [least]}, least | {"created_at": v2(FIRST)["created_at"]}]))
    assert read(path) == [replace(FIRST, author=None)] * 2


def test_jetstream_lines_are_read(tmp_path):
    record = {"text": "Slow at Dehiwala", "createdAt": "2025-02-03T04:05:06Z"}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "3k", "record": record}
    frame = {"did": "did:plc:a", "time_us": 1738555507000000}
    path = write(tmp_path / "a", lines([frame | {"kind": "identity"}, frame | {"kind": "commit", "commit": commit}]))
    [post], skipped = read_and_count(path)
    assert (post.text, post.created_at, skipped) == ("Slow at Dehiwala", at(2025, 2, 3, 4, 5, 6), {"not a post": 1})


def test_notices_are_counted_with_no_message(tmp_path, caplog):
    notices = [{"delete": {"status": {"id": 5}}}, {"limit": {"track": 9}}, {"errors": [{"message": "gone"}]}]
    notices += [{"meta": {"result_count": 0}}, {"data": []}, {"warning": {"message": "falling behind"}}]
    assert read_and_count(write(tmp_path / "a", lines([*notices, *each(v1)]))) == (X_POSTS, {"not a post": 6})
    assert not caplog.text


def test_one_odd_post_does_not_lose_its_page(tmp_path):
    reply = page(POSTS)
    reply["data"].insert(1, {"id": "9", "text": ["?"]})
    assert read_and_count(write(tmp_path / "a", lines([reply]))) == (X_POSTS, {"no text": 1})


@pytest.mark.parametrize(("shape", "line"), [("v1.1 lines", 3), ("v1.1 array", 1), ("v1.1 array, indented", 24)])
def test_a_cut_file_gives_the_rest_and_names_the_line(tmp_path, caplog, shape, line):
    assert read_and_count(write(tmp_path / "a.json", SHAPES[shape][:-30])) == (X_POSTS[:2], {"cut off": 1})
    assert f"a.json, line {line}: skipped (cut off)" in caplog.text


def test_a_file_cut_within_a_character_is_not_taken_for_another_encoding(tmp_path):
    content = lines([flat(FIRST)]).encode() + '{"text": "🚗'.encode()[:-1]
    assert read_and_count(write(tmp_path / "a", content)) == ([FIRST], {"cut off": 1})


@pytest.mark.parametrize("shape", ["v1.1 lines", "v1.1 array", "v1.1 array, indented"])
@pytest.mark.parametrize("broken", X_POSTS)
def test_a_broken_value_loses_only_itself(tmp_path, shape, broken):
    path = write(tmp_path / "a", SHAPES[shape].replace(f'"{broken.id}"', "oops"))
    assert read_and_count(path) == ([post for post in X_POSTS if post != broken], {"broken JSON": 1})


def test_a_file_whose_first_line_is_cut_gives_the_rest(tmp_path):
    assert read_and_count(write(tmp_path / "a", SHAPES["v1.1 lines"][40:])) == (X_POSTS[1:], {"broken JSON": 1})


def test_many_bad_rows_get_a_few_messages_and_a_full_count(tmp_path, caplog):
    bad = [{"id": "1"}, {"text": " "}, {"text": "a" * (MAX_TEXT + 1)}, 5] * 20
    posts, skipped = read_and_count(write(tmp_path / "a", lines([flat(FIRST), *bad])))
    assert posts == [FIRST]
    assert skipped == {"no text": 40, "text over 30,000 characters": 20, "not a JSON object": 20}
    assert len(caplog.records) == 15


def test_deep_nesting_is_a_bad_row(tmp_path):
    content = lines([flat(FIRST)]) + '{"a":' * 50_000 + "1" + "}" * 50_000 + "\n" + '{"data":' * 9 + "{}" + "}" * 9
    assert read_and_count(write(tmp_path / "a", content)) == ([FIRST], {"broken JSON": 1, "nested too deeply": 1})


def test_lone_surrogates_and_nan_do_not_lose_a_post(tmp_path):
    [post] = read(write(tmp_path / "a", lines([{"id": 1, "author": float("nan"), "text": "jam \ud83d"}])))
    assert post == Post(id="1", text="jam �")


def test_column_names_keys_at_any_depth(tmp_path):
    path = write(tmp_path / "a", lines([{"no": 7, "note": {"words": "jam"}, "text": "other"}, v1(FIRST)]))
    assert read(path, columns={"id": "no", "text": "note.words"}) == [Post(id="7", text="jam"), on_x(FIRST)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines([{"speed": 3, "road": "A1"}]), r"found 'speed', 'road', but no column of posts.*--column text=NAME"),
        (lines([{"limit": {"track": 1}}]), "only notices"),
        ("[]", "no whole JSON object"),
        ("[1, 2]", "no whole JSON object"),
        ("{'text': 'jam'}\n", "no whole JSON object"),
    ],
)
def test_json_with_no_posts_says_what_it_has(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a", content))


TEXTS = st.lists(st.sampled_from(["&amp;", "\r\n", "RT @a: ", '},{"id"', "'=", "]"]) | st.text(), min_size=1).map(
    "".join
)
OURS = st.builds(
    Post,
    id=st.sampled_from(["1", "at://a/b", "rp01"]),
    created_at=st.none() | st.just(at(2022, 1, 2, 3, 4, 5, 678000)),
    author=st.none() | st.sampled_from(["NA", "did:plc:a", "null"]),
    text=TEXTS.filter(str.strip),
    original_id=st.none() | st.just("7"),
    source=st.sampled_from([None, "x", "my_radio"]),
    poster=st.sampled_from([None, "None"]),
    author_name=st.sampled_from([None, "A Driver"]),
    url=st.sampled_from([None, "https://example.org/1"]),
    language=st.sampled_from([None, "si"]),
    point=st.sampled_from([None, Point(6.9, -79.8), Point(-1.25, 36.8, 12.5)]),
).filter(lambda post: post.source or not post.author_name)


@settings(max_examples=60)
@given(posts=st.lists(OURS, min_size=1, max_size=4))
def test_our_recordings_and_exports_come_back_exactly(tmp_path_factory, posts):
    exported = [AnnotatedPost(**asdict(post), annotations={"mine": {"text": "other"}}) for post in posts]
    features = [
        {
            "type": "Feature",
            "geometry": None,
            "properties": asdict(post) | {"lat": 1, "lon": 2} | {"report": True, "precision_m": 5},
        }
        for post in posts
    ]
    encode = msgspec.json.Encoder()
    collection = encode.encode({"type": "FeatureCollection", "features": features, "bbox": [1, 2, 3, 4]})
    path = tmp_path_factory.mktemp("ours") / "a"
    for content in (encode.encode_lines(posts), encode.encode(posts), encode.encode_lines(exported), collection):
        assert read_and_count(write(path, content)) == (posts, {})


def test_a_recorded_deletion_comes_back_though_it_has_no_text(tmp_path):
    gone = Post(id="9", created_at=FIRST.created_at, text="", original_id=FIRST.id, source="x", deletes="post")
    assert read(write(tmp_path / "a", msgspec.json.Encoder().encode_lines([FIRST, gone]))) == [FIRST, gone]


@pytest.mark.parametrize("app", ["Twitter for iPhone", "web", '<a href="https://example.org">An app</a>'])
def test_the_app_that_sent_a_tweet_is_not_its_source(tmp_path, app):
    assert read(write(tmp_path / "a", lines([flat(FIRST) | {"source": app}]))) == [FIRST]


@pytest.mark.parametrize("wrap", [lines, lambda rows: json.dumps({"data": rows})])
def test_a_retweet_is_known_after_a_post_with_an_empty_list_of_references(tmp_path, wrap):
    own = {"id": "1", "text": "jam", "referenced_tweets": []}
    retweet = {"id": "2", "text": "RT @amal: jam", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    assert [post.original_id for post in read(write(tmp_path / "a", wrap([own, retweet])))] == [None, "1"]


def odd(*values):
    return st.sampled_from(values)


ODD_IDS = odd("17", "007", "0", "1.37E+18", "1,234,567", " 17", "NA", "N/A", "-100/7", "-1/17#edit-1", "rp3f", "", "a")
ODD_LINES = st.fixed_dictionaries(
    {
        "id": ODD_IDS,
        "created_at": odd("2025-03-04T02:00:00Z", "2025-03-04T07:30:00+05:30", "2025-03-04T02:00:00.000Z"),
        "text": odd("Jam &amp; rain\r\n", "b'jam'", "RT @ann: jam"),
    },
    optional={
        "author": odd("ann", "@ann", "", None),
        "original_id": ODD_IDS | odd("https://x.com/ann/status/12"),
        "source": odd("x", "telegram", "radio", "web", "Twitter"),
        "poster": odd("ann", "@bob"),
        "author_name": odd("ann", "Ann B"),
        "url": odd("https://x.com/ann/status/17", "javascript:0"),
        "language": odd("en", "pt-BR", "und", "NA", "nan"),
        "point": odd({"lat": 6.9, "lon": 79.8}, {"lat": 0, "lon": 0}, {"lat": 91, "lon": 1, "precision_m": 5}),
        "deletes": odd("post", "all"),
    },
)


@settings(max_examples=300)
@given(ODD_LINES)
def test_the_quick_way_through_a_recording_gives_what_the_slow_way_does(tmp_path_factory, line):
    path = write(tmp_path_factory.getbasetemp() / "odd.jsonl", lines([line]))
    assert read(path) == read(path, columns={"text": "text"})
