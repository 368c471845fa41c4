import shutil
from pathlib import Path

import msgspec
import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.model.posts import Post
from roadpulse.reader.live.source import HOUR, MINUTE
from roadpulse.reader.live.state import SourceCursor, StateFile
from tests.recorded import read

FORMAT_1 = Path(__file__).with_name("format-1")
"""The state and the recording of a run of 0.1.0, on the stand-ins."""


def test_a_run_goes_on_from_the_cursors_of_0_1_0(x, bluesky, follow, clock, tmp_path):
    shutil.copytree(FORMAT_1, tmp_path / "state")
    left = 1798908438763
    clock.time = left + HOUR
    for service in (x, bluesky):
        service.post("Read then", at=left - MINUTE)
        service.post("Missed", at=left + MINUTE)
    run = follow(x={"backfill": 5}).connected()
    assert run.texts(2) == ["Missed", "Missed"]
    assert "timeline" not in x.requests
    assert run.live.status()["x"]["reads_today"] == 7 + 3


def test_a_recording_of_0_1_0_reads_as_it_was_written():
    written = msgspec.json.Decoder(Post).decode_lines((FORMAT_1 / "posts.jsonl").read_bytes())
    assert [post.text for post in written] == ["old", "Slow &amp; wet", "Jam & flood"]
    assert read(FORMAT_1 / "posts.jsonl") == written


@pytest.mark.parametrize(
    ("content", "mend"),
    [('{"version":2,"through":"new"}', "newer roadpulse"), ("", "Delete it"), ('{"version":1}', "Delete it")],
)
def test_a_newer_or_damaged_file_is_refused_and_kept(tmp_path, content, mend):
    (tmp_path / "state.json").write_text(content)
    with pytest.raises(RoadpulseError, match=mend):
        StateFile(tmp_path / "state.json", SourceCursor(through=0))
    assert (tmp_path / "state.json").read_text() == content


def test_a_folder_that_cannot_be_written_is_said_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RoadpulseError, match="must be writable"):
        StateFile(tmp_path / "file" / "state.json", SourceCursor(through=0))
