"""The spaCy component. test_install.py finds it by entry point."""

import pickle

import pytest
import spacy
from spacy.tokens import Doc, DocBin

import roadpulse.app.spacy_component  # noqa: F401
from roadpulse.app.library import Options

TEXTS = ["🚗 Heavy traffic from Borella to Rajagiriya", "", "Lovely tea this morning", "Crash at #Nugegoda"]


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("roadpulse", config={"region": "colombo"})
    return nlp


def found(docs):
    return [([(span.text, span.label_) for span in doc.spans["places"]], doc._.traffic) for doc in docs]


def test_a_doc_gets_its_places_by_role_and_its_annotated_post(nlp):
    (places, post), empty, chatter, _ = found(map(nlp, TEXTS))
    assert places == [("Borella", "from"), ("Rajagiriya", "to")]
    assert (post.level, post.text) == ("heavy", TEXTS[0])
    assert empty[0] == chatter[0] == [] and not chatter[1].report
    assert nlp.make_doc("Jam")._.traffic is None


@pytest.mark.parametrize("options", [{"batch_size": 3}, {"n_process": 2, "batch_size": 1}])
def test_pipe_gives_what_calls_give(nlp, options):
    assert found(nlp.pipe(TEXTS, **options)) == found(map(nlp, TEXTS))


def test_docs_can_be_saved(nlp):
    docs = list(nlp.pipe(TEXTS))
    binned = DocBin().from_bytes(DocBin(docs=docs, store_user_data=True).to_bytes())
    assert found(binned.get_docs(nlp.vocab)) == found(docs)
    assert found(Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in docs) == found(docs)
    assert found(pickle.loads(pickle.dumps(docs))) == found(docs)


def test_a_pipeline_can_be_saved_with_its_options(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("roadpulse", config={"region": "none"})
    nlp.to_disk(tmp_path)
    for copy in spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp)):
        post = copy("Huge jam at Borella")._.traffic
        assert post.report and not post.locations


def test_it_takes_every_option_of_load_but_workers(tmp_path):
    (tmp_path / "words.txt").write_text("zonked = standstill")
    nlp = spacy.blank("en")
    nlp.add_pipe(
        "roadpulse",
        config=dict.fromkeys(Options.__annotations__.keys() - {"workers"}) | {"words": str(tmp_path / "words.txt")},
    )
    assert nlp("Galle Road is zonked")._.traffic.level == "standstill"
