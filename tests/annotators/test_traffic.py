import gc
import itertools
import weakref

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.annotators import tokens
from roadpulse.annotators.lexicon import lexicon
from roadpulse.annotators.models import OUTSIDE, TAGS
from roadpulse.annotators.names import FORBIDDEN, best_tags
from roadpulse.annotators.traffic import traffic
from roadpulse.model.posts import MAX_TEXT, Post
from roadpulse.pipeline.annotations import Verdict
from roadpulse.pipeline.cas import Cas, to_annotated_post
from tests.annotating import annotate, line

WORDS = [*sorted(lexicon().phrases), "Borella", "Galle Road", "I-10", "#", "-", "\n", "  ", "😡", "@a", "İ", "²", "'"]
LIKELY = ["no", "traffic", "at", "Fort", "is", "clear", "lanes", "closed", "tomorrow", "?", ",", "not", "jam", "-"]
texts = st.one_of(
    st.text(max_size=40),
    st.lists(st.sampled_from(WORDS) | st.sampled_from(LIKELY), max_size=25).map(" ".join),
)


@settings(max_examples=150)
@given(st.lists(texts, min_size=1, max_size=6))
def test_any_text_gets_one_verdict_and_spans_inside_it_whatever_shares_its_batch(batch):
    for text, cas in zip(batch, annotate(batch, "colombo"), strict=True):
        assert len(cas.select(Verdict)) == 1
        assert all(0 <= found.start < found.end <= len(text) for found in cas.annotations if type(found) is not Verdict)
        assert to_annotated_post(cas) == line(text, "colombo")


def test_the_longest_post_is_read_to_its_end():
    ending = "Huge jam at Borella"
    got = line("Slow traffic on Galle Road. " * (MAX_TEXT // 28 - 1) + ending)
    assert (got.report, got.places[-1].text) == (True, "Borella")


def test_the_first_annotator_shares_a_spacy_document():
    cas = Cas(Post(id="1", text="Jam on I-10, @someone"))
    traffic(None)[0].process([cas])
    assert [token.text for token in cas.scratch["doc"]] == ["Jam", "on", "I", "-", "10", ",", "@someone"]


def test_old_words_are_forgotten(monkeypatch):
    monkeypatch.setattr(tokens, "_MOST_WORDS", 50)
    tokenizer, sizes, first = tokens.Tokenizer({}), [], None
    for number in range(200):
        cas = Cas(Post(id="1", text=f"word{number} @user{number}"))
        tokenizer.process([cas])
        sizes.append(len(cas.scratch["doc"].vocab))
        first = first or weakref.ref(tokenizer._words)
    gc.collect()
    assert max(sizes) < 60
    assert first() is None


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 1000))
@settings(max_examples=25)
def test_viterbi_finds_what_trying_every_path_finds(lengths, seed):
    random = np.random.default_rng(seed)
    bounds = np.cumsum([0, *(length + tokens.MARGIN for length in lengths)])
    scores, transitions = random.normal(size=(bounds[-1], 5)), random.normal(size=(5, 5))
    found = best_tags(scores, transitions, bounds)

    def worth(path, start):
        moves = itertools.pairwise([OUTSIDE, *path, OUTSIDE])
        return sum((transitions + FORBIDDEN)[move] for move in moves) + sum(map(np.take, scores[start:], path))

    for start, length in zip(bounds, lengths, strict=False):
        best = max(itertools.product(TAGS, repeat=length), key=lambda path, start=start: worth(path, start))
        assert tuple(found[start : start + length]) == best
