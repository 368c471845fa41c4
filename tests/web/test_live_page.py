"""The map and its lists, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from roadpulse.pipeline.annotations import Congestion, Incident, Location, Place
from roadpulse.transport.health import Health
from tests.browser import new_page
from tests.events import said, silence
from tests.programs import Running, eventually, free_port
from tests.web.sites import colombo, jam, open_desk, served, tell


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def site(desk, page):
    with served(desk, region=colombo()) as site:
        page.goto(site.url)
        expect(page.locator("#status-button")).to_have_text("Replay")
        yield site


def marker(page, place):
    return page.locator(f'.marker[aria-label^="{place}:"]')


def test_the_demo_brings_a_marker_and_an_alert_over_the_websocket(tmp_path, page):
    (tmp_path / "roadpulse.toml").write_text('[web]\ntiles = ""')
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(json.loads(frame))))
    with Running(tmp_path, "demo", "--port", 0, "--speed", 1) as demo:
        page.goto(demo.url)
        expect(page.locator("#status-button")).to_have_text("Replay")
        page.get_by_label("Speed").select_option("max")
        expect(page.locator("#status-button")).to_have_text("Replay ended")
        demo.says("The replay is over")
        number = page.request.get(f"{demo.url}/api/status").json()["number"]
        eventually(lambda: page.wait_for_timeout(20) or frames[-1]["number"] >= number)

        snapshot, *news = frames
        assert (snapshot["type"], {frame["type"] for frame in news}) == ("snapshot", {"changes"})
        alerts = [alert["message"] for frame in news for alert in frame["alerts"]]
        places = [condition["place"] for frame in news for condition in frame["conditions"]]
        expect(page.locator("#alerts .message").first).to_have_text(alerts[-1])
        expect(marker(page, places[-1])).to_be_attached()
        expect(page.locator("#invented")).to_be_visible()
        expect(page.locator("#feed .post").first).to_contain_text("Invented")


def test_a_jam_appears_with_the_words_behind_it_and_then_clears(desk, site, page):
    expect(page.locator("#feed")).to_contain_text("No posts yet")
    tell(desk, *jam(0, "Borella", text="Not moving at Borella"), *jam(2, "Maradana", "standstill"))
    expect(marker(page, "Borella")).to_have_attribute("aria-label", "Borella: Heavy · 2 people")
    expect(page.locator("#worst .row b")).to_have_text(["Maradana", "Borella"])
    expect(page.locator("#clock b")).to_have_text("06:33")  # Colombo's time, in a browser in Chicago.
    alert = page.locator(".alert", has_text="Heavy traffic at Borella")
    alert.click()
    expect(alert.locator(".post").last).to_contain_text("Not moving at Borella")

    tell(desk, said(10, "amal", "clear", "Borella"))
    expect(marker(page, "Borella")).to_have_attribute("data-level", "clear")
    expect(page.locator("#worst .row b")).to_have_text(["Maradana"])


def test_a_condition_fades_with_the_desks_clock(desk, site, page):
    tell(desk, said(0, "amal", "heavy", "Borella"))
    badge = marker(page, "Borella").locator(".badge")
    expect(badge).to_have_css("opacity", "1")
    tell(desk, silence(85))
    expect(badge).to_have_css("opacity", re.compile(r"^0\.[45]"))
    expect(page.locator("#worst time")).to_have_text("for 1 h")
    tell(desk, silence(91))
    expect(page.locator(".marker")).to_have_count(0)


def test_levels_differ_in_shape_a_stretch_is_a_line_and_a_vague_place_looks_vague(desk, site, page):
    levels = {"Borella": "clear", "Maradana": "light", "Rajagiriya": "moderate", "Dehiwala": "heavy"}
    stretch = said(0, "amal", "standstill")
    stretch.add(Location(0, 1, "A to B", 6.9, 79.85, 2000, "standstill", "Road", ((79.85, 6.89), (79.85, 6.91))))
    vague = said(0, "amal", "heavy", "Kandy", precision_m=3000)
    tell(desk, stretch, vague, *(said(0, place, level, place) for place, level in levels.items()))
    assert len({marker(page, place).locator("svg").inner_html() for place in [*levels, "A to B"]}) == 5
    expect(page.locator("path.stretch")).to_have_attribute("data-level", "standstill")
    expect(page.locator(".marker.vague")).to_have_attribute("aria-label", re.compile(r"^Kandy.*vague$"))


def test_highlights_count_code_points(desk, site, page):
    text = "🚗🚗 crash at Borella 😡 jammed"
    post = said(0, "amal", "heavy", text=text)
    del post.annotations[1:]
    post.annotations += [Incident(3, 8, "accident"), Place(12, 19), Congestion(22, 28, "heavy")]
    tell(desk, post)
    expect(page.locator("#feed mark")).to_have_text(["crash", "Borella", "jammed"])
    expect(page.locator("#feed .text")).to_have_text(text)


def test_markup_in_a_post_a_name_or_a_place_stays_text(desk, site, page):
    markup = '"><img src=x onerror=alert(1)><b id=injected>'
    posts = [said(minute, f"{markup}{minute}", "heavy", text=markup) for minute in (0, 1)]
    for post in posts:
        post.add(Location(0, 1, markup, 6.9, 79.87, 100, "heavy"))
    tell(desk, *posts)
    page.locator(".alert").click()
    expect(page.locator(".alert .text")).to_have_text([markup, markup])
    page.locator(".marker").click()
    expect(page.locator("#incident h2")).to_have_text(markup)
    expect(page.locator("#incident .text")).to_have_count(2)
    page.get_by_role("link", name="About this place").click()
    expect(page.locator("#place h2")).to_have_text(markup)
    expect(page.locator("#place .text")).to_have_count(2)
    page.get_by_role("link", name="Search all of its history").click()
    expect(page.locator("#history .chip")).to_have_text(markup)
    expect(page.locator("#injected, img[onerror]")).to_have_count(0)


def test_a_planned_closure_is_listed_as_planned_and_is_not_on_the_map(desk, site, page):
    tell(
        desk, said(0, "amal", None, "Borella", incident="closure", status="planned"), said(1, "binu", "heavy", "Kandy")
    )
    page.get_by_role("button", name="Planned").click()
    expect(page.locator("#feed .post")).to_have_text([re.compile("amal.*Planned")])
    expect(page.locator(".marker")).to_have_attribute("aria-label", re.compile("^Kandy"))


def test_a_lost_connection_is_shown_and_mends_itself_with_nothing_missed(desk, page):
    web = {"port": free_port()}
    with served(desk, web=web) as site:
        page.goto(site.url)
        tell(desk, *jam(0, "Borella"))
        expect(marker(page, "Borella")).to_be_visible()
    expect(page.locator("#banner")).to_contain_text("connection is lost")
    tell(desk, *jam(100, "Maradana"))
    with served(desk, web=web):
        expect(page.locator("#banner")).to_be_hidden()
        expect(page.locator("#alerts .message")).to_contain_text(["Maradana", "Borella"])
        expect(page.locator(".marker")).to_have_attribute("aria-label", re.compile("^Maradana"))


def test_a_websocket_that_goes_silent_without_closing_is_replaced(desk, page):
    opened = []

    def first_one_goes_deaf(route):
        opened.append(server := route.connect_to_server())
        if len(opened) == 1:
            server.on_message(lambda frame: '"snapshot"' in frame and route.send(frame))

    page.route_web_socket("**/ws", first_one_goes_deaf)
    with served(desk) as site:
        page.goto(site.url)
        expect(page.locator("#status-button")).to_have_text("Replay")
        tell(desk, *jam(0, "Borella"))
        expect(marker(page, "Borella")).to_be_visible()
    assert len(opened) > 1


def test_the_status_view_shows_the_source_and_problems(tmp_path, page):
    with (
        open_desk(tmp_path, live=True) as desk,
        served(desk, source="Bluesky", health=lambda: Health("The broker is away.")) as site,
    ):
        page.goto(site.url)
        expect(page.locator("#feed")).to_contain_text("roadpulse demo")
        expect(page.locator("#banner p")).to_have_text("The broker is away.")
        tell(desk, said(0, "amal"))
        page.get_by_role("button", name="Trouble").click()
        expect(page.locator("#status")).to_contain_text(re.compile("SourceBluesky.*Posts a minute.*Lag"))


def test_it_works_from_the_keyboard(desk, site, page):
    tell(desk, *jam(0, "Borella"), *jam(2, "Maradana", "standstill"))
    expect(page.locator("#worst .row")).to_have_count(2)
    for key in ("w", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#incident h2")).to_have_text("Borella")
    page.keyboard.press("Escape")
    expect(page.locator("#worst .row").last).to_be_focused()
    tell(desk, said(5, "chamari", "standstill", "Borella"))
    expect(page.locator("#worst .row b")).to_have_text(["Borella", "Maradana"])
    expect(page.locator("#worst .row").first).to_be_focused()
    marker(page, "Maradana").press("Enter")
    expect(page.locator("#incident h2")).to_have_text("Maradana")


def test_a_long_list_goes_on_as_it_is_scrolled(desk, site, page):
    tell(desk, *(said(minute, "amal", text=f"Post {minute}.") for minute in range(60)))
    expect(page.locator("#feed .post").first).to_contain_text("Post 59.")
    while "Post 0." not in (last := page.locator("#feed .post").last).text_content():
        last.scroll_into_view_if_needed()
    expect(page.locator("#feed .post")).to_have_count(60)


def test_on_a_phone_the_lists_take_turns_and_no_view_is_too_wide(desk, browser):
    tell(desk, *jam(0, "Borella", text="word" * 100))
    with (
        served(desk, region=colombo(), invented=True) as site,
        new_page(browser, viewport={"width": 360, "height": 740}, color_scheme="dark") as page,
    ):
        page.goto(site.url)
        expect(marker(page, "Borella")).to_be_in_viewport()
        expect(page.locator("#feed")).to_be_hidden()
        page.get_by_role("button", name="Posts").click()
        expect(page.locator("#feed .post").first).to_be_in_viewport()
        for view, sign in {"History": "#history .post", "Rules": ".editor li", "Map": "#feed .post"}.items():
            page.get_by_role("link", name=view, exact=True).click()
            expect(page.locator(sign).first).to_be_visible()
            wide = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth).map(node => node.className)"
            assert page.locator("html, .bar, .sheet, .scroll").evaluate_all(wide) == []


def test_the_page_asks_for_the_token_and_remembers_it(desk, page):
    tell(desk, *jam(0, "Borella"))
    with served(desk, token="sésame") as site:
        page.goto(site.url)
        for token in ("wrong", "sésame"):
            page.locator("input[name=token]").fill(token)
            page.locator("#sign-in").get_by_role("button", name="Sign in").click()
            expect(page.locator("#sign-in .error")).to_have_text("That is not the token." if token == "wrong" else "")
        expect(marker(page, "Borella")).to_be_visible()
        page.reload()
        expect(marker(page, "Borella")).to_be_visible()


def test_tiles_lie_over_the_regions_map_and_are_credited_only_once_they_load(desk, browser):
    web = {"tiles": "http://127.0.0.1:1/{z}/{x}/{y}.png", "attribution": "© Tiles"}
    tile = {"content_type": "image/svg+xml", "body": '<svg xmlns="http://www.w3.org/2000/svg"/>'}
    with served(desk, region=colombo(), web=web) as site, new_page(browser) as page:
        page.route("http://127.0.0.1:1/**", lambda route: route.abort())
        page.goto(site.url)
        expect(page.locator(".leaflet-base-pane canvas")).to_be_visible()
        expect(page.locator("#credit")).to_have_text(colombo().credit)
        page.route("http://127.0.0.1:1/**", lambda route: route.fulfill(**tile))
        page.reload()
        expect(page.locator("#credit")).to_contain_text("© Tiles")
