"""Three invented posts, and the shapes that tools give them."""

import csv
import io
import json
from datetime import UTC, datetime

from msgspec.structs import replace

from roadpulse.model.posts import Post
from roadpulse.reader.formats.tweets import ID_EPOCH
from roadpulse.reader.recordings import Recordings


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def real_id(time, number=12345):
    return str((int(time.timestamp()) * 1000 - ID_EPOCH << 22) + number)


def post(time, author, text):
    return Post(id=real_id(time), created_at=time, author=author, text=text)


POSTS = [
    post(at(2022, 6, 2, 1, 30), "amal", 'Lorry & bus <stuck> at Kelaniya, "no way through"; gate 2&copy shop'),
    post(at(2022, 6, 2, 9, 5, 41), "bimsara", "Rajagiriya flyover is moving 🚗\nමරදාන too"),
    post(at(2022, 6, 21, 18, 59, 7), "chathu", "Water over the road by the canal. " * 11 + "Use Parliament Road"),
]


def on_x(post):
    """The post as X's own objects give it, which also say where it is from."""
    return replace(post, source="x", url=f"https://x.com/{post.poster or post.author or 'i'}/status/{post.id}")


def bare(posts):
    """The posts as a table with four columns gives them."""
    return [replace(post, source=None, url=None) for post in posts]


X_POSTS = [on_x(post) for post in POSTS]


def escaped(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def x_time(time):
    return f"{time:%a %b %d %H:%M:%S +0000 %Y}"


def v1(post):
    tweet = {"created_at": x_time(post.created_at), "id": int(post.id), "id_str": post.id}
    tweet |= {"text": escaped(post.text[:140]), "user": {"id": 4, "name": "A Driver", "screen_name": post.author}}
    return tweet | ({"extended_tweet": {"full_text": escaped(post.text)}} if len(post.text) > 140 else {})


def v2(post):
    tweet = {"id": post.id, "author_id": post.author.upper(), "text": escaped(post.text[:280])}
    tweet |= {"created_at": f"{post.created_at:%Y-%m-%dT%H:%M:%S}.000Z", "edit_history_tweet_ids": [post.id]}
    return tweet | ({"note_tweet": {"text": escaped(post.text)}} if len(post.text) > 280 else {})


def page(posts):
    users = [{"id": post.author.upper(), "username": post.author} for post in posts]
    return {"data": [v2(post) for post in posts], "includes": {"users": users}, "meta": {"result_count": len(posts)}}


def flat(post):
    return {"id": post.id, "created_at": post.created_at.isoformat(), "author": post.author, "text": post.text}


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


ROWS = [list(flat(POSTS[0])), *(list(flat(post).values()) for post in POSTS)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(*paths, **options):
    return everything(Recordings(paths, **options).in_file_order())


def read_and_count(*paths, **options):
    recordings = Recordings(paths, **options)
    return everything(recordings.in_file_order()), recordings.skipped


def everything(batches):
    return [post for batch in batches for post in batch]
