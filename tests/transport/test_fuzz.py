"""Each decoder gives back what its encoder wrote, and answers anything else with sound events or a refusal."""

import math
import random
from collections import Counter
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.model.errors import MalformedError
from roadpulse.transport import databridge, json_events, soap, thrift, xml_events
from tests.transport.samples import SPEED, seeded


def to_thrift(stream, events):
    return thrift.encode(thrift.ThriftMessage("publish", thrift.CALL, 1, databridge.encode_bundle("s", stream, events)))


def from_thrift(stream, body):
    runs = databridge.decode_bundle({stream.name: stream}, thrift.ThriftReader(BytesIO(body).read).message().fields)
    return [event for _, events in runs for event in events]


FORMATS = {
    "json": (json_events.encode, json_events.decode),
    "siddhi": (json_events.encode_flat, json_events.decode),
    "xml": (xml_events.encode, xml_events.decode),
    "soap": (soap.encode, soap.decode),
    "thrift": (to_thrift, from_thrift),
}
PIECES = [
    *b'{ } [ ] , : " null 1e999 - \\u <a> </a> <event/> & &#0; <!-- ]]> NaN xmlns:'.split(),
    *(b"\0", b"\x0b", b"\x0c", b"\x0d", b"\x0f", b"\xff\xff\xff\xff", b"\x7f\xf8", b"\xed\xa0\x80"),
]

texts = st.none() | st.text(st.characters(codec="utf-8", min_codepoint=32, exclude_characters="\ufffe\uffff"))
texts |= st.text(" \r\n\t<&>]'\"")
longs = st.integers(-(2**63), 2**63 - 1)
finite = st.floats(allow_nan=False, allow_infinity=False)
events = st.lists(st.tuples(longs, texts, longs, finite, texts, st.integers(-(2**31), 2**31 - 1), st.booleans()))


def mutants(body, count):
    chance = random.Random(5)
    for _ in range(count):
        mutant = bytearray(body)
        for _ in range(chance.randint(1, 3)):
            at, elsewhere = chance.randrange(len(body)), chance.randrange(len(body))
            piece = chance.choice([chance.randbytes(1), chance.choice(PIECES), body[elsewhere : elsewhere + 20], b""])
            mutant[at : at + chance.choice([0, 1, len(piece), len(piece), 9])] = piece
        yield bytes(mutant)


@pytest.mark.parametrize("name", FORMATS)
@seeded
@given(events)
def test_events_come_back_as_they_went(name, sent):
    encode, decode = FORMATS[name]
    start = 0 if name == "thrift" else 1
    assert [event[start:] for event in decode(SPEED, encode(SPEED, sent))] == [event[start:] for event in sent]


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_request_is_refused_or_sound(name):
    encode, decode = FORMATS[name]
    outcomes = Counter()
    for body in mutants(encode(SPEED, [(1, "Galle Road é", 7, 12.5, None, 2, True)] * 2), 5000):
        try:
            decoded = decode(SPEED, body)
        except (MalformedError, EOFError):
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        for event in decoded:
            for value, kind in zip(event, (int, str, int, float, str, int, bool), strict=True):
                assert value is None or type(value) is kind
                assert not isinstance(value, float) or math.isfinite(value)
                assert not isinstance(value, str) or value.encode().decode() == value
    assert min(outcomes["refused"], outcomes["read"]) > 10


def test_a_damaged_definition_is_refused_or_sound():
    outcomes = Counter()
    for body in mutants(databridge.encode_definition(SPEED).replace('"', "'").encode(), 5000):
        try:
            layout = databridge.decode_definition(body.decode(errors="replace")).layout
        except MalformedError:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            assert all(kind for section in layout for _, kind in section)
    assert min(outcomes["refused"], outcomes["read"]) > 10
