import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.reader.live.state import Cursor, StateFile
from roadpulse.reader.live.x.budget import Reads


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ('{"through":5,"backfilled":{"a":9},"version":1}\n', Cursor(through=5, backfilled={"a": 9})),
        ('{"day":5,"reads":6,"forgone":7,"version":1}\n', Reads(day=5, reads=6, forgone=7)),
    ],
)
def test_version_1_reads_as_it_was_written(tmp_path, content, value):
    (tmp_path / "state.json").write_text(content)
    assert StateFile(tmp_path / "state.json", type(value)(0)).value == value
    assert (tmp_path / "state.json").read_text() == content


@pytest.mark.parametrize(
    ("content", "mend"),
    [('{"version":2,"through":"new"}', "newer roadpulse"), ("", "Delete it"), ('{"version":1}', "Delete it")],
)
def test_a_newer_or_damaged_file_is_refused_and_kept(tmp_path, content, mend):
    (tmp_path / "state.json").write_text(content)
    with pytest.raises(RoadpulseError, match=mend):
        StateFile(tmp_path / "state.json", Cursor(through=0))
    assert (tmp_path / "state.json").read_text() == content


def test_a_folder_that_cannot_be_written_is_said_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RoadpulseError, match="must be writable"):
        StateFile(tmp_path / "file" / "state.json", Cursor(through=0))
