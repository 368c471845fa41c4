import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import cassis
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from roadpulse.model.posts import Post
from roadpulse.pipeline import annotations as types
from roadpulse.pipeline import uima
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.errors import InputError
from tests.pipeline.samples import WHOLE_POST
from tests.programs import require

formats = pytest.mark.parametrize("format", ["xmi", "cas-json"])

texts = st.text(st.one_of(st.characters(), st.sampled_from('😩\0\x0b\r\n\t<&"\uffff\ud83d\x85\u2028')), max_size=30)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@st.composite
def cases(draw):
    # Two halves of a pair side by side would be read back as one character.
    text, time = draw(texts.filter(is_stable)), draw(st.none() | st.datetimes(timezones=st.just(UTC)))
    who = st.none() | texts.filter(is_stable)
    post = Post(id=draw(who) or "1", created_at=time, author=draw(who), text=text, original_id=draw(who))
    kinds = [
        (types.Verdict, True, 0.75),
        (types.Place, "toward", "heavy"),
        (types.Congestion, "clear"),
        (types.Incident, "flood"),
        (types.Direction, "north"),
        (types.Lanes, "1"),
        (types.Location, "A & B", 6.91471234, -79.8, 100),
        (types.Location, "A", 1e-7, 0.0, 0, "light", "Galle Road", ((79.8, 6.9), (79.9, 7.0))),
        (types.UnknownPlace,),
    ]
    offsets = st.integers(0, len(text))
    found = [
        kind(*sorted([draw(offsets), draw(offsets)]), *rest)
        for kind, *rest in draw(st.lists(st.sampled_from(kinds), max_size=6))
    ]
    results = st.dictionaries(st.sampled_from(["parser", "my tagger"]), values.filter(is_stable))
    return Cas(post, None, found, draw(results), draw(results), draw(st.sampled_from([None, "It broke."])))


def is_stable(value):
    return json.loads(json.dumps(value)) == value


def after_emoji():
    cas = Cas(Post(id="1", text="😩😩\x07 jam at Borella\nnow"), results={"tagger": {"words": 4}})
    cas.add(types.Place(11, 18))
    cas.add(types.Location(11, 18, "Borella", 6.9, 79.8, 100, shape=((79.8, 6.9), (79.9, 7.0))))
    return cas


@formats
@given(cas=cases())
def test_a_cas_comes_back_whole_from_one_line(format, cas):
    written = uima.dumps(cas, format).encode()
    assert len(written.splitlines()) == 1
    assert uima.loads(written.decode()) == cas


@formats
@pytest.mark.parametrize("post", [WHOLE_POST, Post(id="2", text="", author="ann", deletes="account")])
def test_every_field_of_a_post_comes_back(format, post):
    assert uima.loads(uima.dumps(Cas(post), format)).post == post


@pytest.mark.parametrize("name", ["format-1.xmi", "format-1.json"])
def test_a_cas_that_release_0_1_0_wrote_is_read_whole(name):
    cas = uima.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    time = datetime(2025, 3, 4, 2, 15, tzinfo=UTC)
    assert cas.post == Post(id="17", created_at=time, author="ann", text="😩 Jam at Borella", original_id="9")
    assert cas.annotations == [
        types.Verdict(0, 16, True, 0.75),
        types.Place(9, 16),
        types.Location(9, 16, "Borella", 6.9, 79.8, 100, "heavy", "Baseline Road", ((79.8, 6.9), (79.9, 7.0))),
    ]
    assert cas.results == {"tagger": {"words": 4}}


def test_offsets_count_utf_16_units_in_both_formats():
    place = etree.fromstring(uima.dumps(after_emoji(), "xmi").encode()).find("{*}Place")
    structures = json.loads(uima.dumps(after_emoji(), "cas-json"))["%FEATURE_STRUCTURES"]
    assert (place.get("begin"), place.get("end")) == ("13", "20")
    assert [(each["begin"], each["end"]) for each in structures if each["%TYPE"].endswith("Place")] == [(13, 20)]
    assert structures[0]["sofaString"] == after_emoji().text


def test_apache_uima_reads_our_xmi_and_we_read_its(tmp_path):
    core = Path("/usr/share/java/uimaj-core.jar")
    javac = require("javac" if core.exists() else core.name, "apt-get install libuima-core-java default-jdk-headless")
    java = Path(javac).with_name("java")
    uima.type_system().to_xml(tmp_path / "TypeSystem.xml")
    (tmp_path / "ours.xmi").write_text(uima.dumps(after_emoji(), "xmi"), encoding="utf-8")
    command = [java, "-cp", core, Path(__file__).with_name("PrintPlaces.java"), "ours.xmi", "theirs.xmi"]
    assert subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout == b"Borella\n"
    assert uima.loads((tmp_path / "theirs.xmi").read_text(encoding="utf-8")) == after_emoji()


@pytest.mark.parametrize("write", [cassis.Cas.to_xmi, cassis.Cas.to_json])
def test_types_that_another_program_added_are_passed_over(write):
    system = cassis.load_typesystem(uima.type_system().to_xml())
    token = system.create_type("org.example.Token")
    theirs = cassis.load_cas_from_xmi(uima.dumps(after_emoji(), "xmi"), system)
    theirs.add(token(begin=4, end=7))
    assert uima.loads(write(theirs)) == after_emoji()


@formats
def test_a_newer_format_is_refused_but_a_text_cannot_claim_to_be_one(format, monkeypatch):
    cas = Cas(Post(id="1", text=' roadpulse_format="9" "roadpulse_format": 9'))
    assert uima.loads(uima.dumps(cas, format)) == cas
    with monkeypatch.context() as patch:
        patch.setattr(uima, "VERSION", 3)
        newer = uima.dumps(cas, format)
    with pytest.raises(InputError, match="format 3"):
        uima.loads(newer)


@formats
@pytest.mark.parametrize("spoil", [lambda text: text[:-20], lambda text: text.replace('"at"', '"under"')])
def test_a_damaged_cas_is_explained(format, spoil):
    with pytest.raises(InputError, match="damaged"):
        uima.loads(spoil(uima.dumps(after_emoji(), format)))


def test_a_time_in_another_zone_is_read_as_utc_and_one_in_none_is_refused():
    written = uima.dumps(Cas(Post(id="1", text="Jam")), "xmi")
    written = written.replace(' id="1"', ' id="1" created_at="2024-03-04T06:30:00+05:30"')
    assert str(uima.loads(written).post.created_at) == "2024-03-04 01:00:00+00:00"
    with pytest.raises(InputError, match="no time zone"):
        uima.loads(written.replace("+05:30", ""))


def test_xmi_cannot_declare_entities():
    with pytest.raises(InputError, match="DOCTYPE"):
        uima.loads(uima.dumps(after_emoji(), "xmi").replace("?>", '?><!DOCTYPE x [<!ENTITY a "b">]>'))
