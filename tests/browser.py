"""Real Chromium for tests. A page may reach loopback and nothing else."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.programs import require

PATIENCE = 30_000  # It only keeps a broken test from hanging.
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@contextmanager
def chromium():
    others = (name for name in ("chromium-browser", "google-chrome") if shutil.which(name))
    program = require("chromium" if shutil.which("chromium") else next(others, "chromium"), "apt install chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[_LOOPBACK_ONLY, "--no-proxy-server"])
        yield browser
        browser.close()


@contextmanager
def new_page(browser, **options):
    """The block fails if a script throws, or if the page does anything that its security policy forbids."""
    faults = []
    context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce", **options})
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    try:
        yield page
    finally:
        context.close()
    assert not faults
