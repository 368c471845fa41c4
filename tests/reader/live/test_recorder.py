import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.model.posts import Post
from roadpulse.reader.formats.changes import account_deletion, post_deletion
from roadpulse.reader.live.recorder import Recorder, erase
from tests.programs import eventually
from tests.recorded import at, read, read_and_count, write

FIRST, SECOND, THIRD = (Post(id=key, text="Jam 🚗\nat the harbour") for key in "123")


def recorded(path, *posts):
    Recorder(path).append(posts)
    return path.read_bytes()


def test_a_recording_cut_at_any_byte_goes_on_with_whole_lines(tmp_path):
    lines = recorded(tmp_path / "whole", FIRST, SECOND, THIRD).splitlines(keepends=True)
    for size in range(len(lines[0] + lines[1]) + 1):
        (tmp_path / "cut").write_bytes(b"".join(lines)[:size])
        kept = (size + 1) // len(lines[0])  # A line that lacks only its end is kept.
        assert recorded(tmp_path / "cut", THIRD) == b"".join([*lines[:kept], lines[2]])


def test_zeros_from_a_power_cut_are_taken_off(tmp_path):
    line = recorded(tmp_path / "posts", FIRST)
    (tmp_path / "posts").write_bytes(line + bytes(100))
    assert recorded(tmp_path / "posts", FIRST) == 2 * line


@pytest.mark.parametrize("content", [b"id,text\n1,Jam", b"\x1f\x8b\x08", b'{"id": 1,\n"text": "Jam"\n}'])
def test_another_kind_of_file_is_refused_and_left_as_it_is(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(RoadpulseError, match="something other than a recording"):
        Recorder(tmp_path / "other")
    assert (tmp_path / "other").read_bytes() == content


def test_a_missing_folder_is_said_at_once(tmp_path):
    with pytest.raises(RoadpulseError, match=r"Cannot record to .*No such file"):
        Recorder(tmp_path / "missing" / "posts.jsonl")


def test_the_first_format_is_read_and_a_newer_one_is_refused(tmp_path):
    line = '{"id":"2","created_at":"2025-03-13T01:44:34Z","author":"roads","text":"Jam &amp; flood","original_id":"1"'
    time = at(2025, 3, 13, 1, 44).replace(second=34)
    post = Post(id="2", created_at=time, author="roads", text="Jam &amp; flood", original_id="1")
    assert read(write(tmp_path / "first", line + "}\n")) == [post]
    with pytest.raises(RoadpulseError, match="line 2 was written by a newer roadpulse"):
        read(write(tmp_path / "newer", f'{line}}}\n{line},"roadpulse_format":2}}\n'))


def test_what_is_deleted_at_its_source_is_erased_and_the_file_goes_on(tmp_path):
    def post(key, author, hour, source="x", **more):
        return Post(id=key, created_at=at(2025, 3, 4, hour), author=author, text="Jam 🚗", source=source, **more)

    gone = [post("1", "ann", 1), post("2", "ann", 2, original_id="1"), post("3", "bob", 3)]
    kept = [post("1", "bob", 1, "rss"), post_deletion("x", "1", at(2025, 3, 4, 4))]
    kept += [account_deletion("x", "bob", at(2025, 3, 4, 4)), post("4", "bob", 5)]
    recorded(path := tmp_path / "posts.jsonl", *gone, *kept[:-1])
    Recorder(path).erase_deleted()
    recorded(path, kept[-1])
    assert read_and_count(path) == (kept, {"not a post": 3})


def test_a_run_erases_a_deleted_post_from_its_recording(bluesky, follow, tmp_path):
    run = follow(record=(path := tmp_path / "posts.jsonl")).connected()
    uri = bluesky.post("Jam at my door")
    run.texts(1)
    bluesky.delete(uri)
    run.texts(2)
    eventually(lambda: "my door" not in path.read_text())


def test_what_a_deleted_account_passed_on_is_erased_too(tmp_path):
    repost = Post(id="2", created_at=at(2025, 3, 4, 1), author="ann", poster="bob", text="Jam", source="x")
    recorded(path := tmp_path / "posts.jsonl", repost, notice := account_deletion("x", "bob", at(2025, 3, 4, 2)))
    Recorder(path).erase_deleted()
    assert read_and_count(path) == ([notice], {"not a post": 1})


def test_a_recording_that_is_moved_during_erasing_is_erased_and_the_next_is_left_whole(tmp_path):
    recorded(path := tmp_path / "posts.jsonl", FIRST)

    def is_gone(post):
        path.rename(tmp_path / "old.jsonl")
        recorded(path, SECOND)
        return True

    assert erase(path, is_gone) == 1
    assert b"Jam" not in (tmp_path / "old.jsonl").read_bytes()
    assert path.read_bytes() == recorded(tmp_path / "whole", SECOND)
