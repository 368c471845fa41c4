"""Moving reports and teaching names, and the way back from each."""

import pytest
from playwright.sync_api import expect

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.app.flows import OnDemand
from roadpulse.app.settings import Settings
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.chain import Chain
from tests.annotators.region.towns import TOWN, region_of
from tests.events import at, said
from tests.web.sites import button, open_desk, served, tell


@pytest.fixture
def site(tmp_path):
    region = load_region("colombo", tmp_path / "aliases.txt")
    chain = Chain("traffic", traffic(region, doc=False))
    with (
        open_desk(tmp_path) as desk,
        OnDemand(Settings(), region) as annotate,
        served(desk, region=region, annotate=annotate) as site,
    ):

        def post(*texts):
            posts = [Post(id=text, created_at=at(n), author=f"a{n}", text=text) for n, text in enumerate(texts)]
            tell(desk, *chain.process(list(map(Cas, posts))).batch)

        def places():
            reports = site.http.get("/api/reports").json()["reports"][::-1]
            return [
                [(spot["name"], spot["level"]) for spot in post["locations"]] + post["unknown_places"]
                for post in reports
            ]

        site.desk, site.post, site.places = desk, post, places
        yield site


def test_stored_posts_follow_a_name_that_is_taught_ignored_and_forgotten(site):
    site.post(
        "Heavy traffic at Zorblat", "Borella is clear but Zorblat is at a standstill", "Heavy traffic at Zorblatville"
    )
    before = site.places()
    assert before == [["Zorblat"], [("Borella", "clear"), "Zorblat"], ["Zorblatville"]]

    site.http.post("/api/aliases", json={"alias": "zorblat", "name": "Nugegoda"}).raise_for_status()
    assert site.places()[:2] == [[("Nugegoda", "heavy")], [("Nugegoda", "standstill"), ("Borella", "clear")]]
    assert [(alert.rule, alert.place) for alert in site.desk.now().alerts] == [("jam", "Nugegoda")]
    assert site.http.get("/api/reports?place=Nugegoda").json()["total"] == 2

    site.http.post("/api/aliases", json={"alias": "zorblat", "ignore": True}).raise_for_status()
    assert site.places() == [[], [("Borella", "clear")], ["Zorblatville"]]
    assert [each["ignore"] for each in site.http.get("/api/aliases").json()] == [True]
    assert all(alert.withdrawn for alert in site.desk.now().alerts) and not site.desk.now().incidents

    site.http.delete("/api/aliases?alias=Zorblat").raise_for_status()
    assert site.places() == before and site.http.get("/api/aliases").json() == []
    assert site.http.delete("/api/aliases?alias=Zorblat").status_code == 404


def test_a_point_in_the_sea_or_far_from_every_road_is_refused(site):
    tell(site.desk, said(0, "amal", "heavy", "Borella", id="1"))
    for lat, lon in (6.91, 79.82), (0, 0):
        for path, body in ("reports/move", {"id": "1"}), ("aliases", {"alias": "Qux"}), ("incidents", {"type": "jam"}):
            assert (
                "in the sea" in site.http.post(f"/api/{path}", json={**body, "lat": lat, "lon": lon}).json()["detail"]
            )
    with served(site.desk, region=region_of(TOWN)) as town:
        far, near = (
            town.http.post("/api/reports/move", json={"id": "1", "lat": lat, "lon": 36.03}) for lat in (-0.04, 0)
        )
    assert "far from every road" in far.text and near.json()["locations"][0]["road"] == "Coast Road"


def test_muting_an_author_of_one_source_spares_a_namesake_on_another(site, page):
    tell(site.desk, said(0, "ann", "heavy", "Borella", source="x"), said(1, "ann", "heavy", "Kandy", source="telegram"))
    page.goto(site.url)
    button(page, "Correct this").first.click()
    button(page, "Mute author").click()
    expect(page.locator(".marker .name")).to_have_text(["Borella"])


def test_the_page_shows_the_post_while_it_is_moved_and_has_a_way_back_from_a_move_and_an_alias(site, page):
    site.post("Heavy traffic at Zorblat", "Jam at Borella and at Dehiwala")
    page.goto(site.url)
    markers = page.locator(".marker .name")
    button(page, "Correct this").first.click()
    button(page, "Move").click()
    expect(page.locator("#picker")).to_contain_text("Jam at Borella and at Dehiwala")
    page.get_by_label("A known place").fill("")
    page.mouse.click(385, 620)
    button(page, "Use this point").click()
    expect(page.locator("#toast")).to_contain_text("in the sea")
    page.get_by_label("A known place").fill("Nugegoda")
    page.keyboard.press("Enter")
    button(page, "Use Nugegoda").click()
    expect(markers).to_have_text(["Nugegoda"])
    button(page, "Correct this").first.click()
    button(page, "Put back").click()
    expect(markers).to_have_count(2)

    page.get_by_role("link", name="Unknown places").click()
    page.locator("#unknown .row").click()
    page.get_by_role("button", name="ignore it").click()
    page.locator(".taught summary").click()
    expect(page.locator(".taught li")).to_have_text("Zorblat is ignored")
    button(page, "Forget Zorblat").click()
    expect(page.locator("#unknown .row b")).to_have_text("Zorblat")
