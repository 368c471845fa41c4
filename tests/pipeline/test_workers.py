import os
import signal
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from roadpulse.pipeline.scaling import workers
from roadpulse.pipeline.scaling.worker import Worker
from roadpulse.pipeline.scaling.workers import Workers
from tests.pipeline.samples import (
    Basket,
    cases,
    check_a_whole_post_travels,
    holding_the_lock,
    is_running,
    stuck,
    telling_pids,
    through,
    translating,
)
from tests.programs import eventually

OWN = """
    import os, pathlib, signal, time

    HERE = pathlib.Path(__file__).parent

    def work(text):
        if text == "poison" or (text == "once" and not (HERE / "died").exists()):
            (HERE / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if text == "hang":
            (HERE / f"{os.getpid()}.pid").touch()
            sum(range(10**15))  # It never lets another thread run.
        print("a message")
        return text.upper()
"""
HANGS = 'read post; sleep 300 & touch "$$.pid" "$!.pid"; wait'


@pytest.fixture
def own(project):
    project.write("own.py", OWN)
    project.write("roadpulse.toml", '[pipeline]\nflow = ["work"]\n[annotators.work]\npython = "own:work"')
    return project


def test_one_worker_and_three_give_the_same_lines(project):
    project.write("roadpulse.toml", "")
    said = ["Huge jam at Borella towards Fort", "Accident on Galle Road 🚗 near Wellawatte", "Lunch at Nowhere Lane?"]
    texts = [f"{said[n % 3]} {n}" for n in range(1500)]
    lines = project.annotate(texts, "--workers", 3)
    assert lines == project.annotate(texts, "--workers", 1)
    assert [line["text"] for line in lines] == texts
    assert lines[0]["locations"]


def test_a_worker_that_dies_loses_no_post_and_only_a_post_that_always_kills_is_set_aside(own):
    texts = ["jam"] * 30 + ["once"] + ["jam"] * 30 + ["poison"] + ["jam"] * 30
    lines = own.annotate(texts, "--workers", 2)
    poison = lines.pop(texts.index("poison"))
    assert poison["error"] == "workers: each worker that was given it died, the last with signal 9"
    assert [line["annotations"] for line in lines] == [{"work": text.upper()} for text in texts if text != "poison"]


def test_a_mistake_in_the_flow_is_said_once_however_many_workers_meet_it(own):
    own.write("own.py", "import nothing_of_the_kind")
    process = own.start("annotate", own.posts(["jam"]), "--workers", 2)
    messages = process.communicate()[1]
    assert (process.returncode, messages.count("\n")) == (1, 1)
    assert "No module named 'nothing_of_the_kind'" in messages


@pytest.mark.parametrize("kind", ["workers", "programs"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_parent_that_is_killed_or_interrupted(own, kind, number):
    if kind == "programs":
        own.write("roadpulse.toml", f"[pipeline]\nflow = ['a']\n[annotators.a]\ncommand = ['sh', '-c', '{HANGS}']")
    count = 2 if kind == "workers" else 1
    parent = own.start("annotate", own.posts(["hang"] * 9), "--workers", count, process_group=0)
    eventually(lambda: len(list(own.folder.glob("*.pid"))) == 2)
    os.killpg(parent.pid, number)  # As a terminal does.
    messages = parent.communicate()[1]
    eventually(lambda: not any(is_running(file.stem) for file in own.folder.glob("*.pid")))
    assert "Traceback" not in messages
    assert parent.returncode == (130 if number == signal.SIGINT else -9)


def test_workers_learn_an_alias_that_is_added_while_they_run(project):
    project.write("roadpulse.toml", 'aliases = "mine.txt"')
    process = project.start("annotate", "-", "--workers", 2, stdin=-1)

    def annotated():
        print('{"text": "Huge jam at Zork Corner"}', file=process.stdin, flush=True)
        return process.stdout.readline()

    assert '"locations":[]' in annotated()
    project.write("mine.txt", "Zork Corner = 6.9, 79.87\n")
    assert '"lat":6.9,' in annotated()


def test_all_of_a_post_reaches_a_worker_and_its_language_comes_back():
    with closing(Workers(translating, 1)) as flow:
        check_a_whole_post_travels(flow)


def test_a_worker_that_cannot_answer_still_reports_its_health():
    with closing(Workers(stuck, 2)) as flow:
        flow.submit(cases("jam"))
        assert eventually(lambda: str(flow.health)) == "Its service is away."


def test_a_frozen_worker_is_replaced_and_its_posts_go_to_another(monkeypatch, caplog):
    monkeypatch.setattr(workers, "FROZEN", 2)
    with closing(Workers(telling_pids, 1)) as flow:
        [frozen] = {cas.results["pid"] for cas in through(flow, [["jam"]])}
        os.kill(frozen, signal.SIGSTOP)
        basket = through(flow, [["jam" * 9000] * 40])  # More than the pipe holds.
    assert [(cas.failure, cas.results["pid"] == frozen) for cas in basket] == [(None, False)] * 40
    assert "no sign of life" in caplog.text


def test_an_annotator_that_keeps_its_worker_silent_shows_in_health_and_gets_the_time_that_it_needs(monkeypatch):
    monkeypatch.setattr(workers, "FROZEN", 0.9)
    with closing(Workers(holding_the_lock, 1)) as flow:
        work = flow.submit(cases("2"))
        eventually(lambda: "has not answered" in str(flow.health))
        assert [(cas.results, cas.failure) for cas in work.result().batch] == [({"slow": 0}, None)]


def test_auto_starts_a_worker_only_for_a_backlog(monkeypatch):
    started, seen = [], set()
    monkeypatch.setattr(workers, "Worker", lambda *given: started.append(1) or Worker(*given))

    def until_two_have_worked():
        while len(seen) < 2:
            yield ["jam"] * 10

    with closing(Workers(telling_pids, 2, here=telling_pids())) as flow:
        assert {cas.results["pid"] for cas in through(flow, [["jam"] * 10])} == {os.getpid()}
        assert not started
        basket = Basket()
        basket.consume = lambda batch: seen.update(cas.results["pid"] for cas in batch)
        through(flow, until_two_have_worked(), basket)
    assert started == [1]
    assert not is_running((seen - {os.getpid()}).pop())


def test_auto_ends_a_worker_after_a_calm_and_starts_another_for_the_next_backlog(monkeypatch, caplog):
    monkeypatch.setattr(workers, "CALM", 2 * workers.BACKLOG)
    others = []

    def two_rushes():
        for rush in range(2):
            while len(set(others)) == rush:
                yield ["jam"] * 10
            while rush == 0 and is_running(others[0]):
                time.sleep(0.1)
                yield ["jam"]

    basket = Basket()
    basket.consume = lambda batch: others.extend({cas.results["pid"] for cas in batch} - {os.getpid()})
    with closing(Workers(telling_pids, 2, here=telling_pids())) as flow:
        through(flow, two_rushes(), basket)
        assert (is_running(others[0]), is_running(others[-1])) == (False, True)
    assert "died" not in caplog.text


def test_auto_goes_on_alone_if_no_worker_can_start(caplog):
    def until_it_gives_up():
        while "Going on with one worker fewer" not in caplog.text:
            yield ["jam"] * 10
        yield ["last"]

    with closing(Workers(partial(sys.exit, 3), 2, here=telling_pids())) as flow:
        assert through(flow, until_it_gives_up())[-1].results == {"pid": os.getpid()}
    assert "status 3" in caplog.text
