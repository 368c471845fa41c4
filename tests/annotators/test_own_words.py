import pytest

import roadpulse
from roadpulse.annotators.traffic import traffic
from roadpulse.pipeline.errors import SetupError

WORDS = """# Our slang
kachra = heavy
#Bike-no-dey move = Standstill  # As people tag it.
prang = accident
blocked = ignore
sawa sasa = over
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    (path := tmp_path_factory.mktemp("words") / "words.txt").write_text(WORDS, "utf-8-sig", newline="\r\n")
    with roadpulse.load(region="none", words=path) as annotator:
        yield annotator


@pytest.mark.parametrize(
    ("text", "status", "level", "incident"),
    [
        ("KACHRA at Borella junction", "now", "heavy", None),
        ("bike no dey move on Ikorodu Road", "now", "standstill", None),
        ("Prang on Kandy Road", "now", None, "accident"),
        ("Accident on Thika Road sawa sasa", "over", "clear", "accident"),
        ("Is there kachra at Borella?", None, None, None),
    ],
)
def test_own_words_are_read_as_the_built_in_ones_are(read, text, status, level, incident):
    got = read(text)
    assert (got.status, got.level, got.incident) == (status, level, incident)


def test_own_words_can_be_negated(read):
    assert read("No kachra on Galle Road").level in ("clear", "light")


def test_own_words_win_over_the_built_in_ones_and_do_not_leak_into_other_chains(read):
    text = "Slow traffic on Galle Road, blocked"
    with roadpulse.load(region="none") as plain:
        assert (read(text).level, plain(text).level) == ("moderate", "heavy")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\njam", "line 2"),
        (b"jam = bad", "line 1: .*standstill"),
        (b"= heavy", "line 1"),
        (b"caf\xe9 = heavy", "UTF-8"),
    ],
)
def test_a_bad_file_of_words_is_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "words.txt").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        traffic(None, words=tmp_path / "words.txt")
