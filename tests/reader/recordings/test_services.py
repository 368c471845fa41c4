"""The files of Mastodon, Bluesky's API, Zeeschuimer, Telegram, WhatsApp and RSS."""

import json
import tracemalloc

import pytest
from msgspec.structs import replace

from roadpulse.model.posts import Point, Post
from roadpulse.pipeline.errors import InputError
from roadpulse.reader.recordings import Recordings, files
from tests.recorded import X_POSTS, at, escaped, lines, read_and_count, write, x_time

TIME = at(2025, 3, 14, 2, 0)
ISO = "2025-03-14T02:00:00.000Z"


@pytest.fixture(params=[307, files.CHUNK])
def load(request, tmp_path, monkeypatch):
    """Reads a text or a JSON value, in small chunks and in whole ones."""
    monkeypatch.setattr(files, "CHUNK", request.param)

    def load(content, **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1, ensure_ascii=False)
        return read_and_count(write(tmp_path / "export", text), **options)

    return load


def status(key="1", acct="amal@example.org", **more):
    content = '<p>Jam at <a href="https://example.org">#<span>Kelaniya</span></a></p><p>5&amp;region<br>&lt;b&gt;</p>'
    account = {"id": "4", "acct": acct, "username": "amal", "display_name": "Police", "note": "x" * 400}
    return {"id": key, "created_at": ISO, "content": content, "account": account, "reblog": None} | more


TOOT = Post(
    id="1", created_at=TIME, author="amal@example.org", text="Jam at #Kelaniya\n5&region\n<b>", source="mastodon"
)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lines,
        lambda all: {"account": {}, "statuses": all, "favourites": [status()]},
        lambda all: {"ancestors": all[:1], "descendants": all[1:]},
    ],
)
def test_mastodons_statuses_lose_their_html_and_keep_their_author(load, wrap):
    statuses = [status(), status("2", "binu", reblog=status()), status("3", visibility="direct")]
    assert load(wrap(statuses)) == ([TOOT, replace(TOOT, id="2", original_id="1", poster="binu")], {"not a post": 1})


def test_of_mastodons_archive_only_the_outbox_is_read(tmp_path):
    for name in ("actor.json", "likes.json", "avatar.png", "media_attachments/files/1.png", "outbox.json", "my.csv"):
        write(tmp_path / name, "")
    assert [file.path.name for file in files.list_files([tmp_path])] == ["my.csv", "outbox.json"]


def test_mastodons_outbox_gives_what_was_public(load):
    actor, public = "https://example.org/users/amal", ["https://www.w3.org/ns/activitystreams#Public"]
    note = {"id": f"{actor}/statuses/114000000000000001", "published": ISO, "summary": "Crash", "content": "<p>A1</p>"}
    create = {"type": "Create", "actor": actor, "to": public, "object": note | {"contentMap": {"en": "<p>A1</p>"}}}
    items = [create, create | {"to": [actor + "/followers"]}, create | {"type": "Announce", "object": note["id"]}]
    expected = replace(TOOT, id="114000000000000001", text="Crash\nA1", url=note["id"], language="en")
    assert load({"@context": ["x" * 2000], "orderedItems": items}) == ([expected], {"not a post": 2})


URI = "at://did:plc:amal/app.bsky.feed.post/3k"
RECORD = {"text": "Jam &amp; rain", "createdAt": ISO}
VIEW = {"uri": URI, "author": {"did": "did:plc:amal", "handle": "amal.example.org"}, "record": RECORD, "indexedAt": ISO}
BLUESKY_POST = Post(
    id=URI,
    created_at=TIME,
    author="amal.example.org",
    text="Jam &amp; rain",
    source="bluesky",
    url="https://bsky.app/profile/did:plc:amal/post/3k",
)


@pytest.mark.parametrize("columns", [{}, {"text": "record.text"}])
@pytest.mark.parametrize(
    "reply",
    [
        {"posts": [VIEW], "cursor": "1"},
        {"feed": [{"post": VIEW, "reply": {"parent": VIEW | {"uri": URI + "x"}}}]},
        [{"post": VIEW, "reason": {"$type": "app.bsky.feed.defs#reasonPin"}}],
        {"thread": {"post": {"uri": URI + "x", "notFound": True}, "replies": [{"post": VIEW, "replies": []}]}},
    ],
)
def test_blueskys_replies_give_their_posts(load, reply, columns):
    [post], skipped = load(reply, columns=columns)
    assert (post.id, post.created_at, post.author, skipped) == (URI, TIME, BLUESKY_POST.author, {})
    assert columns or post == BLUESKY_POST


def test_a_repost_and_a_repositorys_record_are_read(load):
    reason = {"by": {"did": "did:plc:binu", "handle": "binu.example.org"}, "indexedAt": "2025-03-14T02:09:00Z"}
    repost = replace(BLUESKY_POST, id=URI + "#did:plc:binu", original_id=URI, poster="binu.example.org")
    assert load({"feed": [{"post": VIEW, "reason": reason}]})[0] == [replace(repost, created_at=at(2025, 3, 14, 2, 9))]
    assert load({"records": [{"uri": URI, "value": RECORD}]})[0] == [replace(BLUESKY_POST, author="did:plc:amal")]


def web_tweet(post, part="legacy", **more):
    legacy = {"id_str": post.id, "created_at": x_time(post.created_at), "full_text": escaped(post.text[:280])} | more
    user = {"result": {"legacy": {"description": "I drive"}} | {part: {"screen_name": post.author}}}
    note = {"note_tweet": {"note_tweet_results": {"result": {"text": post.text}}}} if len(post.text) > 280 else {}
    return {"rest_id": post.id, "core": {"user_results": user}, "source": "Web", "legacy": legacy} | note


@pytest.mark.parametrize("part", ["legacy", "core"])
def test_zeeschuimers_lines_give_whole_posts_and_retweets(load, part):
    first, second, long = X_POSTS
    hidden = {"result": {"__typename": "TweetWithVisibilityResults", "tweet": web_tweet(long, part)}}
    tweets = [web_tweet(first, part), web_tweet(second, part, retweeted_status_result=hidden)]
    retweet = replace(second, author=long.author, poster=second.author, text=long.text, original_id=long.id)
    assert load(lines({"id": 1, "source_platform": "twitter.com", "data": each} for each in tweets))[0] == [
        first,
        retweet,
    ]


def test_zeeschuimers_older_lines_keep_their_author(load):
    post = X_POSTS[0]
    tweet = {"type": "adaptive", "legacy": web_tweet(post, "core")["legacy"], "user": {"screen_name": post.author}}
    assert load(lines([{"data": tweet}]))[0] == [post]


def message(number, text, **more):
    time = {"date": "2025-03-14T07:30:00", "date_unixtime": "1741917600"}
    return {"id": number, "type": "message"} | time | {"from": "Amal", "from_id": "user11", "text": text} | more


def chat(*messages, kind="public_supergroup"):
    return {"name": 'City "traffic"', "type": kind, "id": 1000000001, "messages": messages}


MESSAGE = Post(id="-1001000000001/1", created_at=TIME, author="11", author_name="Amal", text="Jam", source="telegram")


def test_telegrams_export_gives_text_forwards_and_locations(load):
    here = {"location_information": {"latitude": 6.9, "longitude": 79.8}}
    messages = [
        message(1, ["J", {"type": "bold", "text": "am"}]),
        message(2, "", **here),
        message(3, "", type="service", action="pin_message"),
        message(4, "Jam", from_id="user12", forwarded_from="Police"),
    ]
    assert load(chat(*messages)) == (
        [
            MESSAGE,
            replace(MESSAGE, id=f"{MESSAGE.id}#edit-1741917600000", original_id=MESSAGE.id, point=Point(6.9, 79.8)),
            replace(MESSAGE, id="-1001000000001/4", author=None, author_name="Police", poster="12"),
        ],
        {"not a post": 1},
    )


def test_a_whole_accounts_export_keeps_its_chats_apart_and_an_old_one_has_local_times(load):
    old = message(1, "Jam", date_unixtime=None, from_id=11)
    chats = [chat(), chat(message(1, "Jam")), chat(old, kind="private_group")]
    export = {"about": "Here is the data you requested.", "contacts": {"list": [{"a": 1}]}, "chats": {"list": chats}}
    assert load(export, timezone="Asia/Colombo") == ([MESSAGE, replace(MESSAGE, id="-1000000001/1")], {})


def test_an_export_that_a_tool_has_sorted_is_still_known(load):
    [post], _ = load(json.dumps(chat(message(1, "Jam")), sort_keys=True))
    assert post == replace(MESSAGE, id="1000000001/1")


def test_a_piece_of_a_whatsapp_chat_may_start_within_a_message(load):
    posts, skipped = load("at Kelaniya\n" + "14/03/2025,\u00a002:00\u00a0- Amal: Jam\n" * 2, timezone="UTC")
    assert ([(post.created_at, post.text) for post in posts], skipped) == ([(TIME, "Jam")] * 2, {"cut off": 1})


def test_a_cut_export_gives_the_rest(load):
    assert load(json.dumps(chat(message(1, "Jam"), message(2, "Cut")))[:-20]) == ([MESSAGE], {"cut off": 1})


@pytest.mark.parametrize(
    "stamp",
    [
        "3/14/25, 7:30\u202fAM - ",
        "14/03/2025, 07:30 - ",
        "14.03.25, 07:30 - ",
        "14/3/2025 7:30 a.\u00a0m. - ",
        "14/03/25 07.30 - ",
        "2025-03-14, 7:30 a.m. - ",
        "[14/03/2025, 07:30:00] ",
        "14/03/25, 07:30:00: ",
        "[14.3.2025 klo 7.30.00] ",
        "2025. 03. 14. 7:30 - ",
        "2025/3/14 上午7:30 - ",
        "١٤\u200f/٣\u200f/٢٠٢٥، ٧:٣٠ ص - ",
        "\u200e[3/14/25, 7:30:00\u202fAM] ",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_whatsapps_export_is_read_from_any_phone(load, stamp, end):
    said = [
        "Messages and calls are end-to-end encrypted.",
        "City traffic: \u200eAmal added Binu",
        "~\u202fAmal: Jam: avoid, please\n\nat Kelaniya <This message was edited>",
        'Amal changed the subject to "Traffic: Colombo"',
        "Binu: <Media omitted>",
        "Binu: This message was deleted",
        "+94 70 000 0000: location: https://maps.google.com/?q=6.9,79.8",
        "+94 70 000 0000: IMG-20250314-WA0001.jpg (file attached)\nCrash",
    ]
    posts, skipped = load("".join(f"{stamp}{each}\n" for each in said).replace("\n", end), timezone="Asia/Colombo")
    assert [(post.created_at, post.source, post.author, post.text, post.point) for post in posts] == [
        (TIME, "whatsapp", "Amal", "Jam: avoid, please\n\nat Kelaniya", None),
        (TIME, "whatsapp", "+94 70 000 0000", "Crash", Point(6.9, 79.8)),
    ]
    assert skipped == {"not a post": 6}


@pytest.mark.parametrize("time", ["7:30 da noite", "오후 7:30", "7:30 nachm.", "7:30 م", "7:30\u202fp.\u00a0m."])
def test_whatsapps_evenings_are_read_in_the_phones_language(load, time):
    assert load(f"14/03/2025, {time} - Amal: Jam\n", timezone="UTC")[0][0].created_at == at(2025, 3, 14, 19, 30)


def test_whatsapps_dates_are_not_guessed(load):
    with pytest.raises(InputError, match="--day-first"):
        load("3/4/25, 07:30 - Amal: Jam\n", timezone="UTC")


SPACES = 'xmlns:georss="http://www.georss.org/georss" xmlns:geo="urn:geo" xmlns:gml="urn:gml" xmlns:dc="urn:dc"'
ENTRY = Post(
    id="roads.example.org/7",
    created_at=TIME,
    author="roads.example.org",
    text="Crash & fire\nA1, café",
    source="rss",
    url="https://roads.example.org/?a=1&copy=2",
    language="en",
    point=Point(6.9, 79.8),
)


def rss(*items):
    channel = "<link>https://roads.example.org/</link><language>en-gb</language>"
    return f'<?xml version="1.0"?>\n<rss {SPACES}><channel>{channel}{"".join(items)}</channel></rss>'


ITEM = """<item><guid>7</guid><title>Crash & fire</title><link>https://roads.example.org/?a=1&copy=2</link>
<description><![CDATA[<p>A1, caf&eacute;</p>]]></description><pubDate>Fri, 14 Mar 2025 07:30:00 +0530</pubDate>
<georss:point>6.9 79.8</georss:point></item>"""
FEEDS = {
    "RSS": rss(ITEM),
    "with a byte-order mark and a blank line": "\ufeff\n" + rss(ITEM),
    "Latin-1": rss(ITEM).replace("&eacute;", "é").replace("?>", ' encoding="iso-8859-1"?>').encode("latin-1"),
    "W3C's geo": rss(ITEM).replace(
        "<georss:point>6.9 79.8</georss:point>", "<geo:lat>6.9</geo:lat><geo:long>79.8</geo:long>"
    ),
    "Atom": f"""<feed xmlns="http://www.w3.org/2005/Atom" {SPACES} xml:lang="en"><link rel="self" href="https://cdn.example"/>
        <link href="https://roads.example.org/"/><entry><id>7</id><title type="html">Crash &amp;amp; fire</title>
        <link href="https://roads.example.org/?a=1&amp;copy=2"/><updated>{ISO}</updated><author><name>Police</name></author>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">A1, café</div></content>
        <georss:where><gml:Point><gml:pos>6.9 79.8</gml:pos></gml:Point></georss:where></entry></feed>""",
}


@pytest.mark.parametrize("feed", FEEDS)
def test_a_feed_gives_its_entries_with_their_points(load, feed):
    assert load(FEEDS[feed]) == ([ENTRY], {})


@pytest.mark.parametrize("date", ["Fri, 14 Mar 2025 07:30 +05:30", "Thu, 13 Mar 2025 9:00 PM EST", "2025-03-14 07:30"])
def test_a_feeds_dates_need_not_follow_the_standard(load, date):
    feed = f"<rss><channel><item><title>Jam</title><pubDate>{date}</pubDate></item></channel></rss>"
    assert load(feed, timezone="Asia/Colombo")[0][0].created_at == TIME


def test_atoms_kinds_of_text_keep_their_words(load):
    content = '<content type="xhtml"><div><p>At <b>Bor</b>ella</p><p>A1\x0bnorth</p></div></content>'
    [post], _ = load(f'<feed><entry><title type="text">a &lt;b or &gt; 5</title>{content}</entry></feed>')
    assert post.text == "a <b or > 5\nAt Borella\nA1 north"


def test_a_feeds_own_entities_are_never_expanded(load, tmp_path):
    secret = write(tmp_path / "secret", "A secret")
    declared = f'<!DOCTYPE rss [<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b "many">]>'
    [post], _ = load(declared + "<rss><channel><item><title>Jam &a; &b;</title></item></channel></rss>")
    assert post.text == "Jam &a; &b;"


def test_a_feed_that_breaks_off_is_named(load):
    with pytest.raises(InputError, match=r"damaged feed.*line"):
        load(rss(ITEM)[:-30])


LARGE = {
    "Mastodon": lambda count: json.dumps({"statuses": [status()] * count}),
    "Telegram": lambda count: json.dumps(chat(*[message(1, "Jam " * 100)] * count), indent=1),
    "WhatsApp": lambda count: f"14/03/2025, 07:30 - Amal: {'Jam ' * 100}\n" * count,
    "RSS": lambda count: rss(*[ITEM] * count),
}


@pytest.mark.parametrize("kind", LARGE)
def test_memory_does_not_grow_with_an_export(tmp_path, kind):
    def peak(count):
        path = write(tmp_path / "a", LARGE[kind](count))
        tracemalloc.start()
        try:
            assert sum(map(len, Recordings([path], timezone="UTC").in_file_order())) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(9000) < 1.3 * peak(3000)
