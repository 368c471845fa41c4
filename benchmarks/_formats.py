"""Writers of each file format that roadpulse reads. Each takes a path and the posts."""

import bz2
import csv
import gzip
import lzma
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from html import escape
from io import BytesIO
from itertools import islice

from msgspec.json import encode
from msgspec.structs import replace

LINK = "https://images.example/profile_images/1234567890/a_normal.jpg"
URLS = [{"url": LINK, "expanded_url": LINK, "display_url": LINK[:26], "indices": [100, 123]}]
# What real objects carry beside the post, at about its real size.
PROFILE = {f"profile_image_{n}": LINK for n in range(6)} | {f"profile_colour_{n}": "C0DEED" for n in range(6)}
PROFILE |= {f"something_count_{n}": 1234 for n in range(8)} | {f"is_something_{n}": False for n in range(14)}
REST = {f"in_reply_to_something_{n}": None for n in range(18)} | {"entities": {"hashtags": [], "urls": URLS}}
METRICS = {"public_metrics": {"retweet_count": 3, "reply_count": 0, "like_count": 12, "quote_count": 0}}
HEADER = "Tweet ID", "Date", "Username", "Text"


def flat(post):
    return dict(zip(HEADER, (post.id, post.created_at, post.author, post.text), strict=True))


def sourced(post):
    return replace(post, source="x", url=f"https://x.com/{post.author}/status/{post.id}", language="en")


def archived(post):
    time = post.created_at.ctime()
    written = f"{time[:8]}{post.created_at.day:02}{time[10:20]}+0000{time[19:]}"
    return {"created_at": written, "id_str": post.id, "full_text": escape(post.text, quote=False), **REST}


def v1(post):
    """Every third is a retweet."""
    tweet = archived(post) | {"id": int(post.id), "user": {"id": 7, "screen_name": post.author, **PROFILE}}
    return tweet | {"retweeted_status": tweet | {"id_str": post.id[:-1]}} if int(post.id) % 3 == 0 else tweet


def v2(post):
    tweet = {"id": post.id, "text": escape(post.text, quote=False), "author_id": post.author[6:], **METRICS}
    return tweet | {"created_at": f"{post.created_at.isoformat()[:19]}.000Z", "edit_history_tweet_ids": [post.id]}


def user(post):
    return {"id": post.author[6:], "username": post.author, "name": "A Driver", "profile_image_url": LINK}


def stream_line(post):
    return {"data": v2(post), "includes": {"users": [user(post)]}, "matching_rules": [{"id": "1", "tag": "jam"}]}


def flattened(post):
    return v2(post) | {"author": user(post), "__twarc": {"url": LINK, "version": "2.14.0"}}


def scraped(post):
    tweet = {"_type": "snscrape.modules.twitter.Tweet", "url": LINK, "date": post.created_at, "id": int(post.id)}
    return tweet | {"rawContent": post.text, "renderedContent": post.text, "user": user(post), "links": URLS}


def frame(post):
    record = {"$type": "app.bsky.feed.post", "createdAt": post.created_at, "langs": ["en"], "text": post.text}
    commit = {"rev": "3l3qo2vutsw2b", "operation": "create", "collection": record["$type"], "rkey": post.id}
    head = {"did": f"did:plc:{post.author:x>24}", "time_us": int(post.created_at.timestamp() * 1e6), "kind": "commit"}
    return head | {"commit": commit | {"record": record, "cid": "b" * 59}}


def status(post):
    home = f"https://example.org/@{post.author}"
    account = {"id": "4", "username": post.author, "acct": post.author, "display_name": "A Driver", "url": home}
    account |= {"note": "<p>I drive to work.</p>", "emojis": [], "fields": [], "created_at": "2022-11-01T00:00:00.000Z"}
    account |= {name: f"{home}/{name}/original/0123456789abcdef.png" for name in ("avatar", "avatar_static", "header")}
    counts = dict.fromkeys(["replies_count", "reblogs_count", "favourites_count"], 0)
    lacks = dict.fromkeys(["in_reply_to_id", "edited_at", "reblog", "card", "poll"])
    body = {"id": post.id, "created_at": post.created_at, "visibility": "public", "language": "en", "spoiler_text": ""}
    body |= {"url": f"{home}/{post.id}", "content": f"<p>{escape(post.text)}</p>", "account": account}
    return body | counts | lacks | {"tags": [{"name": "traffic", "url": home}], "mentions": [], "media_attachments": []}


def activity(post):
    actor, to = f"https://example.org/users/{post.author}", ["https://www.w3.org/ns/activitystreams#Public"]
    note = {"id": f"{actor}/statuses/{post.id}", "type": "Note", "published": post.created_at, "to": to}
    note |= {"content": (html := f"<p>{escape(post.text)}</p>"), "contentMap": {"en": html}, "tag": []}
    return {"id": f"{note['id']}/activity", "type": "Create", "actor": actor, "to": to, "object": note}


def feed_item(post):
    author = {"did": f"did:plc:{post.author}", "handle": f"{post.author}.example.org", "labels": []}
    record = {"$type": "app.bsky.feed.post", "text": post.text, "createdAt": post.created_at, "langs": ["en"]}
    uri = f"at://{author['did']}/app.bsky.feed.post/{post.id}"
    return {"post": {"uri": uri, "author": author, "record": record, "likeCount": 0, "indexedAt": post.created_at}}


def captured(post):
    user = {"result": {"rest_id": "4", "core": {"screen_name": post.author}, "legacy": {"description": "I drive"}}}
    tweet = {"__typename": "Tweet", "rest_id": post.id, "core": {"user_results": user}, "legacy": archived(post)}
    return {"item_id": post.id, "source_platform": "twitter.com", "data": tweet}


def exported_message(post):
    times = {"date": f"{post.created_at:%FT%T}", "date_unixtime": str(int(post.created_at.timestamp()))}
    sender, pieces = {"from": post.author, "from_id": "user11"}, [{"type": "plain", "text": post.text}]
    return {"id": int(post.id), "type": "message"} | times | sender | {"text": post.text, "text_entities": pieces}


def wrapped(start, shape, path, posts):
    """One object, whose last key has all the posts."""
    with path.open("wb") as file:
        file.write(start)
        _array(file, map(shape, posts))
        file.write(b"}")


outbox = partial(wrapped, b'{"type":"OrderedCollection","orderedItems":', activity)
statuses = partial(wrapped, b'{"statuses":', status)
author_feed = partial(wrapped, b'{"feed":', feed_item)
telegram = partial(wrapped, b'{"name":"Traffic","type":"public_supergroup","id":1,"messages":', exported_message)


def whatsapp(path, posts):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"[{post.created_at:%m/%d/%y, %I:%M:%S %p}] {post.author}: {post.text}\n" for post in posts)


def rss(path, posts):
    with path.open("w", encoding="utf-8") as file:
        file.write('<rss xmlns:georss="http://www.georss.org/georss"><channel><link>https://example.org/</link>')
        file.writelines(
            f"<item><guid>{post.id}</guid><title>{escape(post.text[:40])}</title><link>https://example.org/</link>"
            f"<description>{escape(post.text)}</description><georss:point>6.9 79.8</georss:point>"
            f"<pubDate>{post.created_at:%a, %d %b %Y %T} GMT</pubDate></item>\n"
            for post in posts
        )
        file.write("</channel></rss>")


def lines(path, posts, shape=lambda post: post, opener=open):
    with opener(path, "wb") as file:
        while some := list(islice(posts, 1000)):
            file.write(b"".join(encode(shape(post)) + b"\n" for post in some))


gzipped = partial(lines, opener=partial(gzip.open, compresslevel=3))
bzipped = partial(lines, opener=bz2.open)
xzipped = partial(lines, opener=partial(lzma.open, preset=0))


def pages(path, posts):
    hundreds = iter(lambda: list(islice(posts, 100)), [])
    lines(path, hundreds, lambda some: {"data": [*map(v2, some)], "includes": {"users": [*map(user, some)]}})


def array(path, posts):
    with path.open("wb") as file:
        _array(file, map(v1, posts))


def tweets_js(path, posts):
    with path.open("wb") as file:
        _tweets(file, posts)


def archive(path, posts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        zipped.writestr("data/account.js", 'window.YTD.account.part0 = [{"account": {"username": "driver"}}]')
        with zipped.open("data/tweets.js", "w", force_zip64=True) as file:
            _tweets(file, posts)


def table(path, posts, delimiter=",", written=lambda time: time.isoformat()):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, delimiter=delimiter)
        rows.writerow(HEADER)
        rows.writerows((post.id, written(post.created_at), post.author, post.text) for post in posts)


def plain(path, posts):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{post.text}\n" for post in posts)


def database(path, posts):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE posts {HEADER}")
        rows = ((post.id, post.created_at.isoformat(), post.author, post.text) for post in posts)
        db.executemany("INSERT INTO posts VALUES (?, ?, ?, ?)", rows)


def workbook(path, posts):
    """As Excel saves one, with shared text and real dates. Openpyxl, too slow for the rows, gives the rest."""
    import openpyxl
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

    book, texts, rows = openpyxl.Workbook(), {}, []
    book.active["A1"].number_format = "yyyy-mm-dd hh:mm:ss"
    book.save(empty := BytesIO())

    def cell(column, value):
        if isinstance(value, str):
            return f'<c r="{column}{len(rows) + 1}" t="s"><v>{texts.setdefault(value, len(texts))}</v></c>'
        return f'<c r="{column}{len(rows) + 1}" s="1"><v>{value.timestamp() / 86_400 + 25_569}</v></c>'

    for values in [HEADER, *((post.id, post.created_at, post.author, post.text) for post in posts)]:
        rows.append(f'<row r="{len(rows) + 1}">{"".join(map(cell, "ABCD", values))}</row>')
    with zipfile.ZipFile(empty) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()}
    shared = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", shared)
    sheet = f'<dimension ref="A1:D{len(rows)}"/><sheetData>{"".join(rows)}</sheetData>'
    parts["xl/worksheets/sheet1.xml"] = f'<worksheet xmlns="{SHEET_MAIN_NS}">{sheet}</worksheet>'
    items = "".join(f"<si><t>{escape(text, quote=False)}</t></si>" for text in texts)
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{items}</sst>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, part in parts.items():
            zipped.writestr(name, part)


def _tweets(file, posts):
    file.write(b"window.YTD.tweets.part0 = ")
    _array(file, ({"tweet": archived(post)} for post in posts))


def _array(file, values):
    file.write(b"[" + encode(next(values)))
    while some := list(islice(values, 1000)):
        file.write(b"," + encode(some)[1:-1])
    file.write(b"]")
