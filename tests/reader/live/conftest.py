import pytest

from roadpulse.reader.live.settings import BlueskySettings, XSettings
from tests.programs import eventually
from tests.reader.live.rig import HandClock, Run
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.x import FakeX


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture
def x(clock, monkeypatch):
    monkeypatch.setenv("X_BEARER_TOKEN", FakeX.token)
    with FakeX(clock.now) as stand_in:
        stand_in.keep_alive = 0.02
        yield stand_in


@pytest.fixture
def bluesky(clock):
    with FakeBluesky(clock.now) as stand_in:
        stand_in.account("roads.example.org")
        yield stand_in


@pytest.fixture
def follow(request, clock, tmp_path):
    """Starts a run on the stand-ins that the test asks for. `x` and `bluesky` are changes to their settings.

    `also` has other sources.
    """
    runs = []
    stand_ins = {name: request.getfixturevalue(name) for name in ("x", "bluesky") if name in request.fixturenames}

    def start(x=(), bluesky=(), *, also=(), start=True, **options):
        on_x = on_bluesky = None
        if fake := stand_ins.get("x"):
            on_x = XSettings(**{"url": fake.url, "accounts": ["city_roads"], **dict(x)})
        if fake := stand_ins.get("bluesky"):
            usual = {"url": fake.url, "resolver_url": fake.resolver_url, "accounts": ["roads.example.org"]}
            on_bluesky = BlueskySettings(**usual | dict(bluesky))
        runs.append(run := Run([on_x, on_bluesky, *also], clock, state=tmp_path / "state", **options))
        return run.start() if start else run

    yield start
    for run in runs:
        run.stop()
        run.open.set()


@pytest.fixture
def away(request, follow, clock):
    """Runs once, stops, and lets time pass. Returns the time at which the run stopped."""

    def be_away(span):
        follow().connected().stop()
        if "x" in request.fixturenames:  # Until it notices the hang-up, it streams new posts and counts them as served.
            eventually(lambda: not request.getfixturevalue("x").connected)
        clock.time += span
        return clock.time - span

    return be_away
