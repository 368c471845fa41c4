"""Incidents on the page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.events import said, silence
from tests.web.sites import button, colombo, jam, open_desk, served, tell


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def site(desk):
    with served(desk, region=colombo()) as site:
        yield site


def test_each_incident_is_one_entry_and_its_story_runs_to_its_end_and_into_history(desk, site, page):
    tell(desk, said(0, "chamari", None, "Kollupitiya", incident="accident"))
    tell(desk, said(5, "amal", "heavy", "Kollupitiya", direction="northbound", text="First word"))
    tell(desk, said(25, "binu", "standstill", "Kollupitiya", direction="northbound"))
    page.goto(site.url)
    rows, story = page.locator("#worst .row"), page.locator("#incident")
    expect(rows).to_contain_text(["for 20 minStandstill · northbound · 2 peopleWorse", "Crash · 1 personUnconfirmed"])
    one, other = (marker.bounding_box() for marker in page.locator(".marker").all())
    assert abs(one["x"] - other["x"]) >= one["width"]  # They are at one point, and neither hides the other.

    page.locator('.marker[aria-label^="Kollupitiya: Standstill"]').click()
    expect(story).to_contain_text("Likely cause: crash at Kollupitiya")
    tell(desk, said(40, "amal", "clear", "Kollupitiya", direction="northbound", text="Last word"))
    expect(story.locator(".figures dd")).to_have_text(["35 min", "2"])
    expect(story.locator(".story li")).to_contain_text(
        ["First word", "reported by 2 people", "Last word", "It cleared"]
    )

    tell(desk, *jam(300, "Kandy"), silence(600))
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Incidents").click()
    expect(page.locator("#history h2")).to_have_text("3 incidents")
    page.get_by_role("group", name="Type").get_by_role("link", name="Jam").click()
    expect(page.locator("#history .row .tag")).to_have_text(["Reported for 1 min", "Cleared after 35 min"])
    page.locator("#history .row").last.click()
    story.get_by_role("link", name="The map then").click()
    expect(page.locator(".marker.chosen")).to_have_attribute("aria-label", re.compile("^Kollupitiya: Standstill"))


def test_an_operator_confirms_notes_merges_splits_and_closes_and_can_undo(desk, site, page):
    tell(desk, *jam(0, "Kandy"), said(2, "chamari", "heavy", "Borella", text="A stray"))
    page.goto(site.url)
    rows, story = page.locator("#worst .row b"), page.locator("#incident")
    rows.filter(has_text="Borella").click()
    story.get_by_label("Add a note").fill("<b>Police told</b>")
    button(story, "Confirm").click()
    expect(story.locator("> header")).to_contain_text("Confirmed")
    button(story, "Add").click()
    expect(story.locator(".story")).to_contain_text("<b>Police told</b>")

    button(story, "Merge").click()
    story.get_by_role("button", name="Kandy").click()
    expect(rows).to_have_count(1)
    expect(story.locator(".post")).to_have_count(3)
    button(story, "Split").click()
    story.locator("li", has_text="A stray").get_by_role("checkbox").check()
    button(story, "Split them off").click()
    expect(story.locator("h2")).to_have_text("Borella")
    expect(rows).to_have_count(2)

    button(story, "Close it").dblclick()
    expect(rows).to_have_text(["Kandy"])
    expect(button(story, "Reopen")).to_be_visible()
    button(page.locator("#toast"), "Undo").click()
    expect(rows).to_have_count(2)


def test_an_incident_is_entered_by_hand_and_taking_it_back_withdraws_its_alert(desk, site, page):
    tell(desk, silence(0))
    page.goto(site.url)
    button(page, "Enter an incident").click()
    page.get_by_label("A known place").fill("Nugegoda")
    page.keyboard.press("Enter")
    button(page, "Use Nugegoda").click()
    page.locator("select[name=what]").select_option("Flooding")
    button(page, "Enter it").click()
    expect(page.locator("#incident > header")).to_contain_text("Flooding · Confirmed")
    expect(page.locator("#alerts h2")).to_have_text("Alerts 1")
    page.locator(".alert").click()
    button(page.locator("#incident .story"), "Undo").click()
    expect(page.locator(".alert[open] .message")).to_contain_text("Withdrawn")
    expect(page.locator("#alerts h2")).to_have_text("Alerts")
    expect(page.locator("#worst .row")).to_have_count(0)
