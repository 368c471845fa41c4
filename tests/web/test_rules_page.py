"""Changing the rules, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from roadpulse.desk.rules import DEFAULT_RULES
from tests.events import said
from tests.web.sites import button, colombo, jam, open_desk, served, tell

DAY = 24 * 60
EVERY_REPORT = """define stream Report (post_id string, place string);
from Report[not (place is null)] select place, str:concat('Seen at ', place) as message insert into SeenAlert;"""
THREE, FOUR = "@app:defaults(jam_people = 3)\n", "@app:defaults(jam_people = 4)\n"


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def text(desk, page):
    """The editor, once it shows the default rules."""
    with served(desk, region=colombo()) as site:
        page.goto(f"{site.url}/#view=rules")
        expect(editor := page.get_by_label("The rules, in SiddhiQL")).to_have_value(DEFAULT_RULES)
        yield editor


def apply(page):
    button(page, "Apply").click()
    expect(page.locator(".verdict")).to_contain_text("These rules are running")


def test_rules_show_their_errors_in_place_and_then_go_live(desk, page, text):
    text.fill(EVERY_REPORT.replace("select place", "select plaice"))
    expect(page.locator(".editor .faulty u")).to_have_text("plaice")
    expect(button(page, "Line 2")).to_be_visible()
    expect(button(page, "Apply")).to_be_disabled()
    text.fill(EVERY_REPORT)
    apply(page)
    tell(desk, said(5, "amal", "light", "Kandy"))
    page.get_by_role("link", name="Map", exact=True).click()
    expect(page.locator("#alerts .message").first).to_have_text("Seen at Kandy")


def test_earlier_rules_can_be_read_and_restored_after_a_reload(desk, page, text):
    desk.apply_rules(THREE)
    desk.apply_rules(FOUR)
    page.reload()
    button(page, "Versions").click()
    expect(page.locator(".versions summary b")).to_have_text(["Version 3", "Version 2", "Version 1"])
    page.locator(".versions").get_by_text("Version 2").click()
    expect(page.locator(".difference ins")).to_contain_text("people >= 3")
    button(page, "Restore").click()
    expect(text).to_have_value(THREE)
    assert desk.running_rules() == (THREE, 4, "applied")
    button(page, "Undo").click()
    expect(text).to_have_value(FOUR)


def test_an_apply_does_not_replace_another_operators_unless_that_is_chosen(desk, page, text):
    text.fill(FOUR)
    desk.apply_rules(THREE)
    expect(page.locator(".conflict")).to_contain_text("changed since you began this draft")
    button(page, "Apply").click()
    expect(page.locator("#toast")).to_contain_text("Your rules were not applied")
    assert (desk.rules.text, text.input_value()) == (THREE, FOUR)
    button(page, "See the change").click()
    expect(page.locator(".difference ins")).to_contain_text("people >= 3")
    button(page, "Replace it").click()
    expect(page.locator(".verdict")).to_contain_text("These rules are running")
    expect(page.locator(".conflict")).to_be_hidden()
    assert desk.rules.text == FOUR


def test_defaults_and_revert_lose_no_draft(page, text):
    for draft, name in (THREE, "Defaults"), (FOUR, "Revert"):
        text.fill(draft)
        button(page, name).click()
        expect(text).to_have_value(DEFAULT_RULES)
    page.reload()
    for draft in FOUR, THREE, FOUR:
        button(page, "Back to my draft").click()
        expect(text).to_have_value(draft)


def test_what_is_typed_during_an_apply_stays_and_can_be_applied_next(desk, page, text):
    def type_meanwhile(route):
        if route.request.method == "PUT":
            text.fill(FOUR)
        route.continue_()

    page.route("**/api/rules", type_meanwhile)
    text.fill(THREE)
    button(page, "Apply").click()
    expect(page.locator("#toast")).to_contain_text("The new rules are running")
    assert (desk.rules.text, text.input_value()) == (THREE, FOUR)
    apply(page)
    assert desk.rules.text == FOUR


def test_a_threshold_is_changed_and_a_rule_added_with_no_copy_of_the_defaults(desk, page, text):
    page.get_by_label("People to announce a jam").fill("3")
    expect(text).to_have_value(THREE)
    button(page, "Add a rule").click()
    apply(page)
    assert desk.rules.text.startswith(THREE) and "JamAlert" not in desk.rules.text
    tell(desk, *jam(0, "Borella"), said(2, "chatu", "standstill", "Borella"))
    expect(page.locator("#alerts .message")).to_have_text(["A standstill at Borella.", re.compile("by 3 people")])


def test_a_lone_rule_says_what_it_would_end_and_it_or_a_copy_can_be_put_beside_the_defaults(page, text):
    text.fill(EVERY_REPORT)
    expect(page.locator(".verdict")).to_contain_text("no more of: JamAlert, IncidentAlert")
    button(page, "Keep as changes to the defaults").click()
    expect(text).to_have_value(f"@app:defaults\n\n{EVERY_REPORT}\n")
    text.fill(DEFAULT_RULES.replace("people >= 2", "people >= 3") + EVERY_REPORT)
    expect(page.locator(".verdict")).to_contain_text("No errors")
    button(page, "Keep as changes to the defaults").click()
    expect(text).to_have_value(f"{THREE}\n{EVERY_REPORT}\n")


def test_likely_slips_are_marked_and_do_not_stop_an_apply(page, text):
    text.fill("""@app:defaults
        from Report[incident == 'flod']
        select 'Water' as message insert into Floodalert;
        from Report select str:concat('At ', place) as message insert into SeenAlert;""")
    expect(page.locator(".editor .doubtful u")).to_have_text(["'flod'", "Floodalert", "place"])
    expect(page.locator(".verdict .caution")).to_contain_text(["mean 'flood'", "mean 'FloodAlert'", "no place"])
    apply(page)
    expect(button(page, "Line 3")).to_be_visible()


def test_a_trial_lists_the_alerts_gained_and_lost_by_rule_on_the_chosen_dates(desk, page, text):
    tell(desk, *jam(0, "Borella"), *jam(DAY, "Kandy"), *jam(2 * DAY, "Borella"))
    text.fill(THREE + EVERY_REPORT)
    for name in "From", "To":
        page.locator(".trial").get_by_label(name).fill("2024-03-05")
    button(page, "Try on the history").click()
    expect(page.locator(".trial h2")).to_have_text("They would have raised 2 alerts")
    expect(page.locator(".trial td")).to_have_text(["jam", "1", "0", "–", "−1", "–", "seen", "0", "2", "+2", "–", "–"])
    for name in "seen: 2 gained", "jam: 1 lost":
        page.get_by_text(name).click()
    expect(page.locator(".trial .message")).to_have_text(["Seen at Kandy"] * 2 + [re.compile("traffic at Kandy")])
    expect(page.locator("#alerts .message")).to_have_count(3)
