"""The API's page in Chromium, with no network and under the security policy."""

from playwright.sync_api import expect

from tests.web.sites import jam, open_desk, served, tell


def test_a_request_can_be_tried_once_signed_in(page, tmp_path):
    with open_desk(tmp_path) as desk, served(desk, token="a long secret") as site:
        tell(desk, *jam(0, "Borella"))
        page.goto(f"{site.url}/api/docs")
        expect(page.get_by_text("Sign in there")).to_be_visible()
        page.request.post(f"{site.url}/page/session", headers={"Authorization": "Bearer a long secret"})
        page.reload()
        page.locator("[data-path='/api/reports']").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"total": 2')
