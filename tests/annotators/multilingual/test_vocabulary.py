import unicodedata
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.annotators.multilingual.vocabulary import MAX_PIECES, UNKNOWN, Vocabulary
from roadpulse.model.posts import MAX_TEXT

vocabulary = cache(Vocabulary)


def covered(text):
    pieces = vocabulary().split(text)
    return [text[start:end] for start, end in zip(pieces.starts, pieces.ends, strict=True)][1:]


def test_links_are_left_out_and_handles_and_times_are_one_piece_each():
    assert covered("@ana @luis_2 07:45 tráfico https://example.org/a?b=c") == ["@ana @luis_2", "07:45", "tráfico"]


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("padat merayap", "PADAT MERAYAP"),
        ("istanbul", "İstanbul"),
        ("#silk board", "#SilkBoard"),
        ("trânsito", unicodedata.normalize("NFD", "trânsito")),
        ("stau", "𝐒𝐭𝐚𝐮"),
    ],
)
def test_a_word_has_the_same_pieces_however_it_is_typed(plain, other):
    assert vocabulary().split(plain).ids == vocabulary().split(other).ids


@pytest.mark.parametrize("text", ["น้ำท่วมถนนสุขุมวิท", "වාහන තදබදයක්", "போக்குவரத்து நெரிசல்", "भारी जाम", "ازدحام شديد"])
def test_every_letter_of_our_scripts_is_known_and_words_are_not_cut_at_vowel_marks(text):
    pieces = vocabulary().split(text)
    assert UNKNOWN not in pieces.ids
    assert "".join(covered(text)) == text.replace(" ", "")
    assert sum(not pieces.continues_word(index) for index in range(1, len(pieces.ids))) == len(text.split())


@given(st.text(st.characters() | st.sampled_from("İßำ½ﬁ\u0301\u200d▁ @#"), max_size=30))
def test_pieces_are_in_order_and_inside_the_text(text):
    pieces = vocabulary().split(text)
    assert pieces.starts == sorted(pieces.starts)
    assert all(0 <= start < end <= len(text) for start, end in [*zip(pieces.starts, pieces.ends, strict=True)][1:])
    assert vocabulary().vectors(pieces.ids).shape == (len(pieces.ids), 384)


@pytest.mark.parametrize("unit", ["a", "ก", "ab ", "é", "!"])
def test_only_the_start_of_a_very_long_post_is_split(unit):
    assert len(vocabulary().split(unit * (MAX_TEXT // len(unit))).ids) == MAX_PIECES
