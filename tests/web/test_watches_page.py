"""Watches and the bulletin on the page, in Chromium."""

import pytest
from playwright.sync_api import expect

from roadpulse.model.annotated import Spot
from tests.browser import new_page
from tests.events import said
from tests.web.sites import button, colombo, jam, open_desk, served, tell

GPX = b'<gpx><rte><rtept lat="6.889" lon="79.856"/><rtept lat="6.874" lon="79.861"/></rte><!--%s--></gpx>'
HOME = {"name": "Home", "places": ["Borella"]}


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        tell(desk, *jam(0, "Borella", "standstill"), *jam(2, "Wellawatte"), *jam(4, "Kandy", "moderate"))
        yield desk


def test_a_watch_is_made_in_every_way_and_filters_the_map_and_the_history(desk, page):
    with served(desk, region=colombo()) as site:
        page.goto(site.url)
        rows, editor = page.locator("#worst .row b"), page.locator("#watch-editor")
        expect(rows).to_have_count(3)
        borella = page.locator('.marker[aria-label^="Borella"]').bounding_box()
        button(page, "Everywhere").click()
        button(page, "New watch").click()
        button(editor, "Draw an area").click()
        for east, south in (-20, -20), (50, -20), (15, 60):
            page.mouse.click(borella["x"] + east, borella["y"] + south)
        button(editor, "Finish").click()
        file = editor.locator("[type=file]")
        file.set_input_files({"name": "x.gpx", "mimeType": "", "buffer": b"<kml/>"})
        expect(editor.get_by_role("alert")).to_contain_text("not GPX")
        file.set_input_files({"name": "To work.gpx", "mimeType": "", "buffer": GPX % (b" " * 2_000_000)})
        editor.get_by_label("Add a road or a place").fill("Kandy Road")
        page.keyboard.press("Enter")
        expect(editor.locator(".chip")).to_have_text(["Kandy Road", "1 route", "1 area"])
        button(editor, "Kandy Road").click()
        button(editor, "Mon").click()
        button(editor, "Add hours").click()
        editor.get_by_label("From").fill("06:32")
        button(editor, "Save").click()

        expect(rows).to_have_text(["Borella", "Wellawatte"])
        expect(page.locator(".marker")).to_have_count(2)
        expect(page.locator("path.watched")).to_have_count(2)
        tell(desk, *(said(9, "chamal", place=place, incident="hazard") for place in ("Dehiwala", "Bambalapitiya")))
        expect(rows).to_have_text(["Borella", "Wellawatte", "Bambalapitiya"])
        expect(page.locator("#alerts .alert")).to_have_count(3)
        page.get_by_role("link", name="History").click()
        expect(page.locator("#history h2")).to_have_text("3 reports")  # Borella's came before its hours.
        page.locator("#history").get_by_label("Watch").select_option("Everywhere")
        expect(page.locator("#history h2")).to_have_text("8 reports")

        page.goto(f"{site.url}#watch=to-work")
        button(page, "To work").click()
        link = page.get_by_role("link", name="Is To work clear?").get_attribute("href")
        button(page, "Change To work").click()
        button(editor, "Delete").click()
        expect(rows).to_have_count(5)
        button(page.locator("#toast"), "Undo").click()
        button(page, "Everywhere").click()
        expect(page.locator("#watches")).to_contain_text("1 route, 1 area · Mon, 06:32–09:30")
        expect(page.get_by_role("link", name="Is To work clear?")).to_have_attribute("href", link)


def test_a_wide_jam_that_was_never_reported_on_the_way_is_not_on_its_map(tmp_path, page):
    with open_desk(tmp_path) as desk, served(desk, region=colombo()) as site:
        spots = [Spot(f"Stop {step}", 6.87, 79.9 + step / 100, 100, "heavy", "A Road") for step in range(3)]
        tell(desk, *(said(step, f"user{step}", "heavy", spot) for step, spot in enumerate(spots)), *jam(5, "Borella"))
        assert site.http.get("/api/incidents?road=A Road").json()["incidents"][0]["precision_m"] > 1000
        shapes = [{"type": "Point", "coordinates": [79.905, 6.875]}]
        site.http.post("/api/watches", json=HOME | {"shapes": shapes})
        page.goto(f"{site.url}#watch=home")
        expect(page.locator("#worst .row b")).to_have_text(["Borella"])


def test_a_visitor_has_only_the_watch_whose_link_they_followed(desk, page):
    with served(desk, region=colombo(), token="secret", web={"public": True}) as site:
        site.http.headers["Authorization"] = "Bearer secret"
        key = site.http.post("/api/watches", json=HOME).json()["key"]
        site.http.post("/api/watches", json={"name": "Other", "places": ["Kandy"]})
        page.goto(f"{site.url}/#watch=home")
        expect(page.locator("#toast")).to_contain_text("There is no watch")
        expect(button(page, "Everywhere")).to_be_hidden()
        page.goto(f"{site.url}/way?watch={key}")
        expect(page.locator("#verdict")).to_contain_text("Not clear")
        page.get_by_role("link", name="Map").click()
        expect(page.locator("#worst .row b")).to_have_text(["Borella"])
        button(page, "Home").click()
        expect(page.locator("#watches b")).to_have_text(["Everywhere", "Home"])
        button(page.locator(".bar"), "Sign in").click()
        page.get_by_label("The token").fill("secret")
        page.keyboard.press("Enter")
        page.wait_for_url("**#watch=home")
        expect(page.locator("#watches b")).to_have_text(["Everywhere", "Home", "Other"])


def test_a_watchs_link_asks_for_the_token_and_never_leaves_an_old_answer_up(desk, browser):
    with new_page(browser, viewport={"width": 360, "height": 700}, has_touch=True) as page:
        page.clock.install()
        verdict = page.locator("#verdict")
        with served(desk, region=colombo(), token="secret") as site:
            site.http.post("/api/watches", json=HOME, headers={"Authorization": "Bearer secret"})
            page.goto(str(site.http.base_url.join("way?watch=home")))
            page.get_by_label("The token").fill("secret")
            expect(page.locator("main")).to_have_text("")
            button(page, "Sign in").tap()
            expect(verdict).to_contain_text("Not clearStandstill: Borella.")
            tell(desk, said(20, "amal", "clear", "Borella"))
            page.clock.fast_forward(15_000)
            expect(verdict).to_contain_text("Looks clear")
            expect(page.locator("#lists")).to_have_text("Just clearedBorellaStandstill · cleared at 06:50")
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.clock.fast_forward(15_000)
        expect(verdict).to_have_text("Not knownThe server cannot be reached.")


def test_the_way_is_told_in_the_desks_language(tmp_path, page):
    with open_desk(tmp_path, language="es") as desk, served(desk, region=colombo()) as site:
        tell(desk, *jam(0, "Galle Road at Wellawatte", direction="inbound"), *jam(2, "Dehiwala", "moderate"))
        site.http.post("/api/watches", json={"name": "Costa", "roads": ["Galle Road"], "days": ["mon", "tue", "wed"]})
        page.goto(f"{site.url}/way")
        expect(page.locator("h1")).to_have_text("¿Está despejado mi camino?")
        page.get_by_role("link", name="Costa Galle Road · lun–mié").click()
        expect(page.locator("#verdict")).to_contain_text("Galle Road a la altura de Wellawatte, y 1 más.")
        expect(page.locator("li span.muted").first).to_contain_text("hacia el centro · desde las 06:30 · 2 personas")
        expect(page).to_have_title("Costa: No está despejado")


def test_the_bulletin_is_a_button_for_the_city_or_a_watch(desk, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with served(desk, region=colombo()) as site:
        site.http.post("/api/watches", json=HOME | {"name": "<b>Home</b>"})
        page.goto(site.url)
        button(page, "Bulletin").click()
        lines = page.locator("#bulletin .script p")
        expect(lines).to_contain_text(["in Colombo at 06:35", "standstill at Borella", "Wellawatte", "Kandy"])
        button(page, "Copy").click()
        expect(button(page, "Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == site.http.get("/api/bulletin").json()["text"]
        page.keyboard.press("Escape")
        button(page, "Everywhere").click()
        page.locator("#watches .choice").last.click()
        page.keyboard.press("b")
        expect(lines).to_have_text(["<b>Home</b>: traffic at 06:35.", "New: a standstill at Borella."])
