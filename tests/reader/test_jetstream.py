import msgspec
import pytest

from roadpulse.model.posts import Post
from roadpulse.reader.formats.bluesky import Frame
from tests.recorded import at

SEEN = at(2025, 2, 3, 4, 5, 6)
URI = "at://did:plc:amal/app.bsky.feed.post/3k"


def post_of(written="2025-02-03T09:35:00+05:30", **commit):
    record = {"text": "A &amp; B", "createdAt": written, "langs": ["en-GB", "si"]}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "3k", "record": record} | commit
    return msgspec.convert(
        {"did": "did:plc:amal", "time_us": int(SEEN.timestamp()) * 10**6, "commit": commit}, Frame
    ).post()


def test_a_post_keeps_its_text_as_written():
    assert post_of() == Post(
        id=URI,
        created_at=at(2025, 2, 3, 4, 5),
        author="did:plc:amal",
        text="A &amp; B",
        source="bluesky",
        url="https://bsky.app/profile/did:plc:amal/post/3k",
        language="en",
    )


@pytest.mark.parametrize("written", ["2099-01-01T00:00:00Z", "yesterday", "2025-02-03T01:00:00", None])
def test_a_date_that_cannot_be_trusted_gives_way_to_the_time_seen(written):
    assert post_of(written).created_at == SEEN


def test_an_edit_names_the_post_that_it_changes():
    post = post_of(operation="update", rev="r2")
    assert (post.id, post.original_id) == (URI + "#r2", URI)


def test_likes_deletions_and_accounts_are_not_posts():
    assert post_of(collection="app.bsky.feed.like") is None
    assert post_of(operation="delete", record=None) is None
    assert Frame("did:plc:amal", 5).post() is None
