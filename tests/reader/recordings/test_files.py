import bz2
import gzip
import io
import json
import lzma
import os
import sys
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.pipeline.errors import InputError, SetupError
from roadpulse.reader.recordings import Recordings, files, text
from tests.recorded import POSTS, ROWS, X_POSTS, everything, flat, lines, read, read_and_count, table, v1, write

LINES = lines(map(flat, POSTS)).encode()


def zipped(content, name="posts.dat"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr(f"__MACOSX/._{name}", b"\0\5")
    return packed.getvalue()


def tarred():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("posts.csv"))
    return packed.getvalue()


@pytest.fixture
def pipe(monkeypatch):
    """What is written to this comes from standard input."""
    out, into = os.pipe()
    with os.fdopen(out) as reading, os.fdopen(into, "wb", buffering=0) as writing:
        monkeypatch.setattr(sys, "stdin", reading)
        yield writing


PACKINGS = [bytes, gzip.compress, lambda data: bz2.compress(data, 1), lzma.compress, zipped]
PACKINGS.append(lambda data: gzip.compress(zipped(gzip.compress(data))))


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("content", [LINES, table(ROWS).encode()], ids=["json", "csv"])
def test_compression_is_known_by_content_in_a_file_or_a_pipe(tmp_path, pipe, pack, content):
    pipe.write(pack(content))
    pipe.close()
    assert read(write(tmp_path / "posts", pack(content)), "-") == POSTS * 2


@pytest.mark.parametrize(
    ("first", "second"),
    [("jam\n", "clear\n"), ('{"text": "jam"}\n', '{"text": "clear"}\n'), ("id,text\n1,jam\n", "2,clear\n")],
)
@pytest.mark.timeout(60)
def test_a_line_on_standard_input_comes_out_without_waiting_for_more(pipe, first, second):
    recordings = Recordings(["-"])
    batches = recordings.in_file_order()
    for line, words in (first, "jam"), (second, "clear"):
        pipe.write(line.encode())
        assert [post.text for post in next(batches)] == [words]
    assert recordings.progress() is None


def test_a_folder_is_read_in_order_and_its_other_files_are_counted(tmp_path, caplog):
    for name, post in zip(["day2.jsonl", "day10.json", "more/day1"], POSTS, strict=True):
        write(tmp_path / name, lines([v1(post)]))
    others = {"README.txt": "About these", "notes.md": "Jams", "map.png": b"\x89PNG", "model.bin": b"\x80\x81"}
    for name, content in (others | {".git/HEAD": "ref", "counts.csv": "road,cars\nA1,5\n"}).items():
        write(tmp_path / name, content)
    assert read_and_count(tmp_path) == (X_POSTS, {"file with no posts": 5})
    assert "counts.csv: found 'road', 'cars'" in caplog.text


def test_an_empty_last_page_among_other_files_is_no_error(tmp_path):
    assert read(write(tmp_path / "1", LINES), write(tmp_path / "2", '{"meta": {"result_count": 0}}')) == POSTS


def test_a_missing_file_is_refused_before_any_is_read(tmp_path):
    with pytest.raises(InputError, match=r"b\.csv: there is no such file"):
        Recordings([write(tmp_path / "a", LINES), tmp_path / "b.csv"])


@pytest.mark.parametrize(
    "options", [{"timezone": "Mars/Olympus"}, {"encoding": "zip"}, {"columns": {"body": "x"}}, {"sql": "sqlite://"}]
)
def test_a_wrong_option_is_refused_by_name(options):
    with pytest.raises(SetupError, match="--" + next(iter(options)).rstrip("s")):
        Recordings([], **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n\n", "is empty"),
        (b"id,text\n", "no rows"),
        (b"id,text\n1,\n", r"1 skipped \(no text\)"),
        (b"<!DOCTYPE html>\n<p>Log in</p>", "web page"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        (b"SQLite format 3\0", "--sql"),
        (tarred(), "tar archive"),
        (zipped("A,B,C\n1,2,3\n"), r"posts\.dat: found 'A', 'B', 'C'"),
        (zipped(LINES)[:-9], "damaged or cut off"),
        (zipped("<a", "xl/workbook.xml"), "damaged workbook"),
        (gzip.compress(LINES)[:20] + b"\xff" * 99, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_no_posts_says_what_it_is(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "posts", content))


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1), ("utf-16-le", 1), ("utf-16-be", 1)])
def test_another_encoding_is_asked_for_and_never_guessed(tmp_path, encoding, line):
    path = write(tmp_path / "a.csv", "id\ttext\n1\tjam\n2\tby the café\n".encode(encoding))
    for given_path in path, tmp_path:
        with pytest.raises(InputError, match=r"a\.csv, line \d: this is not UTF-8.*--encoding") as refusal:
            read(given_path)
        assert encoding != "cp1252" or f"line {line}" in str(refusal.value)
    assert [post.text for post in read(path, encoding=encoding)] == ["jam", "by the café"]


def test_a_long_file_keeps_every_wide_character_and_names_the_line_of_a_stray_byte(tmp_path):
    texts = [f"තදබදය 🚗 {number}" for number in range(20_000)]
    content = "".join(f"{each}\n" for each in texts).encode()
    assert [post.text for post in read(write(tmp_path / "a.txt", content))] == texts
    with pytest.raises(InputError, match=r"line 20,?001: this is not UTF-8"):
        read(write(tmp_path / "b.txt", content + b"caf\xe9 jam\n"))


def test_a_cut_gzip_gives_its_whole_lines(tmp_path, caplog):
    content = lines({"id": number, "text": f"jam {number**7}"} for number in range(1, 2001)).encode()
    posts, skipped = read_and_count(write(tmp_path / "a.gz", gzip.compress(content)[:-900]))
    assert [post.id for post in posts] == [str(number + 1) for number in range(len(posts))]
    assert (1800 < len(posts) < 2000, skipped) == (True, {"cut off": 1})
    assert f"a.gz, line {len(posts) + 1}: skipped (cut off)" in caplog.text


@pytest.mark.parametrize("start", ['{"text": "', '[{"text": "', "id,text\n1,", ""])
def test_a_line_past_the_limit_is_refused_before_its_end(tmp_path, start):
    # Were it read to its end, the last byte would raise another error.
    path = write(tmp_path / "a", start.encode() + b"a" * (text.MAX_LINE + 4 * files.CHUNK) + b"\xff\n")
    with pytest.raises(InputError, match="16,000,000 characters"):
        read(path)


@pytest.mark.parametrize("pack", [gzip.compress, zipped, lambda data: zipped(data, "xl/workbook.xml")])
def test_a_compression_bomb_is_refused_before_its_first_post(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "FREE_EXPANSION", 1 << 20)
    with pytest.raises(InputError, match="over 500 times its size"):
        next(Recordings([write(tmp_path / "a", pack(LINES + b"{}\n" * 9_000_000))]).in_file_order())


def test_zips_nested_too_deeply_are_refused(tmp_path):
    with pytest.raises(InputError, match="nested more than 3 deep"):
        read(write(tmp_path / "a", zipped(zipped(zipped(zipped(LINES))))))


WHOLE = [LINES, table(ROWS).encode(), json.dumps([v1(post) for post in POSTS], indent=1).encode(), zipped(LINES)]
SPLICES = st.tuples(st.integers(0, 1500), st.integers(0, 30), st.binary(max_size=3) | st.sampled_from([*'"\n,[]{}\\']))


@settings(max_examples=300)
@given(content=st.sampled_from(WHOLE), splices=st.lists(SPLICES, min_size=1, max_size=4))
def test_a_damaged_file_gives_sound_posts_or_a_clear_error(tmp_path_factory, content, splices):
    for start, size, new in splices:
        start %= len(content)
        content = content[:start] + (new if isinstance(new, bytes) else new.encode()) + content[start + size :]
    path = write(tmp_path_factory.getbasetemp() / "damaged", content)
    try:
        posts = everything(Recordings([path], timezone="UTC").in_time_order())
    except InputError as error:
        assert "damaged" in str(error)  # It names the file.
    else:
        assert posts
        assert all(post.id and post.text.encode() and post.created_at.tzname() == "UTC" for post in posts)
