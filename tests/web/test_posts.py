"""`POST /api/posts`, and the report form in Chromium."""

import json
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from roadpulse.app.flows import OnDemand
from roadpulse.app.settings import Settings
from roadpulse.reader.live.submissions import Submissions
from roadpulse.web.api.posts import PER_VISITOR, HourlyLimit
from tests.browser import chromium, new_page
from tests.web.sites import colombo, open_desk, served

STAFF = {"Authorization": "Bearer secret"}
JAM = {"text": "Heavy traffic at Borella"}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def annotate():
    with closing(OnDemand(Settings(), colombo())) as on_demand:
        yield on_demand


@pytest.fixture
def serve(tmp_path, annotate):
    @contextmanager
    def start(**web):
        parts = {"submissions": Submissions(tmp_path), "annotate": annotate, "region": colombo(), "token": "secret"}
        with open_desk(tmp_path, live=True) as desk, served(desk, web=web, **parts) as site:
            yield site

    return start


def on_disk(folder):
    return [json.loads(line) for path in sorted(folder.glob("submitted/*")) for line in path.read_text().splitlines()]


def test_staff_posts_are_on_disk_when_they_are_answered(serve, tmp_path):
    given = JAM | {"id": 7, "author": "@amal", "created_at": "2025-03-04T07:30", "lat": 6.91, "lon": 79.87}
    with serve() as site:
        answer = site.http.post("/api/posts", json=given, headers=STAFF).json()
        several = site.http.post("/api/posts", json=[JAM, JAM], headers=STAFF).json()
    assert (answer["ids"], answer["understood"]["level"]) == (["7"], "heavy")
    first, *others = on_disk(tmp_path)
    assert first == JAM | {
        "id": "7",
        "created_at": "2025-03-04T02:00:00Z",
        "author": "amal",
        "source": "staff",
        "point": {"lat": 6.91, "lon": 79.87, "precision_m": 0},
    }
    assert [post["id"] for post in others] == several["ids"]
    assert len({*several["ids"]}) == 2


def test_a_wrong_post_is_refused_and_nothing_of_its_list_is_kept(serve, tmp_path):
    wrong = [{"text": " "}, JAM | {"lat": 6}, JAM | {"lat": 91, "lon": 0}, JAM | {"source": "x"}, {"text": "\ud83d"}]
    wrong += [JAM | {"created_at": "2099-01-01"}, JAM | {"created_at": "soon"}, JAM | {"id": "x" * 201}]
    headers = STAFF | {"Content-Type": "application/json"}
    with serve() as site:
        for body in [*(json.dumps([JAM, each]) for each in wrong), json.dumps([JAM] * 1001), "[" * 100_000]:
            assert site.http.post("/api/posts", content=body, headers=headers).status_code in (400, 422), body[:80]
    assert on_disk(tmp_path) == []


def test_a_disk_that_cannot_be_written_is_a_503(serve, tmp_path):
    with serve() as site:
        (tmp_path / "submitted").touch()
        assert site.http.post("/api/posts", json=JAM, headers=STAFF).status_code == 503


@pytest.mark.parametrize("web", [{}, {"public": True}])
def test_the_public_cannot_post_unless_the_form_is_switched_on(serve, tmp_path, web):
    with serve(**web) as site:
        assert site.http.post("/api/posts", json=JAM).status_code == 401
    assert on_disk(tmp_path) == []


def test_the_publics_reports_are_anonymous_small_and_few(serve, tmp_path):
    claims = JAM | {"id": "7", "author": "city_police", "created_at": "2020-01-01T00:00:00Z"}
    with serve(public_form=True, allowed_hosts=("traffic.example.org",)) as site:

        def send(body, visitor="192.0.2.1", **headers):
            return site.http.post("/api/posts", json=body, headers={"X-Forwarded-For": f"claim, {visitor}"} | headers)

        assert send(JAM, Authorization="Bearer wrong").status_code == 401
        assert send([JAM, JAM]).status_code == send({"text": "a" * 501}).status_code == 413
        assert [send(claims).status_code for _ in range(PER_VISITOR + 1)] == [200] * PER_VISITOR + [429]
        assert send(JAM, "192.0.2.2").status_code == 200
        assert site.http.get("/api/reports").status_code == 401
    *same, _ = posts = on_disk(tmp_path)
    assert {(post["source"], *post) for post in posts} == {("form", "id", "created_at", "text", "source")}
    assert len({post["id"] for post in same} - {"7"}) == 1
    assert all(post["created_at"] > "2021" for post in posts)


def test_the_limit_counts_a_network_as_one_visitor_and_starts_anew_each_hour():
    now = [5.0]
    limit = HourlyLimit(PER_VISITOR + 1, lambda: now[0])
    assert [limit.take(f"2001:db8::{number}") for number in range(PER_VISITOR + 1)] == [0] * PER_VISITOR + [3601]
    assert [limit.take(f"192.0.2.{number}") for number in (1, 2)] == [0, 3601]
    now[0] += 3600
    assert limit.take("2001:db8::1") == 0


def test_a_visitor_and_then_staff_report_from_a_phone(serve, tmp_path):
    position = {
        "permissions": ["geolocation"],
        "geolocation": {"latitude": 6.9147, "longitude": 79.8778, "accuracy": 12},
    }
    with serve(public_form=True) as site, chromium() as browser, new_page(browser, **PHONE, **position) as page:

        def tap(*names):
            for name in names:
                page.get_by_role("button", name=name).first.tap()

        page.goto(f"{site.url}/report")
        tap("Send")
        expect(page.locator("#report .error")).to_contain_text("Tap what is happening")
        page.get_by_role("searchbox").fill("borel")
        tap("Crash", "Borella", "Send")
        expect(page.locator("#answer dl")).to_contain_text("WhatCrashWhereBorella")
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        tap("Send another", "Heavy", "On the map")
        page.locator("#map .road").first.wait_for(state="attached")
        page.locator("#map").tap()
        tap("Send")
        expect(page.locator("#answer dl")).to_contain_text("TrafficHeavy")

        tap("Staff sign-in")
        page.get_by_label("The desk's token").fill("secret")
        page.keyboard.press("Enter")
        page.get_by_label("Your name").fill("amal")
        page.get_by_label("in a few words").fill("<b>Good morning</b>")
        tap("My position")
        expect(page.locator("#chosen")).to_contain_text("within 12 m")
        tap("Send")
        expect(page.locator("#answer")).to_contain_text("<b>Good morning</b>It was not understood")
    posts = on_disk(tmp_path)
    assert [(post["source"], post.get("author"), "point" in post) for post in posts] == [
        ("form", None, True),
        ("form", None, True),
        ("staff", "amal", True),
    ]
    assert posts[2]["point"] == {"lat": 6.9147, "lon": 79.8778, "precision_m": 12}


def test_each_kind_on_the_form_is_understood_as_itself_with_only_a_position(serve):
    position = {"permissions": ["geolocation"], "geolocation": {"latitude": 6.8935, "longitude": 79.855}}
    with serve(public_form=True) as site, chromium() as browser, new_page(browser, **PHONE, **position) as page:
        page.goto(f"{site.url}/report")
        expect(page.locator("#kinds button")).to_have_count(9)
        for kind in page.locator("#kinds button").all():
            name = kind.inner_text()
            kind.tap()
            page.locator("#locate").tap()
            expect(page.locator("#chosen")).to_contain_text("Your position")
            page.get_by_role("button", name="Send").tap()
            expect(page.locator("#answer dd").nth(1)).to_have_text(name)
            expect(page.locator("#answer .error")).to_have_count(0)
            page.get_by_role("button", name="Send another").tap()


def test_the_form_is_in_the_desks_language(tmp_path, annotate):
    with (
        open_desk(tmp_path, live=True, language="pt") as desk,
        chromium() as browser,
        new_page(browser, **PHONE) as page,
    ):
        parts = {"region": colombo(), "annotate": annotate, "submissions": Submissions(tmp_path / "sources")}
        with served(desk, **parts) as site:
            page.goto(f"{site.url}/report")
            expect(page).to_have_title("Informar o trânsito")
            assert page.locator("#kinds button").evaluate_all("all => all.every((b) => b.scrollWidth <= b.clientWidth)")
            page.get_by_role("button", name="Acidente", exact=True).click()
            page.get_by_label("Ou diga em poucas palavras").fill("Bateram dois carros e um ônibus")
            page.get_by_label("Uma via").fill("Borella")
            page.get_by_role("button", name="Enviar").click()
            expect(page.locator("#answer dl")).to_contain_text("O quêAcidenteOndeBorella")
