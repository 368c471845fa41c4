"""Copies in a real OpenSearch and a real MongoDB, fed by the pipeline or following a desk's store."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from roadpulse.app.forgetting import note_whereabouts
from roadpulse.app.settings import Settings
from roadpulse.consumers.copies import IDENTITY, open_copy
from roadpulse.desk.copies import CopyFollower
from roadpulse.model.annotated import AnnotatedPost, Spot
from roadpulse.model.envelopes import to_line
from roadpulse.model.errors import RoadpulseError, StoppedError
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.errors import SetupError
from roadpulse.store import corrections
from roadpulse.store.database import Store
from roadpulse.transport.access import Login
from roadpulse.transport.tls import self_signed
from tests.events import said, silence
from tests.mongodb import MongoDB
from tests.opensearch import OpenSearch
from tests.posts import recording
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.webhook import Webhook
from tests.web.sites import open_desk, tell

FIRST = "1764000000000000001"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def engine():
    with OpenSearch() as engine:
        yield engine


@pytest.fixture(scope="module")
def mongo(tmp_path_factory):
    with MongoDB(tmp_path_factory.mktemp("mongodb")) as mongo:
        yield mongo


@pytest.fixture(params=["engine", "mongo"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def index():
    return f"test-{next(_numbers)}"


def send(url, *cases, **options):
    with closing(open_copy(url, **options)) as consumer:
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
def test_a_post_its_repeats_and_its_retweets_are_one_document_in_any_order(database, index, first, order):
    forms = [
        said(0, "amal", "heavy", id=first, text="Jam here"),
        said(5, "amal", "heavy", id=f"{first}1", text="Jam here", original_id=first),
        said(9, "binu", "heavy", id=f"{first}2", text="RT @amal: Jam here", original_id=first),
    ]
    for number in order * 2:
        send(database.url(index), forms[number])
    assert [(each["id"], each["author"]) for each in database.documents(index)] == [(first, "amal")]


def test_two_files_that_number_their_rows_alike_lose_nothing(database, index):
    send(database.url(index), said(0, "a", "heavy", id="1", text="Jam"), said(0, "a", "clear", id="1", text="Clear"))
    send(database.url(index), said(0, "a", "heavy", id='"}\n' + "ප" * 900))
    assert len(database.documents(index)) == 3


def test_indexing_again_brings_a_better_reading(database, index):
    for level in ("heavy", "standstill"):
        send(database.url(index), said(0, "amal", level, id=FIRST, text="Nothing moves"))
    assert [each["level"] for each in database.documents(index)] == ["standstill"]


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
    with ThreadPoolExecutor() as pool, closing(open_copy(engine.url(index), stop=stop)) as consumer:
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

    mapped = [(200, {})] * len(IDENTITY)
    with Webhook(replies=[*mapped, (200, items(201, 429, 201, 503)), *mapped, (200, items(201, 201))]) as busy:
        cases = [said(0, "amal", "heavy", id=key) for key in "abcd"]
        send(f"elasticsearch://127.0.0.1:{busy.port}/behind/proxy/posts", *cases, login=Login("me", "secret"))
    sent = [
        ids(map(json.loads, request.body.splitlines()[1::2])) for request in busy.requests if "_bulk" in request.path
    ]
    assert sent == [["a", "b", "c", "d"], ["b", "d"]]
    assert busy.requests[-1].path.startswith("/behind/proxy/_bulk")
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
        open_copy(f"opensearch://{rest}")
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


def test_mongodb_finds_reports_by_distance_and_time(mongo, index):
    flood = said(1, "binu", "heavy", ["Dehiwala", "Kandy"], incident="flood", id="b")
    send(mongo.url(index), said(0, "amal", "heavy", "Borella", id="a"), flood, said(2, "chamal", "clear", id="c"))
    near_kandy = {"$near": {"$geometry": {"type": "Point", "coordinates": [80.63, 7.29]}, "$maxDistance": 2000}}
    assert ids(mongo.documents(index, {"locations.point": near_kandy})) == ["b"]  # Only a geo index answers this.
    assert ids(mongo.documents(index, {"created_at": {"$gte": flood.post.created_at}})) == ["b", "c"]


def test_a_report_that_mongodb_cannot_hold_is_kept_aside_and_the_rest_go_in(mongo, index, caplog):
    mongo.client.test.create_collection(index, validator={"id": {"$ne": "invalid"}})
    results = {
        "fine": {"$a.b": 1},
        "nul": {"\0": 1},
        "huge": 2**63,
        "deep": json.loads("[" * 150 + "]" * 150),
        "invalid": 1,
    }
    cases = [said(0, "amal", "heavy", id=name) for name in results]
    for cas in cases:
        cas.results["mine"] = results[cas.post.id]
    send(mongo.url(index), *cases)
    assert [each["annotations"] for each in mongo.documents(index)] == [{"mine": {"$a.b": 1}}]
    kept = {
        each["id"]: json.loads(each["report"])["annotations"]["mine"] for each in mongo.documents(f"{index}-refused")
    }
    assert kept == {name: result for name, result in results.items() if name != "fine"}
    assert f"{index}-refused" in caplog.text


def test_mongodb_takes_a_login_over_tls_and_a_wrong_one_is_explained(tmp_path):
    certificate, right = self_signed(tmp_path), Login("desk", "s3cret")
    (both := tmp_path / "both.pem").write_text(certificate.cert_file.read_text() + certificate.key_file.read_text())
    tls = ["--tlsMode", "allowTLS", "--tlsCertificateKeyFile", both, "--tlsCAFile", certificate.cert_file]
    with MongoDB(tmp_path) as unguarded:
        unguarded.client.test.command("createUser", "desk", pwd="s3cret", roles=["readWrite"], writeConcern={"j": True})
    with MongoDB(tmp_path, "--auth", *tls, "--tlsAllowConnectionsWithoutCertificates") as guarded:
        url, report = f"{guarded.url('reports')}?tls=true", said(0, "amal", "heavy")
        send(url, report, login=right, ca_file=certificate.cert_file)
        with pytest.raises(RoadpulseError, match="Give the certificate"):
            send(url, report, login=right)
        for login in (None, Login("desk", "s3cret?")):
            with pytest.raises(RoadpulseError, match="Give it a user") as caught:
                send(url, report, login=login, ca_file=certificate.cert_file)
            assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("rest", ["me:secret@127.0.0.1/a", "127.0.0.1:99999", "127.0.0.1/?tsl=true&key=secret", ""])
def test_a_wrong_url_for_mongodb_is_refused_and_not_quoted(rest):
    with pytest.raises(SetupError) as caught:
        open_copy(f"mongodb://{rest}")
    assert "secret" not in str(caught.value)


def test_ids_belong_to_their_source_and_a_deletion_removes_only_its_own(database, index):
    def deletion(**what):
        return Cas(Post(id="d", text="", source="mastodon", **what))

    posts = [("mastodon", FIRST, "amal"), ("x", FIRST, "amal"), ("mastodon", "2", "binu"), ("mastodon", "3", "chamal")]
    reports = [said(0, author, "heavy", id=key, source=source) for source, key, author in posts]
    send(database.url(index), *reports, deletion(deletes="post", original_id=FIRST))
    send(database.url(index), deletion(deletes="account", author="binu"))
    assert sorted((each["source"], each["id"]) for each in database.documents(index)) == [
        ("mastodon", "3"),
        ("x", FIRST),
    ]


def following(desk, url):
    return closing(CopyFollower(desk, lambda stop: open_copy(url, stop=stop)))


def test_a_copy_follows_corrections_and_forgetting_and_catches_up_after_a_stop(database, index, tmp_path):
    def has(**places):
        eventually(lambda: {each["id"]: each["locations"][0]["name"] for each in database.documents(index)} == places)

    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "amal", "heavy", "Borella", id="a"), said(1, "binu", text="Lunch"))
        with following(desk, database.url(index)):
            tell(desk, said(2, "binu", "heavy", "Kandy", id="b"), said(3, "chamal", "light", "Dehiwala", id="c"))
            has(a="Borella", b="Kandy", c="Dehiwala")
            desk.correct(corrections.dismiss, "a")
            desk.correct(corrections.mute, "binu")
            desk.correct(corrections.move, "c", Spot("Fort", 6.93, 79.84, 100, None))
            has(c="Fort")
            desk.correct(corrections.dismiss, "a", False)
            desk.correct(corrections.mute, "binu", False)
            has(a="Borella", b="Kandy", c="Fort")
            tell(desk, said(4, "binu", "heavy", "Maradana", id="b2", original_id="b", text="I meant Maradana"))
            eventually(
                lambda: (
                    [each["text"] for each in database.documents(index) if each["author"] == "binu"]
                    == ["I meant Maradana"]
                )
            )
            desk.forget(author="binu")
            has(a="Borella", c="Fort")
        desk.forget(post_id="a")
        tell(desk, said(5, "dilan", "heavy", "Kandy", id="d"))
        with following(desk, database.url(index)):
            has(c="Fort", d="Kandy")
        database.drop(index)
        with following(desk, database.url(index)):
            has(c="Fort", d="Kandy")
        with desk.store.read() as db:
            assert db.execute("SELECT count(*) FROM changes").fetchone() == (0,)


def test_an_index_that_release_0_1_0_filled_is_taken_over_with_no_document_twice(engine, index, tmp_path):
    old = {"dynamic": False, "properties": {"id": {"type": "keyword", "ignore_above": 512}}}
    engine.http.put(f"/{index}", json={"mappings": old}).raise_for_status()
    engine.http.put(
        f"/{index}/_doc/{FIRST}?version={2**49}&version_type=external", json={"id": FIRST}
    ).raise_for_status()
    with open_desk(tmp_path) as desk, following(desk, engine.url(index)):
        tell(desk, said(0, "amal", "heavy", "Borella", id=FIRST, source="x"))
        eventually(lambda: [each.get("author") for each in engine.documents(index)] == ["amal"])
        desk.forget(author="amal")
        eventually(lambda: engine.documents(index) == [])


def test_a_store_of_many_pages_is_copied_whole(mongo, index, tmp_path):
    with open_desk(tmp_path) as desk:
        tell(desk, *(said(n, f"a{n % 2}", "heavy", id=f"p{n}", text=f"Jam {n}") for n in range(1300)))
        with following(desk, mongo.url(index)):
            eventually(lambda: len(mongo.documents(index)) == 1300)
            desk.forget(author="a0")
            eventually(lambda: ids(mongo.documents(index)) == sorted(f"p{n}" for n in range(1, 1300, 2)))


def test_a_copy_that_refuses_shows_in_health_and_is_tried_again(tmp_path):
    with (
        Webhook(usual=(401, {})) as other,
        open_desk(tmp_path) as desk,
        following(desk, f"opensearch://127.0.0.1:{other.port}") as follower,
    ):
        assert "Give it a user" in eventually(lambda: str(follower.health))
        other.usual = 200, {}
        eventually(lambda: follower.health.ok)


def test_a_live_run_keeps_two_copies_and_one_that_is_killed_holds_nothing_up(engine, mongo, index, tmp_path):
    with FakeBluesky() as bluesky:
        (tmp_path / "roadpulse.toml").write_text(f"""
            region = "colombo"
            bluesky = {{keywords = ["traffic"], url = "{bluesky.url}", resolver_url = "{bluesky.resolver_url}"}}
            consumers = [{{url = "{engine.url(index)}"}}, {{url = "{mongo.url(index)}"}}]""")
        with Running(tmp_path, "run", "--port", 0) as run, httpx.Client(base_url=run.url, trust_env=False) as http:
            eventually(lambda: bluesky.connected)
            bluesky.post("Heavy traffic at Borella")
            [first] = eventually(lambda: mongo.documents(index))
            eventually(lambda: ids(engine.documents(index)) == [first["id"]])
            mongo.kill()
            try:
                bluesky.post("Heavy traffic at Dehiwala")
                http.post("/api/forget", json={"id": first["id"]}).raise_for_status()
                eventually(lambda: [each["text"] for each in engine.documents(index)] == ["Heavy traffic at Dehiwala"])
                eventually(lambda: "mongodb://" in http.get("/healthz").text)
            finally:
                mongo.start()
            eventually(lambda: [each["text"] for each in mongo.documents(index)] == ["Heavy traffic at Dehiwala"])


def test_forget_reaches_a_copy_that_a_replay_filled_and_another_replay_leaves_it_so(database, index, tmp_path):
    posts = [
        {"id": key, "created_at": f"2025-03-04T02:0{minute}:00Z", "author": author, "text": f"Heavy traffic at {place}"}
        for minute, (key, author, place) in enumerate(
            [("1", "Ann", "Borella"), ("1", "bob", "Dehiwala"), ("2", "cy", "Wellawatte")]
        )
    ]
    for number, post in enumerate(posts):
        (tmp_path / f"{number}.jsonl").write_text(json.dumps(post))
    replay = "replay", "0.jsonl", "1.jsonl", "2.jsonl", "--no-serve", "--store", "a.db", "--to", database.url(index)
    roadpulse(*replay, cwd=tmp_path, check=True)
    for whom in (("--author", "ann"), ("--post", "2")):
        assert database.url(index) in roadpulse("forget", "--store", "a.db", *whom, cwd=tmp_path, check=True).stderr
    assert [document["author"] for document in database.documents(index)] == ["bob"]
    roadpulse(*replay, cwd=tmp_path, check=True)
    assert [document["author"] for document in database.documents(index)] == ["bob"]


def test_forgetting_again_reaches_a_copy_that_was_missed_though_the_store_has_the_posts_no_more(mongo, index, tmp_path):
    def forget(*whom):
        return roadpulse("forget", "--store", "a.db", *whom, cwd=tmp_path, check=True).stderr

    posts = [("1", "Ann", "telegram"), ("2", "Ann", "x"), (FIRST, "bob", None)]
    lines = {key: to_line(AnnotatedPost(id=key, author=name, text="Jam", source=source)) for key, name, source in posts}
    with closing(open_copy(mongo.url(index))) as copy:
        copy.update([], lines)
    Store(tmp_path / "a.db").close()
    note_whereabouts(Settings(store=tmp_path / "a.db"), mongo.url(index))
    assert "as it is spelled here" in forget("--author", "telegram:Ann")
    forget("--post", FIRST)
    assert f"Not reached: {mongo.url(index)}" in forget("--post", "2")  # It could be any file's second row.
    assert [document["id"] for document in mongo.documents(index)] == ["2"]
