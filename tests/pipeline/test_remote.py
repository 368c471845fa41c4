import secrets
import socket
import threading
from contextlib import ExitStack, closing

import msgpack
import pytest

from roadpulse.annotators.plugins.plugin import ErrorThreshold, Plugin
from roadpulse.pipeline.annotations import Lanes
from roadpulse.pipeline.errors import HaltError, SetupError
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.pool import in_thread
from roadpulse.pipeline.scaling import wire
from roadpulse.pipeline.scaling.remote import AnnotatorService, RemoteAnnotator, request_queue
from roadpulse.pipeline.scaling.rpc import MAX_TEXTS, rpc_server
from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from tests import activemq
from tests.pipeline.samples import cases, check_a_whole_post_travels, pool, translating
from tests.programs import eventually

OWN = """
    import os, pathlib, time

    def work(text):
        held = pathlib.Path(__file__).with_name("held")
        if text == "hold" and not held.exists():
            held.write_text(str(os.getppid()))
            time.sleep(300)
        time.sleep(0.01)
        return [text, os.getppid()]
"""


class Counter:
    name, needs, gives = "counter", ("Lanes",), ("counted",)

    def process(self, batch):
        for cas in batch:
            cas.results["counted"] = len(cas.select(Lanes)) / int(cas.text)
            cas.add(Lanes(0, 1, "all"))

    def close(self):
        pass


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture
def broker():
    return activemq.shared().broker()


@pytest.fixture
def serve(name, broker):
    """Serves a flow from this process. It returns what ends the service."""
    with ExitStack() as stack:

        def serve(flow):
            service = AnnotatorService(name, flow, broker, stop := threading.Event())
            running, end = in_thread(service.run), stack.enter_context(ExitStack())
            end.callback(lambda: (stop.set(), running.result(), service.close()))
            service.connection.wait()
            return end.close

        yield serve


def test_copies_share_the_work_and_a_killed_one_s_posts_go_to_another_and_it_is_used_again(project, name, broker):
    project.write("own.py", OWN)
    table = f'python = "own:work"\nbroker = "{broker.url}"\ntimeout = 200\nretries = 0\nfields.said = "0"'
    project.write("roadpulse.toml", f'[pipeline]\nflow = ["{name}"]\n[annotators.{name}]\n{table}')
    copies = {copy.pid: copy for copy in [project.start("annotator", "serve", name) for _ in range(2)]}
    texts = ["jam"] * 20 + ["hold"] + [f"jam {n}" for n in range(40)]
    caller = project.start("annotate", project.posts(texts))
    held = project.folder / "held"
    victim = int(eventually(lambda: held.exists() and held.read_text()))
    copies.pop(victim).kill()
    lines = project.lines(caller)
    assert [line["fields"]["said"] for line in lines] == texts
    assert lines[20]["annotations"][name][1] in copies

    back = project.start("annotator", "serve", name, "--broker", broker.url)
    with closing(RemoteAnnotator(name, broker)) as remote:

        def workers():
            remote.process(batch := cases(*["jam"] * 10))
            return {cas.results[name][1] for cas in batch}

        eventually(lambda: workers() == {back.pid, *copies})


def test_a_service_says_what_it_needs_and_gets_it(name, broker, serve):
    serve(Flow([Counter()], given=["Lanes"]))
    with closing(RemoteAnnotator(name, broker)) as remote:
        with pytest.raises(SetupError, match=f"{name} needs Lanes"):
            Flow([remote])
        assert "counted" in remote.gives
        good, bad = batch = cases("2", "0")
        good.add(Lanes(0, 1, "left"))
        remote.process(batch)
    assert (good.results, [each.lanes for each in good.annotations]) == ({"counted": 0.5}, ["left", "all"])
    assert bad.failure.startswith("counter: ZeroDivisionError")


def test_all_of_a_post_reaches_a_service_and_its_language_comes_back(name, broker, serve):
    serve(translating())
    with closing(Flow([RemoteAnnotator(name, broker)])) as flow:
        check_a_whole_post_travels(flow)


def test_a_post_that_fails_is_tried_again(name, broker, serve):
    answers = iter([0, 0, 1])
    serve(Flow([pool("a", lambda _: 1 / next(answers))]))
    with closing(RemoteAnnotator(name, broker, retries=2)) as remote:
        remote.process(batch := cases("jam"))
    assert (batch[0].results, batch[0].failure) == ({"a": 1}, None)


def test_with_no_service_the_start_fails_and_says_how_to_start_one(name, broker):
    with pytest.raises(SetupError, match=f"roadpulse annotator serve {name} --broker {broker.url}"):
        RemoteAnnotator(name, broker, timeout=0.2)


def test_a_service_that_is_away_stops_the_run_or_is_skipped_until_it_returns(name, broker, serve):
    end = serve(Flow([pool(name, len)]))
    with closing(RemoteAnnotator(name, broker, retries=0)) as remote:
        remote._timeout = 0.3
        end()
        with pytest.raises(HaltError, match=r"no answer came in 0\.3 s"):
            Flow([Plugin(remote, threshold=ErrorThreshold(name, 2, "stop"))]).process(cases("a", "b"))
        skipping = Flow([Plugin(remote, threshold=ErrorThreshold(name, 1, "skip"))])
        [cas] = skipping.process(cases("jam")).batch
        assert (cas.results, cas.failure) == ({}, None)
        serve(Flow([pool(name, len)]))
        eventually(lambda: skipping.process(cases("jam")).batch[0].results == {name: 3})


def test_a_restart_of_the_broker_costs_no_try(tmp_path):
    begun, go, stop = threading.Event(), threading.Event(), threading.Event()
    flow = Flow([pool("a", lambda _: begun.set() or go.wait())])
    with activemq.ActiveMQ(tmp_path) as mq, closing(AnnotatorService("a", flow, mq.broker(), stop)) as service:
        in_thread(service.run)
        with closing(RemoteAnnotator("a", mq.broker(), timeout=200, retries=0)) as remote:
            call = in_thread(remote.process, batch := cases("one", "two"))
            begun.wait()
            mq.kill()
            assert "The broker is away" in eventually(lambda: str(Plugin(remote).health))
            go.set()
            mq.start()
            call.result(100)
            assert Plugin(remote).health.ok
        stop.set()
    assert [cas.results for cas in batch] == [{"a": True}] * 2


def test_a_message_that_is_no_request_does_not_end_the_service(name, broker, serve):
    serve(Flow([pool(name, len)]))
    with Connection(broker) as connection:
        bodies = [b"", b"{}", b"[[1]]", b"[" * 100_000, wire.request(cases("a"))[:-5]]
        connection.send([Outgoing(request_queue(name), body) for body in bodies])
    with closing(RemoteAnnotator(name, broker)) as remote:
        remote.process(batch := cases("jam"))
    assert batch[0].results == {name: 3}


def call(port, *messages):
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"".join(each if isinstance(each, bytes) else msgpack.packb(each) for each in messages))
        client.shutdown(socket.SHUT_WR)
        return list(msgpack.Unpacker(client.makefile("rb")))


def test_the_command_answers_messagepack_rpc_with_no_broker(project):
    project.write("roadpulse.toml", '[annotators.echo]\ncommand = ["cat"]\nreply = "text"\npool = 3')
    port = int(project.start("annotator", "serve", "echo", "--port", 0).stderr.readline().rpartition(":")[2])
    texts = [f"jam 🚗 {n}" for n in range(10)]
    replies = call(port, [0, 7, "analyze", ["jam"]], [2, "analyze", ["unheard"]], [0, 8, "analyzeArray", [texts]])
    assert replies == [[1, 7, None, "jam"], [1, 8, None, texts]]


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ([0, 1, "analyze", ["jam"]], "text 1 failed in number: ValueError"),
        ([0, 1, "analyze", [5]], "Expected `str`"),
        ([0, 1, "analyze", ["1" * 30_001]], "at most 30,000 characters"),
        ([0, 1, "parse", []], "Call analyze or analyzeArray"),
        ([0, 1, "analyzeArray", [["1"] * (MAX_TEXTS + 1)]], "at most 10,000 texts"),
        ("hello", "no MessagePack-RPC call"),
        (b"\xc1", "no MessagePack-RPC call"),
        (b"\x91" * 5000, "no MessagePack-RPC call"),
    ],
)
def test_a_bad_call_gets_an_error_and_the_server_goes_on(message, error):
    with closing(Flow([pool("number", int)])) as flow, rpc_server("number", flow, 0) as port:
        [[_, _, said, result]] = call(port, message)
        assert error in said
        assert result is None
        assert call(port, [0, 2, "analyze", ["12"]]) == [[1, 2, None, 12]]
