import os
import sys
from contextlib import ExitStack, closing

import pytest

from roadpulse.app.flows import OnDemand, open_flow, open_workers
from roadpulse.app.settings import load, with_options
from roadpulse.app.system import System
from roadpulse.pipeline.cas import to_annotated_post
from roadpulse.pipeline.errors import HaltError, SetupError
from tests.pipeline.samples import cases
from tests.programs import eventually

OWN = """
    import asyncio
    import numpy
    from roadpulse.pipeline.annotations import Annotation, Congestion, Location

    calls = []

    def words(text, most=None):
        return {"words": tuple(text.split()[:most]), "size": numpy.float32(len(text))}

    def number(text):
        calls.append(text)
        return int(text)

    def odd(text):
        return {"object": object(), "half": "\\ud800"}.get(text, text)

    class Repeat:
        def __init__(self, times):
            self.times = times

        def __call__(self, text):
            return text * self.times

    class Pin:
        def process(self, batch):
            for cas in batch:
                start, end, lat = map(int, cas.text.split())
                cas.add(Location(start, end, "Here", lat, 80, 100))

    async def later(text):
        if text == "cancel":
            raise asyncio.CancelledError
        return text

    class Sizes:
        name = property(lambda _: "sizes")

        def process(self, batch):
            return [len(cas.text) for cas in batch]

    class Mine(Annotation):
        pass

    class Level:
        needs, gives = ["words"], [Congestion]

        def process(self, batch):
            for cas in batch:
                cas.add(Mine(0, 1))
                cas.add(Congestion(0, 1, cas.results["words"]["words"][0]))
                cas.results[self.name] = True
"""
LEVELS = """
    [pipeline]
    flow = ["words", "level"]
    [annotators]
    words.python = "own:words"
    level.python = "own:Level"
"""


@pytest.fixture
def settings(project, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    project.write("own.py", OWN)
    yield lambda toml: load(project.write("roadpulse.toml", toml))
    sys.modules.pop("own", None)


@pytest.fixture
def annotate(settings):
    """The lines for some texts, from a flow of one annotator called `a`, or of a whole file."""
    with ExitStack() as stack:

        def annotate(toml, *texts):
            whole = toml if "[pipeline]" in toml else f'[pipeline]\nflow = ["a"]\n[annotators.a]\n{toml}'
            flow = stack.enter_context(closing(open_flow(settings(whole), None)))
            return [to_annotated_post(flow.process([cas]).batch[0]) for cas in cases(*texts)]

        yield annotate


def test_a_function_s_result_is_plain_json_and_parts_of_it_become_fields(annotate):
    table = 'python = "own:words"\noptions.most = 2\nfields = { second = "words.1", absent = "words.7.x", all = "" }'
    [line] = annotate(table, "huge jam here")
    result = {"words": ["huge", "jam"], "size": 13.0}
    assert line.annotations == {"a": result}
    assert line.fields == {"second": "jam", "absent": None, "all": result}


@pytest.mark.parametrize(("rest", "result"), [('Repeat"\noptions.times = 2', "abab"), ('later"', "ab"), ('Sizes"', 2)])
def test_a_callable_class_a_coroutine_and_a_class_that_returns_its_results_are_annotators(annotate, rest, result):
    assert annotate(f'python = "own:{rest}', "ab")[0].annotations == {"a": result}


def test_a_class_can_add_annotations_and_a_wrong_one_sets_only_its_post_aside(annotate):
    good, bad = annotate(LEVELS, "heavy", "enormous")
    assert (good.level, good.annotations["level"]) == ("heavy", True)
    assert "Invalid enum value 'enormous'" in bad.error
    assert "level" not in bad.annotations


def test_a_result_that_is_not_json_sets_only_its_post_aside(annotate):
    thing, half, good = annotate('python = "own:odd"', "object", "half", "jam")
    assert "is not a JSON value" in thing.error
    assert (half.annotations, good.annotations) == ({}, {"a": "jam"})


def test_a_span_outside_the_text_or_a_location_off_the_globe_sets_only_its_post_aside(annotate):
    good, *spans, lost = annotate('python = "own:Pin"', "0 5 7", "0 6 7", "-1 2 7", "3 2 7", "0 5 120")
    assert [spot.lat for spot in good.locations] == [7]
    assert all("is not within the post" in line.error for line in spans)
    assert "is not on the globe" in lost.error


def test_a_cancelled_coroutine_sets_only_its_post_aside(annotate):
    cancelled, good = annotate('python = "own:later"', "cancel", "jam")
    assert ("CancelledError" in cancelled.error, good.annotations) == (True, {"a": "jam"})


def test_an_entry_point_or_an_import_path_needs_no_table(annotate, project):
    (project.folder / "extra-1.dist-info").mkdir()
    project.write("extra-1.dist-info/METADATA", "Name: extra\nVersion: 1")
    project.write("extra-1.dist-info/entry_points.txt", "[roadpulse.annotators]\nnumber = own:number")
    sys.path.append(str(project.folder))
    [line] = annotate('[pipeline]\nflow = ["number", "own:odd"]', "7")
    assert line.annotations == {"number": 7, "own:odd": "7"}


def test_a_saved_spacy_pipeline_gives_its_entities(annotate, project):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "VEHICLE", "pattern": "lorry"}])
    nlp.to_disk(project.folder / "vehicles")
    [line] = annotate('spacy = "vehicles"\nfields.vehicle = "ents.0.text"', "🚗 hit a lorry")
    assert line.annotations["a"]["ents"] == [{"start": 8, "end": 13, "label": "VEHICLE", "text": "lorry"}]
    assert line.fields == {"vehicle": "lorry"}


def test_the_flow_in_the_manual_works_as_written(project):
    project.write("my-parser", '#!/bin/sh\nwhile read -r post; do echo "{\\"with\\": \\"$1\\"}"; done').chmod(0o755)
    project.write(
        "roadpulse.toml",
        """
        [pipeline]
        flow = ["traffic", ["language", "parser"]]

        [annotators.parser]
        command = ["my-parser", "--json"]
        pool = 8
        """,
    )
    path = os.environ | {"PATH": f"{project.folder}:{os.environ['PATH']}"}
    lines = project.annotate(["There is heavy traffic on Galle Road this morning", "ගාලු පාරේ වාහන තදබදයක්"], env=path)
    assert [line["annotations"] for line in lines] == [
        {"language": code, "parser": {"with": "--json"}} for code in ("en", "si")
    ]


@pytest.mark.parametrize(
    ("action", "outcome", "calls"),
    [("skip", [1, "error", 2, "error", None, None, 3], 7), ("disable", [1, "error", 2, "error", None, None, None], 5)],
)
def test_failures_in_a_row_past_the_threshold_skip_or_disable_an_annotator(annotate, action, outcome, calls):
    lines = annotate(f'python = "own:number"\nmax_errors = 2\non_errors = "{action}"', *"1x2xxx3")
    assert ["error" if line.error else line.annotations.get("a") for line in lines] == outcome
    assert len(sys.modules["own"].calls) == calls


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("action", "said"), [("skip", "Posts skip it"), ("disable", "It is disabled")])
def test_a_skipped_or_disabled_annotator_is_a_problem_for_as_long_as_it_is(settings, workers, action, said):
    table = f'python = "own:number"\nmax_errors = 1\non_errors = "{action}"'
    toml = f'region = "none"\n[pipeline]\nflow = ["a"]\nworkers = {workers}\n[annotators.a]\n{table}'
    with System(settings(toml)) as parts:
        flow = parts.own(open_workers(parts.settings, None))

        def problems_after(text):
            flow.submit(cases(text)).result()
            return parts.health.problems

        assert problems_after("1") == []
        [problem] = problems_after("x") or eventually(lambda: parts.health.problems)
        assert problem.startswith("a has reached max_errors = 1") and said in problem
        if workers == 1:  # Either of two may get the next post.
            assert problems_after("2") == ([] if action == "skip" else [problem])


def test_failures_in_a_row_past_the_threshold_stop_the_run(annotate):
    with pytest.raises(HaltError, match=r"max_errors = 2. The last was a: ValueError"):
        annotate('python = "own:number"\nmax_errors = 2', *"xx")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('python = "own:absent"', "has no attribute 'absent'"),
        ('python = "own:calls"', "is no function"),
        ('python = "own:Repeat"', "cannot be set up.*times"),
        ('python = "own:words"\noptions.mots = 1', "unexpected keyword argument 'mots'"),
        ('python = "own:Level"', "a needs words"),
        ('python = "json:mine"', "A library is called json too"),
        ('python = "script:main"', "cannot be imported .SystemExit: 2"),
        ('spacy = "absent"', "spaCy cannot load absent"),
        ("pool = 2", "There is no annotator 'a'. Choose from traffic, language"),
        ('python = "own:odd"\ncommand = ["cat"]', "only one of"),
        ('python = "own:odd"\nretries = 5', "retries goes only with command or broker"),
        ('command = ["cat"]\nstart = 2', "start cannot be more than pool"),
        ('command = ["cat"]\nfields.level = ""', "the Report stream has it"),
        ('broker = "localhost"', "is not a broker's URL"),
        ('[pipeline]\nflow = ["language", ["language"]]', "in the flow twice"),
        ("[pipeline]\nflow = [[]]", "is empty"),
    ],
)
def test_a_mistake_in_the_settings_is_named_at_the_start(annotate, project, toml, message):
    project.write("json.py", "")
    project.write("script.py", "raise SystemExit(2)")
    with pytest.raises(SetupError, match=message):
        annotate(toml)


def test_the_api_runs_the_annotators_that_it_is_asked_for(settings):
    with closing(OnDemand(settings(LEVELS), None)) as on_demand:
        assert list(on_demand("heavy", ["words"]).annotations) == ["words"]
        assert on_demand("heavy", ["level", "words"]).level == on_demand("heavy", None).level == "heavy"
        for names, message in [(["level"], "level needs words"), (["x"], "Choose from: words, level"), ([], "No ann")]:
            with pytest.raises(SetupError, match=message):
                on_demand("heavy", names)


HANGING = """
    import os, re, threading
    from pathlib import Path

    def work(text):
        try:
            while text == "spin":
                pass
        finally:
            Path(__file__).with_name(text).touch()
        if text == "wait":
            threading.Event().wait()
        if text == "lock":
            re.match("(a+)+$", "a" * 99 + "b")
        if text == "crash":
            os._exit(3)
        return text
"""


def failures(project, module, texts, **options):
    project.write(f"{module}.py", HANGING)
    project.write("roadpulse.toml", f'pipeline.flow = ["a"]\n[annotators.a]\npython = "{module}:work"\ntimeout = 1')
    with closing(open_workers(load(project.config), None, **options)) as flow:
        batch = flow.submit(cases(*texts)).result(120).batch
    assert [cas.results for cas in batch if not cas.failure] == [{"a": "jam"}] * texts.count("jam")
    return [cas.failure for cas in batch if cas.failure]


def test_a_post_on_which_python_hangs_is_set_aside_and_a_loop_is_ended(project):
    late = "a: TimeoutError: it took over 1 s. If it needs that long, raise its `timeout`"
    assert failures(project, "hanging", ["jam", "wait", "spin", "jam"]) == [late, late]
    eventually((project.folder / "spin").exists)


@pytest.mark.parametrize(("text", "death"), [("crash", "status 3"), ("lock", "no sign of life")])
def test_a_lasting_run_outlives_a_post_that_ends_or_freezes_python(project, monkeypatch, text, death):
    monkeypatch.setattr("roadpulse.pipeline.scaling.workers.FROZEN", 1)
    [failure] = failures(project, "deadly", [text], lasting=True)
    assert failure.endswith(death)


def test_a_module_is_imported_by_the_thread_that_uses_it(project):
    project.write(
        "lookup.py",
        """
        import sqlite3

        db = sqlite3.connect(":memory:")

        def size(text):
            return db.execute("SELECT length(?)", [text]).fetchone()[0]
        """,
    )
    project.write("roadpulse.toml", '[annotators.size]\npython = "lookup:size"')
    with closing(open_flow(load(project.config), None)) as flow:
        [cas] = flow.process(cases("Jam")).batch
    assert (cas.failure, cas.results) == (None, {"size": 3})


@pytest.mark.parametrize(("workers", "threads"), [(None, None), (2, "1")])
def test_only_workers_that_share_the_cores_are_held_to_one_thread(project, monkeypatch, workers, threads):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    project.write("threads.py", 'import os\ndef most(text): return os.environ.get("OMP_NUM_THREADS")')
    project.write("roadpulse.toml", 'pipeline.flow = ["most"]\n[annotators.most]\npython = "threads:most"')
    with closing(open_workers(with_options(load(project.config), workers=workers), None, lasting=True)) as flow:
        assert flow.submit(cases("Jam")).result(60).batch[0].results == {"most": threads}
