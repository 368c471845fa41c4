"""JSON and XML, as other programs write them, and as nobody should."""

import json

import pytest

from roadpulse.model.envelopes import ReportEvent
from roadpulse.model.errors import MalformedError, UnknownStreamError
from roadpulse.pipeline.report_stream import REPORT
from roadpulse.transport import json_events, soap, xml_events
from roadpulse.transport.events import MAX_DEPTH, arrival, checked, find_stream
from tests.transport.samples import NOTE, SPEED, stream

VALUES = ("A1", 7, 12.5, "t", 2, True)
PAYLOAD = {"road": "A1", "kmh": 12.5, "lanes": 2, "wet": True}
SECTIONS = {"metaData": {"sensor": 7}, "correlationData": {"trip": "t"}, "payloadData": PAYLOAD}
FLAT = PAYLOAD | {"meta_sensor": 7, "correlation_trip": "t"}
EVENT = (
    "<event><metaData><sensor>7</sensor></metaData><correlationData><trip>t</trip></correlationData>"
    "<payloadData><road>A1</road><kmh>12.5</kmh><lanes>2</lanes><wet>true</wet></payloadData></event>"
)
XML = f"<events>{EVENT}</events>"


def from_json(value, of=SPEED):
    return [event[1:] for event in json_events.decode(of, json.dumps(value).encode())]


def from_xml(text, encoding="utf-8"):
    return [event[1:] for event in xml_events.decode(SPEED, text.encode(encoding))]


def test_what_is_written_is_in_wso2s_and_siddhis_forms():
    assert json.loads(json_events.encode(SPEED, [(0, *VALUES)])) == [{"event": SECTIONS}]
    assert json.loads(json_events.encode_flat(SPEED, [(0, *VALUES)])) == [{"event": FLAT}]
    assert xml_events.encode(SPEED, [(0, *VALUES)]).decode() == XML


@pytest.mark.parametrize("event", [{"event": SECTIONS}, {"event": FLAT}, FLAT, FLAT | {"more": [1]}])
def test_json_comes_alone_or_in_an_array(event):
    assert from_json(event) == [VALUES]
    assert from_json([event, event]) == [VALUES, VALUES]


def test_an_event_gets_the_time_of_its_arrival():
    before = arrival()
    [(time, text)] = json_events.decode(NOTE, b'\xef\xbb\xbf{"text": "hi"}')
    assert before <= time <= arrival()
    assert text == "hi"


def test_an_attribute_may_be_called_event():
    assert from_json([{"event": "a"}, {"event": {"event": "b"}}], stream("S", event="string")) == [("a",), ("b",)]


def test_wso2s_json_may_quote_numbers_and_leave_out_strings():
    event = SECTIONS | {"payloadData": {"kmh": "12.5", "lanes": "2", "wet": "true"}}
    assert from_json({"event": event}) == [(None, *VALUES[1:])]


def test_a_misspelled_name_is_not_a_null():
    payload = {"raod": "A1", "kmh": 1.0, "lanes": 2, "wet": True}
    with pytest.raises(MalformedError, match="Event 1 lacks 'road'"):
        from_json({"event": SECTIONS | {"payloadData": payload}})


@pytest.mark.parametrize(
    ("name", "value"),
    [("road", 5), ("road", {}), ("lanes", 2.5), ("lanes", True), ("lanes", "two"), ("lanes", 2**63), ("wet", 1)],
)
def test_a_wrong_type_is_named(name, value):
    for wrong in (FLAT | {name: value}, {"event": SECTIONS | {"payloadData": PAYLOAD | {name: value}}}):
        with pytest.raises(MalformedError, match=rf"Event 2: .* Speed\.{name}"):
            from_json([FLAT, wrong])


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{", b"5", b"null", b"[[]]", b"{}", b'{"text": "a"} x', b'{"text": "\xff"}', b'{"text": "\\ud800"}'),
        *(b'{"event": {"payloadData": 5}}', b'{"event": {"payloadData": ["text"]}}', b'{"text": 1e999}'),
        pytest.param(b"[" * 1_000_000, id="deep"),
        pytest.param(b'{"text": ' + b"9" * 1_000_000 + b"}", id="long number"),
    ],
)
def test_bad_json_is_refused(body):
    with pytest.raises(MalformedError):
        json_events.decode(NOTE, body)


def test_an_object_is_any_json_within_the_limits():
    anything = stream("S", value="object")
    deepest = json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    assert from_json([{"value": {"a": [1, None]}}, {"value": deepest}], anything) == [({"a": [1, None]},), (deepest,)]
    for value in ([deepest], {"a": [2**64]}):
        with pytest.raises(MalformedError, match=r"S\.value"):
            from_json({"value": value}, anything)


@pytest.mark.parametrize("wrong", [{"kind": "rumour"}, {"level": 6}, {"meta_seq": None}, {"post_id": None}])
def test_a_report_keeps_to_its_narrower_types(wrong):
    report = ReportEvent(0, "", 0, 0, "other", "1", None, None, 0, None, None, 0.0, 0.0, 0.0, 0, None, "")
    assert checked(REPORT, [report]) == [report]
    with pytest.raises(MalformedError, match=next(iter(wrong))):
        checked(REPORT, [report._replace(**wrong)])


@pytest.mark.parametrize(
    "text",
    [
        EVENT,
        f"<receive>{XML}</receive>",
        XML.replace("<events>", '<events xmlns="urn:any">'),
        XML.replace("><", ">\r\n  <").replace(">2<", "> +2 <").replace("true", "1"),
        XML.replace("A1", "<![CDATA[A]]><!-- note -->&#49;"),
        XML.replace("</event>", "<arbitraryDataMap><a>b</a></arbitraryDataMap></event>"),
    ],
)
def test_xml_is_read_as_clients_write_it(text):
    assert from_xml(text) == from_xml(text, "utf-16") == [VALUES]


def test_xml_tells_empty_from_null():
    nil = '<road xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>'
    roads = [from_xml(XML.replace("<road>A1</road>", road))[0][0] for road in ("<road/>", nil, "", "<road> </road>")]
    assert roads == ["", None, None, " "]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        *(("12.5", number, r"Speed\.kmh") for number in ("NaN", "INF", "1e999", "1_0", "", "12,5")),
        (">2<", f">{2**63}<", r"Speed\.lanes"),
        ("true", "maybe", r"Speed\.wet"),
        ("<lanes>2</lanes>", "", "lacks 'lanes'"),
        ("A1", "A<b>1</b>", "holds other elements"),
        ("<road>", "<road>A2</road><road>", "twice"),
        ("</event>", "<payloadData/></event>", "twice"),
        ("event>", "item>", "Expected <event>"),
        ("events>", "items>", "Expected <events>"),
        ("</events>", "", "not XML"),
        ("A1", "&#0;", "not XML"),
        pytest.param("<events>", f'<events xmlns="{"u" * 1000}">', "namespace", id="long namespace"),
        pytest.param("A1", "<a>" * 100_000 + "</a>" * 100_000, "not XML", id="deep"),
    ],
)
def test_bad_xml_is_refused_with_its_cause(old, new, reason):
    with pytest.raises(MalformedError, match=reason):
        from_xml(XML.replace(old, new))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_neither_expanded_nor_fetched(tmp_path, encoding):
    (private := tmp_path / "private").write_text("swordfish")
    doubling = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(30))
    for entities in (doubling, '<!ENTITY e30 "A1">', f'<!ENTITY e30 SYSTEM "{private.as_uri()}">'):
        with pytest.raises(MalformedError) as refusal:
            from_xml(f"<!DOCTYPE events [{entities}]>" + XML.replace("A1", "&e30;"), encoding)
        assert "swordfish" not in str(refusal.value)


@pytest.mark.parametrize("version", [soap.SOAP_11, soap.SOAP_12])
@pytest.mark.parametrize("senders", [True, False])
def test_a_fault_says_whose_it_is(version, senders):
    assert soap.decode_fault(soap.encode_fault(version, soap.Fault("a <&\0", senders))) == ("a <& ", senders)


def test_a_dotted_name_finds_its_stream():
    streams = {"Note": NOTE, "org_city_Note": SPEED}
    assert find_stream(streams, "org.city.Note:1.0.0") is SPEED
    assert find_stream(streams, "org.town.Note:2.0.0") is NOTE
    with pytest.raises(UnknownStreamError, match="The rules define: Note, org_city_Note"):
        find_stream(streams, "note")
