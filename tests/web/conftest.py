import pytest

from tests.browser import chromium, new_page


@pytest.fixture(scope="module")
def browser():
    # Not for the whole session, since Playwright keeps an event loop running that other tests would trip on.
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with new_page(browser, timezone_id="America/Chicago") as page:
        yield page
