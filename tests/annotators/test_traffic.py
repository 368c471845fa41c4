import itertools
import subprocess
import sys

import numpy as np
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.matcher import Matcher

from roadpulse.annotators.english import tokens
from roadpulse.annotators.english.lexicon import built_in_lexicon
from roadpulse.annotators.english.models import OUTSIDE, TAGS
from roadpulse.annotators.english.places import FORBIDDEN, viterbi
from roadpulse.annotators.traffic import DocMaker, traffic
from roadpulse.model.posts import MAX_TEXT, Post
from roadpulse.pipeline.annotations import Verdict
from roadpulse.pipeline.cas import Cas, to_annotated_post
from tests.annotating import annotate, line

WORDS = [
    *sorted(built_in_lexicon().phrases),
    "Borella",
    "Galle Road",
    "I-10",
    "#",
    "-",
    "\n",
    "  ",
    "😡",
    "@a",
    "İ",
    "²",
    "'",
]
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


def test_later_annotators_get_the_document_that_a_blank_english_pipeline_makes():
    cas = Cas(Post(id="1", text="Can't move: Huge JAM on I-10, @someone"))
    for annotator in traffic(None):
        annotator.process([cas])
    doc, nlp = cas.scratch["doc"], spacy.blank("en")
    matcher = Matcher(nlp.vocab)
    matcher.add("jam", [[{"IS_ALPHA": True}, {"LOWER": "jam"}]])
    assert [doc[start:end].text for _, start, end in matcher(doc)] == ["Huge JAM"]
    assert [(token.lower_, token.is_stop) for token in doc] == [(t.lower_, t.is_stop) for t in nlp(cas.text)]


def test_the_built_in_annotators_alone_do_not_import_spacy():
    program = "import sys, roadpulse.annotators.traffic as t; t.traffic(None, doc=False); print('spacy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_old_words_are_forgotten():
    tokenizer, maker = tokens.Tokenizer({}, max_characters=3000), DocMaker(max_characters=3000)
    words, strings = [], []
    for number in range(450):
        cas = Cas(Post(id="1", text=f"word{number} @user{number}"))
        tokenizer.process([cas])
        maker.process([cas])
        words.append(len(tokenizer._known))
        strings.append(len(cas.scratch["doc"].vocab.strings))
    assert max(words[250:]) <= max(words[:250])
    assert max(strings[250:]) <= max(strings[:250])


@given(st.lists(st.text(" \n\t\xa0a1.@", max_size=12) | texts, max_size=4))
def test_tokens_cover_all_but_the_spaces_of_their_own_post(written):
    batch = [Cas(Post(id="1", text=text)) for text in written]
    tokens.Tokenizer({}).process(batch)
    for cas in batch:
        found = cas.scratch["tokens"]
        pieces = [cas.text[start:end] for start, end in zip(found.starts, found.ends, strict=True)]
        assert [piece.lower() for piece in pieces] == found.lower
        assert "".join("".join(pieces).split()) == "".join(cas.text.split())


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 1000))
@settings(max_examples=25)
def test_viterbi_finds_what_trying_every_path_finds(lengths, seed):
    random = np.random.default_rng(seed)
    bounds = np.cumsum([0, *(length + tokens.MARGIN for length in lengths)])
    scores, transitions = random.normal(size=(bounds[-1], 5)), random.normal(size=(5, 5))
    found = viterbi(scores, transitions, bounds)

    def worth(path, start):
        moves = itertools.pairwise([OUTSIDE, *path, OUTSIDE])
        return sum((transitions + FORBIDDEN)[move] for move in moves) + sum(map(np.take, scores[start:], path))

    for start, length in zip(bounds, lengths, strict=False):
        best = max(itertools.product(TAGS, repeat=length), key=lambda path, start=start: worth(path, start))
        assert tuple(found[start : start + length]) == best
