"""What an operator does at the dashboard, in Chromium: looking back, searching and correcting."""

import re

import pytest
from playwright.sync_api import expect

from roadpulse.annotators.region import load_region
from roadpulse.model.annotated import Spot
from roadpulse.model.times import to_ms
from roadpulse.pipeline.annotations import Place, UnknownPlace
from roadpulse.reader.replay import Replay
from tests.events import at, said
from tests.web.sites import button, jam, open_desk, served, tell

DAY = 24 * 60


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def replay():
    return Replay(90)


@pytest.fixture
def site(desk, replay, tmp_path):
    aliases = tmp_path / "aliases.txt"
    region = load_region("colombo", aliases)
    with served(desk, region=region, replay=replay, span=(at(0), at(300))) as site:
        yield site


def markers(page):
    return page.locator(".marker .name")


def test_a_place_shows_its_reports_people_trend_and_how_the_hour_compares(desk, site, page):
    tell(desk, *jam(0, "Borella", "light"), *jam(DAY, "Borella", "moderate"), *jam(DAY + 20, "Borella", "standstill"))
    page.goto(site.url)
    page.locator(".marker").click()
    page.get_by_role("link", name="About this place").click()
    panel = page.locator("#place")
    expect(panel.locator(".figures dd")).to_have_text(["2", "Worse", "6"])
    expect(panel).to_contain_text("Worse than usual. Reports around 06:00 tend to say “light”.")
    expect(panel.get_by_role("img", name="06:00: 4 reports")).to_be_visible()
    tell(desk, said(DAY + 25, "chamari", "heavy", "Borella", text="Inching forward"))
    expect(panel.locator(".post").first).to_contain_text("Inching forward")
    page.go_back()
    expect(panel).to_be_hidden()


def test_a_places_trend_is_that_of_its_open_jam(desk, site, page):
    tell(desk, said(0, "dilan", "light", "Borella"), *jam(30, "Borella"))
    page.goto(f"{site.url}#place=Borella")
    expect(page.locator("#place .trend")).to_have_text("Steady")
    expect(page.locator("#place .figures dd")).to_have_text(["2", "Steady", "3"])


def test_a_replay_can_be_paused_sped_up_and_scrubbed_back(desk, site, replay, page):
    tell(desk, *jam(0, "Borella"), *jam(201, "Maradana"))
    page.goto(site.url)
    expect(page.get_by_label("Speed")).to_have_value("90")
    page.get_by_label("Speed").select_option("600")
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    assert (replay.paused, replay.speed) == (True, 600)
    expect(page.locator("#timeline i:not([data-empty])")).to_have_count(2)

    for key in ("Home", "ArrowRight"):
        page.get_by_label("Time shown").press(key)
    expect(page.locator("#past")).to_contain_text("06:35")
    page.reload()
    expect(markers(page)).to_have_text(["Borella"])
    expect(page.locator("#alerts .message")).to_have_text([re.compile("Borella")])
    page.locator("#worst .row").click()
    expect(page.locator("#incident")).to_contain_text("Heavy · ConfirmedSo far5 min")
    button(page, "Back to now").click()
    expect(markers(page)).to_have_text(["Maradana"])


def test_the_timeline_of_a_long_recording_zooms_to_a_day_that_moves_on_at_its_edge(desk, page):
    tell(desk, *jam(0, "Kandy"), *jam(29 * DAY - 10, "Borella"), said(30 * DAY, "amal", "heavy", "Maradana"))
    with served(desk, span=(at(0), at(30 * DAY))) as site:
        page.goto(site.url)
        slider = page.get_by_label("Time shown")
        page.get_by_label("Span of the timeline").select_option("Day")
        expect(slider).to_have_attribute("min", str(to_ms(at(29 * DAY + 5))))
        slider.press("Home")
        expect(markers(page)).to_have_text(["Borella"])
        expect(slider).to_have_attribute("min", str(to_ms(at(28.5 * DAY + 5))))


def test_a_place_lists_the_posts_that_gave_it_another_name(desk, site, page):
    first = said(0, "amal", "heavy", "Wellawatte", text="First")
    tell(desk, first, said(1, "binu", "heavy", "Galle Road at Wellawatte", text="Second"))
    page.goto(site.url)
    page.locator("#worst .row").click()
    page.get_by_role("link", name="About this place").click()
    expect(page.locator("#place .post")).to_contain_text(["Second", "First"])
    page.goto(f"{site.url}/#place=Galle Road at Wellawatte")
    expect(page.locator("#place > header")).to_contain_text("Galle Road at WellawatteHeavy")


def test_a_place_shows_a_jam_that_has_grown_to_it_and_counts_all_its_names(desk, site, page):
    near = Spot("Pamankada", 6.8800, 79.8600, 300, "heavy", "Galle Road")
    tell(desk, said(0, "amal", "clear", "Wellawatte"), said(1, "binu", "heavy", near))
    tell(desk, said(2, "chamal", "standstill", "Galle Road at Wellawatte"))
    page.goto(f"{site.url}/#place=Wellawatte")
    expect(page.locator("#place > header")).to_contain_text("WellawatteStandstill")
    expect(page.locator("#place .figures")).to_contain_text("TrendWorseAll reports2")


def test_the_numbers_are_whole_when_there_is_more_than_the_page_holds(desk, site, page):
    crashes = [
        said(200 * n, "amal", place="Borella", incident="accident", text=f"Smash at Nowhere{n:03}") for n in range(120)
    ]
    for cas in crashes:
        cas.add(UnknownPlace(9, 19))
    tell(desk, *crashes)
    page.goto(f"{site.url}/#view=unknown")
    expect(page.locator("[data-count=alerts]").first).to_have_text("120")
    expect(page.locator("#unknown")).to_contain_text("These are the 100 commonest.")
    button(page, "Show more").click()
    expect(page.locator("#unknown .scroll > .rows > li")).to_have_count(120)
    page.goto(f"{site.url}/#view=history&q=crash&weekday=2")
    expect(page.locator(".heat + p")).to_contain_text("The busiest hour is Wednesday")


def test_a_search_narrows_by_words_facets_and_the_heat_map_and_lives_in_the_url(desk, site, page):
    tell(desk, *(said(minute, "amal", "heavy", "Borella", text=f"Lorry stuck {minute}") for minute in range(35)))
    tell(desk, said(DAY, "binu", "clear", "Kandy", text="Lorry gone"), said(DAY, "binu", "light", "Kandy"))
    page.goto(site.url)
    expect(page.locator("#status-button")).to_have_text("Replay")
    page.keyboard.press("/")
    total = page.locator("#history h2")
    expect(total).to_have_text("37 reports")
    expect(page.locator(".heat + p")).to_contain_text("is 06:00: 32 reports. Of the week, Monday 06:00: 30 reports.")
    page.keyboard.type("lorry")
    expect(total).to_have_text("36 reports")
    button(page, "Show more").click()
    expect(page.locator("#history .post")).to_have_count(36)
    page.get_by_role("group", name="Level").get_by_role("link", name="Heavy 35").click()
    page.get_by_role("link", name="Monday 07:00: 5 reports").click()
    expect(total).to_have_text("5 reports")
    page.reload()
    expect(page.locator(".chip")).to_have_text(["Heavy", "Monday", "07:00"])
    expect(page.get_by_label("Words")).to_have_value("lorry")
    page.get_by_label("Words").fill('NEAR("lorry* OR')
    expect(page.locator("#history .empty")).to_contain_text("Nothing matches")


def unplaced(minute, name):
    post = said(minute, f"driver{minute}", "heavy", text=f"{name} is jammed")
    post.annotations += [Place(0, len(name)), UnknownPlace(0, len(name))]
    return post


def test_an_unknown_place_becomes_an_alias_by_a_known_name_or_by_a_click(desk, site, page, tmp_path):
    tell(desk, unplaced(0, "Zigzag Bend"), unplaced(1, "Qux Corner"), unplaced(2, "Qux Corner"))
    page.goto(f"{site.url}/#view=unknown")
    names = page.locator("#unknown .row b")
    expect(names).to_have_text(["Qux Corner", "Zigzag Bend"])
    names.first.click()
    page.get_by_label("A known place").press_sequentially("Nugegod")
    page.locator("#picker li button", has_text=re.compile("^Nugegoda(town|suburb)")).click()
    page.keyboard.press("Enter")
    expect(names).to_have_text(["Zigzag Bend"])
    names.first.click()
    page.mouse.click(720, 520)
    button(page, "Use this point").click()
    expect(names).to_have_count(0)
    lines = (tmp_path / "aliases.txt").read_text()
    assert re.fullmatch(r"Qux Corner = Nugegoda\nZigzag Bend = 6\.\d+, 79\.\d+\n", lines)


def correct(page, words, action):
    post = page.locator("#feed .post", has_text=words)
    button(post, "Correct this").click()
    button(post, action).click()


def test_a_report_can_be_dismissed_restored_and_moved(desk, site, page):
    tell(desk, said(0, "amal", "heavy", "Borella", text="A jam"))
    page.goto(site.url)
    correct(page, "A jam", "Dismiss")
    expect(markers(page)).to_have_count(0)
    expect(page.locator("#feed .post")).to_contain_text("Dismissed")
    button(page, "Undo").click()
    expect(markers(page)).to_have_text(["Borella"])
    correct(page, "A jam", "Move")
    page.get_by_label("A known place").fill("Nugegoda")
    page.locator("#picker li button").first.click()
    button(page, "Use Nugegoda").click()
    expect(markers(page)).to_have_text(["Nugegoda"])


def test_an_alert_can_be_acknowledged_and_an_author_muted_and_unmuted(desk, site, page):
    tell(desk, *jam(0, "Borella"), said(2, "prankster", "standstill", "Maradana"))
    page.goto(site.url)
    page.locator(".alert").click()
    button(page, "Acknowledge").click()
    expect(button(page, "Reopen")).to_be_focused()
    expect(page.locator("#alerts h2")).to_have_text("Alerts")
    correct(page, "prankster", "Mute author")
    expect(markers(page)).to_have_text(["Borella"])
    page.get_by_role("link", name="History").click()
    page.locator("#history select[name=kind]").select_option("Dismissed")
    expect(page.locator("#history .post")).to_have_text([re.compile("pranksterMuted")])
    page.get_by_role("link", name="Rules").click()
    button(page, "Unmute prankster").click()
    expect(markers(page)).to_have_count(2)
