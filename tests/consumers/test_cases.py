import gzip
import json

import cassis
import pytest

from roadpulse.consumers.files import CasFolder
from roadpulse.model.posts import Post
from roadpulse.pipeline import uima
from roadpulse.pipeline.cas import Cas, to_annotated_post
from roadpulse.pipeline.errors import InputError, SetupError
from roadpulse.reader.recordings import Recordings
from roadpulse.reader.recordings.cases import read_cases
from tests.events import said
from tests.posts import recording
from tests.programs import roadpulse

formats = pytest.mark.parametrize("format", ["xmi", "cas-json"])


def posts_in(*paths, **options):
    return [post for batch in Recordings(paths, **options).in_file_order() for post in batch]


def test_a_folder_of_cases_says_what_annotate_said_and_replays_alike(tmp_path):
    posts, folder = recording(tmp_path / "posts.jsonl", 120), tmp_path / "cases"
    (tmp_path / "roadpulse.toml").write_text("""
        pipeline.flow = ["traffic", "same"]
        annotators.same = {command = ["cat"], reply = "text"}""")
    assert roadpulse("annotate", posts, "--format", "xmi", "--output", folder, cwd=tmp_path, check=True).stdout == ""
    lines = [json.loads(line) for line in roadpulse("annotate", posts, cwd=tmp_path).stdout.splitlines()]
    read = [to_annotated_post(cas) for cas in read_cases(folder)]
    assert [(line.id, line.level, line.annotations, [place.text for place in line.places]) for line in read] == [
        (line["id"], line["level"], {"same": line["text"]}, [place["text"] for place in line["places"]])
        for line in lines
    ]
    again, first = (roadpulse("replay", source, "--no-serve", check=True) for source in (folder, posts))
    assert again.stdout == first.stdout != ""
    assert "Skipped" not in again.stderr


def test_standard_output_can_be_piped_back_in(tmp_path):
    posts = recording(tmp_path / "posts.jsonl", 20)
    written = roadpulse("annotate", posts, "--format", "cas-json", check=True).stdout
    lines = roadpulse("annotate", "-", input=written, check=True).stdout.splitlines()
    assert len(written.splitlines()) == 20
    assert [json.loads(line)["text"] for line in lines] == [post.text for post in posts_in(posts)]


@formats
def test_no_id_leaves_the_folder_or_takes_anothers_file(format, tmp_path):
    keys = ["../../up", "/etc/x", "a\\b", "CON", "con", "con", ".", "\0", "ප" * 500, "x" * 500]
    CasFolder(tmp_path / "a" / "b", format).consume([Cas(Post(id=key, text="Jam")) for key in keys])
    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path / "a" / "b"}
    assert [post.id for post in posts_in(tmp_path)] == keys


def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(SetupError, match="not empty"):
        CasFolder(tmp_path, "xmi")


@formats
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_cas_reads_the_same_as_editors_save_it(format, encoding, tmp_path):
    cas = said(0, "amal", "heavy", "Borella", text="Jam 😩")
    text = uima.dumps(cas, format)
    pretty = text.replace("><", ">\r\n  <") if format == "xmi" else json.dumps(json.loads(text), indent=2)
    (tmp_path / "saved.gz").write_bytes(gzip.compress(pretty.encode(encoding)))
    assert posts_in(tmp_path / "saved.gz", encoding=encoding) == [cas.post]


@pytest.mark.parametrize("write", [cassis.Cas.to_xmi, cassis.Cas.to_json])
def test_another_programs_cas_is_a_post_with_its_text(write, tmp_path):
    write(cassis.Cas(sofa_string="Jam at Borella"), tmp_path / "theirs")
    (post,) = posts_in(tmp_path / "theirs")
    assert (post.text, bool(post.id)) == ("Jam at Borella", True)


@formats
def test_a_damaged_cas_is_named_by_its_line(format, tmp_path):
    line = uima.dumps(said(0, "amal", "heavy"), format) + "\n"
    (tmp_path / "cut").write_text(line * 2 + line[:-50], encoding="utf-8")
    with pytest.raises(InputError, match="cut, line 3: This CAS is damaged"):
        posts_in(tmp_path / "cut")
