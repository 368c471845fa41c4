"""The page keeps what its user is doing, and leaves no dead end. In Chromium."""

import csv
import re

import pytest
from playwright.sync_api import expect

from roadpulse.model.times import to_ms
from roadpulse.transport.health import Health
from tests.browser import new_page
from tests.events import at, said, silence
from tests.programs import Running, roadpulse
from tests.web.sites import button, colombo, jam, open_desk, served, tell

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def site(desk):
    with served(desk, region=colombo(), span=(at(0), at(600))) as site:
        yield site


def iso(minute):
    return f"{at(minute):%FT%TZ}"


def test_a_place_can_be_found_whether_or_not_it_has_reports(desk, site, page):
    tell(desk, *jam(0, "Borella"))
    page.goto(site.url)
    for typed, name, state in ("nugegod", "Nugegoda", "No current report"), ("borela", "Borella", "Heavy"):
        page.get_by_label("Find a place").press_sequentially(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#place > header")).to_contain_text(name + state)
        expect(page.locator(".marker.chosen")).to_be_in_viewport()
    page.get_by_label("Find a place").fill("qqqq")
    expect(page.locator("#finder")).to_contain_text("No known place")
    page.locator("#status-button").click()
    expect(page.get_by_role("link", name="API")).to_have_attribute("href", "api/docs")


def test_history_keeps_its_rows_and_its_place_and_downloads_them(desk, site, page):
    tell(desk, *(said(minute, f"a{minute}", "heavy", "Borella", text=f"Post {minute}.") for minute in range(70)))
    page.goto(f"{site.url}/#view=history&kind=report&level=heavy")
    rows = page.locator("#history .post")
    button(page, "Show more").click()
    expect(rows).to_have_count(60)
    mine = rows.filter(has_text="Post 15.")
    mine.get_by_role("link", name="Borella").click()
    expect(page.locator("#place h2")).to_have_text("Borella")
    tell(desk, *(said(70 + minute, "late", "heavy", "Kandy") for minute in range(12)))
    page.go_back()
    expect(rows).to_have_count(72)
    expect(mine).to_be_in_viewport()

    button(mine, "Correct this").click()
    page.request.post(f"{site.url}/api/alerts/acknowledge", data={"id": desk.now().alerts[0].id})
    expect(page.locator(".alert[data-acknowledged]")).to_have_count(1)
    button(mine, "Dismiss").click()
    expect(page.locator("#history h2")).to_have_text("81 reports")
    expect(rows.filter(has_text="Post 14.")).to_be_in_viewport()

    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 81


def test_a_date_can_be_typed_and_the_only_result_can_be_brought_back(desk, site, page):
    tell(desk, said(0, "amal", "heavy", "Borella"))
    page.goto(f"{site.url}/#view=history&kind=report&until=2024-03-04")
    until = page.locator("#history").get_by_label("To", exact=True)
    until.press("0")
    page.wait_for_timeout(500)  # Longer than the form waits before it searches.
    page.keyboard.press("5")
    expect(until).to_have_value("2024-05-04")
    expect(page).to_have_url(re.compile("until=2024-05-04"))

    button(page.locator("#history"), "Correct this").click()
    button(page, "Dismiss").click()
    expect(page.locator("#history h2")).to_have_text("0 reports")
    button(page, "Undo").click()
    expect(page.locator("#history h2")).to_have_text("1 report")


def test_a_replay_that_is_started_again_goes_on_from_where_it_was(tmp_path, page):
    (tmp_path / "roadpulse.toml").write_text('[web]\ntiles = ""')
    lines = [f"{number},2024-03-04T0{number}:00Z,a{number},Jam at Borella\n" for number in range(4)]
    for name, count in ("part.csv", 3), ("whole.csv", 4):
        (tmp_path / name).write_text("id,created_at,author,text\n" + "".join(lines[:count]))
    roadpulse("replay", "part.csv", "--store", "kept.db", "--no-serve", cwd=tmp_path)
    with Running(tmp_path, "replay", "whole.csv", "--store", "kept.db", "--speed", 30, "--port", 0) as replay:
        page.goto(replay.url)
        expect(page.locator("#clock b")).to_have_text(re.compile("07:(3[1-9]|[45])"))  # Or it would take four minutes.


def test_an_old_alert_opens_its_own_time_and_a_roads_alert_shows_the_road(desk, site, page):
    tell(desk, *jam(0, "Kollupitiya"), *jam(2, "Bambalapitiya"), *jam(4, "Dehiwala"), silence(20), silence(300))
    page.goto(site.url)
    alert = page.locator(".alert", has=page.locator(".top b", has_text="road"))
    alert.click()
    alert.get_by_role("link", name="Show on the map").click()
    expect(page.locator("#past")).to_contain_text("As it was on Mon 4 Mar 2024, 06:")
    expect(page.locator("#place > header")).to_contain_text("Galle RoadReported at 3 places")
    for marker in page.locator(".marker").all():
        expect(marker).to_be_in_viewport()


def test_a_time_that_has_not_come_is_waited_for_and_survives_other_views(desk, site, page):
    tell(desk, *jam(0, "Borella"))
    page.goto(f"{site.url}/#at={iso(100)}")
    expect(page.locator("#past")).to_contain_text("Not yet at Mon 4 Mar 2024, 08:10")
    tell(desk, *jam(90, "Maradana"), *jam(300, "Kandy"))
    for view in ("History", "Map"):
        page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator("#past")).to_contain_text("As it was on Mon 4 Mar 2024, 08:10")
    expect(page.locator(".marker .name")).to_have_text([re.compile("Maradana")])
    expect(page.get_by_label("Time shown")).to_have_value(str(to_ms(at(100))))


def test_the_banner_is_plain_covers_nothing_and_can_be_closed_and_the_lag_is_the_worst(tmp_path, page):
    problems = ["Bluesky is disconnected (wss://b.example: [Errno 111] refused)."]
    parts = {"health": lambda: Health(*problems), "sources": lambda: {"bluesky": {"posts": 0, "lag_seconds": 974}}}
    with open_desk(tmp_path, live=True) as desk, served(desk, **parts) as site:
        page.goto(f"{site.url}/#view=rules")
        expect(page.locator("#banner p")).to_have_text("Bluesky is disconnected.")
        banner = page.locator("#banner").bounding_box()
        assert banner["y"] + banner["height"] <= button(page, "Apply").bounding_box()["y"]
        button(page, "Details").click()
        expect(page.locator("#status")).to_contain_text(re.compile("Errno 111.*Lag16 min.*Lag16 min"))
        page.keyboard.press("Escape")
        button(page, "Hide this").click()
        expect(page.locator("#banner")).to_be_hidden()
        problems.append("The store is full.")
        expect(page.locator("#banner p")).to_have_text("The store is full.")


def test_an_open_alert_stays_put_and_a_double_click_acknowledges_it_once(desk, site, page):
    tell(desk, *jam(0, "Borella"))
    page.goto(site.url)
    page.locator(".alert").click()
    expect(page.locator(".alert .post")).to_have_count(2)
    tell(desk, *(said(5, place, None, place, incident="accident") for place in ["Kandy", "Wellawatte", "Dehiwala"]))
    expect(button(page, "3 new alerts")).to_be_visible()
    expect(page.locator(".alert")).to_have_count(1)
    button(page, "Acknowledge").click()
    expect(button(page, "Reopen")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "3 new alerts").click()
    expect(page.locator(".alert")).to_have_count(4)
    assert [alert["acknowledged"] for alert in site.http.get("/api/alerts").json()["alerts"]] == [False] * 3 + [True]


def test_the_picker_forgets_a_choice_when_another_name_is_typed_and_enter_takes_the_first(desk, site, page):
    tell(desk, said(0, "amal", "heavy", "Borella"))
    page.goto(site.url)
    button(page, "Correct this").click()
    button(page, "Move").click()
    for name in ("Maharagama", "Nugegoda"):
        page.get_by_label("A known place").fill(name)
        expect(page.locator("#picker .primary")).to_be_hidden()
        page.keyboard.press("Enter")
        expect(button(page, f"Use {name}")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".marker .name")).to_have_text([re.compile("Nugegoda")])


def test_a_visitor_on_a_phone_can_sign_in_cancel_and_sign_out_and_other_tabs_follow(desk, browser):
    with served(desk, web={"public": True}, token="sesame") as site, new_page(browser, **PHONE) as page:
        page.goto(f"{site.url}/#view=rules")
        dialog, sign_in = page.locator("#sign-in"), page.locator("#sign-in-button")
        expect(page.locator(".editor li").first).to_be_visible()
        sign_in.tap()
        button(dialog, "Cancel").tap()
        sign_in.tap()
        dialog.locator("input").fill("sesame")
        button(dialog, "Sign in").tap()
        expect(sign_in).to_be_hidden()

        other = page.context.new_page()
        other.goto(site.url)
        expect(other.locator("#status-button")).to_have_text("Replay")
        page.locator("#status-button").tap()
        button(page, "Sign out").tap()
        for tab in (page, other):
            expect(tab.locator("#sign-in-button")).to_be_visible()


def test_on_a_phone_held_sideways_the_map_is_free_and_the_worst_place_is_named(desk, site, browser):
    tell(desk, *jam(0, "Borella", "standstill"), *jam(2, "Ward Place"), *jam(4, "Maradana"), *jam(6, "Rajagiriya"))
    with new_page(browser, **PHONE | {"viewport": {"width": 740, "height": 360}}) as page:
        page.goto(site.url)
        expect(page.locator(".marker .name", has_text="Borella")).to_be_in_viewport(ratio=1)
        boxes = [node.bounding_box() for node in page.locator("#stage > :visible").all()]
        stage = page.locator("#stage").bounding_box()
        assert sum(box["width"] * box["height"] for box in boxes) < stage["width"] * stage["height"] / 4
        assert stage["width"] * stage["height"] > 740 * 360 / 2


def test_a_post_links_to_its_original_and_the_map_to_its_licence(desk, page):
    named = {"url": "https://posts.example/1", "author_name": "ann.example"}
    tell(desk, said(0, "did:plc:ann", "heavy", "Borella", **named), said(1, "eve", url="javascript:alert(1)"))
    tile = {"content_type": "image/svg+xml", "body": '<svg xmlns="http://www.w3.org/2000/svg"/>'}
    page.route("http://127.0.0.1:1/**", lambda route: route.fulfill(**tile))
    with served(desk, web={"tiles": "http://127.0.0.1:1/{z}/{x}/{y}.png"}) as site:
        page.goto(site.url)
        expect(page.locator("#feed .author")).to_have_text(["@eve", "@ann.example"])
        expect(page.locator("#feed .original")).to_have_attribute("href", "https://posts.example/1")
        expect(page.locator("#credit a")).to_have_attribute("href", "https://www.openstreetmap.org/copyright")
