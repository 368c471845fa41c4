import json
import math

import pytest
from msgspec.structs import replace

from roadpulse.model.posts import MAX_TEXT, Post, tick
from roadpulse.pipeline.annotations import Incident, Location, Verdict
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.pipeline.report_stream import MAX_RESULT, to_reports
from roadpulse.transport.events import arrival
from tests.transport.samples import NOON, NOON_MS, jam


def test_each_location_is_an_event_and_the_first_has_the_details():
    cas = jam(3, text="RT @bob: jam", original_id="p0")
    cas.add(Location(0, 0, "Fort", 6.93, 79.84, 500, "clear", "Main Street"))
    cas.add(Incident(0, 0, "flood"))
    first, second = to_reports(cas)
    assert first[:9] == second[:9] == (NOON_MS, "r", 3, 0, "report", "p3", "p0", "bob", NOON_MS)
    assert first[9:-1] == ("Borella", None, 6.9, 79.8, 100.0, 4, "flood")
    assert second[9:] == ("Fort", "Main Street", 6.93, 79.84, 500.0, 1, "flood", "")
    assert [spot["name"] for spot in json.loads(first.details)["locations"]] == ["Borella", "Fort"]


def test_a_post_with_no_location_is_one_event_with_its_own_level():
    [report] = to_reports(jam(places=()))
    assert report[9:15] == (None, None, 0, 0, 0, 4)


def test_every_kind_of_cas_gives_an_event():
    planned = replace(jam(), annotations=[Verdict(0, 1, False, 0.9, planned=True)])
    batch = [Cas(tick(NOON)), replace(jam(), failure="It broke."), planned, jam(), Cas(jam().post)]
    reports = [report for cas in batch for report in to_reports(cas)]
    assert [report.kind for report in reports] == ["tick", "failed", "planned", "report", "other"]
    assert (reports[0].details, json.loads(reports[1].details)["error"]) == ("", "It broke.")
    assert reports[4][1:4] == ("", 0, 0)


def test_a_post_with_no_time_takes_its_stamps_or_else_now():
    post, before = Post(id="1", text="jam"), arrival()
    assert to_reports(Cas(post, Stamp("r", 0, 1234)))[0].posted == 1234
    assert before <= to_reports(Cas(post))[0].posted <= arrival()


def test_half_a_surrogate_pair_leaves_the_spans_in_place():
    [report] = to_reports(jam(text="\ud83d jam"))
    assert (report.kind, json.loads(report.details)["text"]) == ("report", "\ufffd jam")


@pytest.mark.parametrize("character", ["\0", "&", "🚗", "\uffff"])
def test_the_longest_post_is_not_too_large(character):
    assert to_reports(jam(text=character * MAX_TEXT))[0].kind == "report"


@pytest.mark.parametrize(
    "change",
    [
        {"results": {"mine": "x" * MAX_RESULT}},
        {"results": {"mine": object()}},
        {"annotations": [Location(0, 0, "Nowhere", math.nan, 0, 1)]},
        {"post": Post(id="9" * MAX_RESULT, text="jam")},
        {"post": Post(id="1", text="\0" * MAX_RESULT)},
    ],
)
def test_a_result_that_no_receiver_would_take_becomes_a_failure_in_its_place(change):
    [report] = to_reports(replace(jam(5), **change))
    assert (report.kind, report.meta_seq) == ("failed", 5)
    assert json.loads(report.details)["error"].startswith("Its result cannot be sent")
