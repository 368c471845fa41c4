import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from roadpulse.consumers.search import open_search
from roadpulse.model.errors import RoadpulseError, StoppedError
from roadpulse.pipeline.errors import SetupError
from roadpulse.transport.access import Login
from tests.events import said, silence
from tests.opensearch import OpenSearch
from tests.posts import recording
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.webhook import Webhook

FIRST = "1764000000000000001"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def engine():
    with OpenSearch() as engine:
        yield engine


@pytest.fixture
def index():
    return f"test-{next(_numbers)}"


def send(url, *cases, **options):
    with closing(open_search(url, **options)) as consumer:
        consumer.consume(cases)


def ids(documents):
    return sorted(document["id"] for document in documents)


def test_reports_are_found_by_words_facets_and_distance(engine, index):
    send(
        engine.url(index),
        said(0, "amal", "heavy", "Borella", id="a", text="Buses crawling 😩"),
        said(1, "binu", "heavy", ["Kandy", "Dehiwala"], incident="flood", id="b"),
        said(2, "chamal", "clear", id="c"),
        said(3, "dilan", text="Crawling out of bed"),
        silence(4),
    )
    near_kandy = {"geo_distance": {"distance": "2km", "locations.point": {"lat": 7.29, "lon": 80.63}}}
    assert ids(engine.documents(index)) == ["a", "b", "c"]
    assert ids(engine.documents(index, query={"match": {"text": "CRAWLING"}})) == ["a"]
    assert ids(engine.documents(index, query=near_kandy)) == ["b"]
    assert ids(engine.documents(index, query={"term": {"locations.road": "Galle Road"}})) == ["b"]
    assert ids(engine.documents(index, query={"range": {"created_at": {"gt": "2024-03-04T01:01:00Z"}}})) == ["c"]
    levels = engine.search(index, aggs={"by": {"terms": {"field": "level"}}})["aggregations"]["by"]["buckets"]
    assert [(bucket["key"], bucket["doc_count"]) for bucket in levels] == [("heavy", 2), ("clear", 1)]


@pytest.mark.parametrize("first", [FIRST, "7"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_a_post_its_repeats_and_its_retweets_are_one_document_in_any_order(engine, index, first, order):
    forms = [
        said(0, "amal", "heavy", id=first, text="Jam here"),
        said(5, "amal", "heavy", id=f"{first}1", text="Jam here", original_id=first),
        said(9, "binu", "heavy", id=f"{first}2", text="RT @amal: Jam here", original_id=first),
    ]
    for number in order * 2:
        send(engine.url(index), forms[number])
    assert [(each["id"], each["author"]) for each in engine.documents(index)] == [(first, "amal")]


def test_two_files_that_number_their_rows_alike_lose_nothing(engine, index):
    send(engine.url(index), said(0, "a", "heavy", id="1", text="Jam"), said(0, "a", "clear", id="1", text="Clear"))
    send(engine.url(index), said(0, "a", "heavy", id='"}\n' + "ප" * 900))
    assert len(engine.documents(index)) == 3


def test_indexing_again_brings_a_better_reading(engine, index):
    for level in ("heavy", "standstill"):
        send(engine.url(index), said(0, "amal", level, id=FIRST, text="Nothing moves"))
    assert [each["level"] for each in engine.documents(index)] == ["standstill"]


def test_annotators_results_are_kept_whatever_their_types(engine, index):
    cases = [said(minute, "amal", "heavy") for minute in range(3)]
    for cas, result in zip(cases, [1, {"a.b": [None]}, "one"], strict=True):
        cas.results["mine"] = result
    send(engine.url(index), *cases)
    assert [each["annotations"] for each in engine.documents(index, sort="created_at")] == [c.results for c in cases]


def test_a_report_that_the_index_refuses_is_kept_aside_and_the_rest_go_in(engine, index, caplog):
    engine.http.put(f"/{index}", json={"mappings": {"properties": {"id": {"type": "long"}}}}).raise_for_status()
    send(engine.url(index), *(said(0, "amal", "heavy", id=key) for key in ("1", "two", "3")))
    (refused,) = engine.documents(f"{index}-refused")
    assert ids(engine.documents(index)) == ["1", "3"]
    assert json.loads(refused["report"])["id"] == "two"
    assert "mapper_parsing_exception" in refused["reason"]
    assert f"{index}-refused" in caplog.text


def test_a_full_disk_holds_reports_back_until_there_is_room(engine, index):
    send(engine.url(index), said(0, "amal", "heavy"))
    engine.http.put(f"/{index}/_settings", json={"index.blocks.write": True}).raise_for_status()
    stop = threading.Event()
    with ThreadPoolExecutor() as pool, closing(open_search(engine.url(index), stop=stop)) as consumer:
        try:
            sending = pool.submit(consumer.consume, [said(1, "binu", "heavy")])
            assert "cluster_block_exception" in eventually(lambda: str(consumer.health))
            engine.http.put(f"/{index}/_settings", json={"index.blocks.write": False}).raise_for_status()
            sending.result(60)
        finally:
            stop.set()
        assert consumer.health.ok
    assert len(engine.documents(index)) == 2


def test_only_the_items_that_found_the_engine_busy_are_sent_again():
    def items(*statuses):
        error = {"error": {"type": "rejected_execution_exception", "reason": "the queue is full"}}
        return {"items": [{"index": {"status": each, **(error if each > 299 else {})}} for each in statuses]}

    with Webhook(replies=[(200, items(201, 429, 201, 503)), (200, items(201, 201))]) as busy:
        cases = [said(0, "amal", "heavy", id=key) for key in "abcd"]
        send(f"elasticsearch://127.0.0.1:{busy.port}/behind/proxy/posts", *cases, login=Login("me", "secret"))
    sent = [ids(map(json.loads, request.body.splitlines()[1::2])) for request in busy.requests]
    assert sent == [["a", "b", "c", "d"], ["b", "d"]]
    assert busy.requests[0].path.startswith("/behind/proxy/_bulk")
    assert busy.requests[0].headers["Authorization"] == Login("me", "secret").header


@pytest.mark.parametrize(("reply", "advice"), [((401, {}), "Give it a user"), ((200, {}), "Check the URL")])
def test_a_refusal_that_waiting_cannot_mend_stops_the_run(reply, advice):
    with Webhook(replies=[reply]) as other, pytest.raises(RoadpulseError, match=advice):
        send(f"opensearch://127.0.0.1:{other.port}", said(0, "amal", "heavy"))


def test_a_stop_while_the_engine_is_away_acknowledges_nothing():
    (stop := threading.Event()).set()
    with pytest.raises(StoppedError):
        send(f"opensearch://127.0.0.1:{free_port()}", said(0, "amal", "heavy"), stop=stop)


@pytest.mark.parametrize("rest", ["me:secret@127.0.0.1/a", "127.0.0.1/Posts", "127.0.0.1/_all", "127.0.0.1:99999", ""])
def test_a_wrong_url_is_explained_and_not_quoted(rest):
    with pytest.raises(SetupError, match="HOST:PORT/INDEX") as caught:
        open_search(f"opensearch://{rest}")
    assert "secret" not in str(caught.value)


def test_an_archive_is_indexed_only_when_asked_and_once_however_often(engine, index, tmp_path):
    posts = recording(tmp_path / "posts.jsonl", 300)
    (tmp_path / "roadpulse.toml").write_text(f'[[consumers]]\nurl = "{engine.url(index)}"')
    roadpulse("replay", posts, "--no-serve", cwd=tmp_path, check=True)
    assert engine.http.head(f"/{index}").status_code == 404

    roadpulse("replay", posts, "--no-serve", "--to", engine.url(index), cwd=tmp_path, check=True)
    replayed = ids(engine.documents(index))
    lines = roadpulse("annotate", posts, "--to", engine.url(index), cwd=tmp_path, check=True).stdout.splitlines()
    reports = ids(line for line in map(json.loads, lines) if line["report"] or line["planned"])
    assert len(reports) > 100
    assert replayed == ids(engine.documents(index)) == reports


def test_a_live_run_outlasts_a_killed_engine(engine, index, tmp_path):
    def indexed():
        return engine.http.head(f"/{index}").is_success and len(engine.documents(index))

    with FakeBluesky() as bluesky:
        (tmp_path / "roadpulse.toml").write_text(f"""
            region = "colombo"
            bluesky = {{keywords = ["traffic"], url = "{bluesky.url}", resolver_url = "{bluesky.resolver_url}"}}
            consumers = [{{url = "{engine.url(index)}"}}]""")
        with Running(tmp_path, "run", "--port", 0) as run:
            eventually(lambda: bluesky.connected)
            bluesky.post("Heavy traffic at Borella")
            eventually(lambda: indexed() == 1)
            engine.kill()
            try:
                bluesky.post("Heavy traffic at Dehiwala")
                run.says("is not taking events")
            finally:
                engine.start()
            eventually(lambda: indexed() == 2)
