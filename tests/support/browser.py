"""Real Chromium, for reports. A module gets these by `pytest_plugins = ["support.browser"]`."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 20_000


@pytest.fixture(scope="module")
def browser():
    """Of a module and no longer, as Playwright holds this thread's event loop meanwhile."""
    # Playwright's own build can't play H.264.
    program = shutil.which("google-chrome") or shutil.which("chromium")
    assert program, "these tests need google-chrome or chromium on PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program)
        yield launched
        launched.close()


@pytest.fixture
def open_report(browser):
    """open_report(folder or URL, "#/LANE/CELL", **context options) gives Playwright's page.

    The test fails if the page throws, or asks for anything that is not where the report is.
    `page.requested` lists what it asked for.
    """
    contexts, faults = [], []

    def open_(place, fragment="", **options):
        start = f"{place if isinstance(place, str) else place.as_uri()}/"
        contexts.append(browser.new_context(offline=start.startswith("file:"), **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.requested = []

        def note(request):
            # The video's own controls draw their icons from data: URLs.
            if urlsplit(request.url).scheme != "data":
                page.requested.append(request.url)
                if not request.url.startswith(start):
                    faults.append(f"it asked for {request.url}")

        page.on("request", note)
        page.on("pageerror", lambda error: faults.append(f"it threw {error.stack}"))
        page.goto(f"{start}report.html{fragment}")
        page.locator("main h1").wait_for()
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults
