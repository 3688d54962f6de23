"""A real browser. `visit(url, email, password)` gives a signed-in page that is watched for faults."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


# Playwright keeps an event loop running, under which Django refuses queries: it must end with the module.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, PROGRAMS)), playwright.chromium.executable_path)
        if not Path(program).exists():
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("No Chromium or Chrome is on PATH. Install one, or run `playwright install chromium`.")
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Each call is another person's browser. A console error or a request to another host fails the test."""
    contexts, faults = [], []

    def open_page(url, email=None, password=None, **options):
        context = browser.new_context(base_url=url, **{"viewport": {"width": 1360, "height": 860}, **options})
        contexts.append(context)

        def refuse(route):
            faults.append(f"request to {route.request.url}")
            route.abort()

        context.route(lambda address: urlsplit(address).netloc != urlsplit(url).netloc, refuse)
        context.on("console", lambda line: line.type == "error" and faults.append(f"{line.text} {line.location}"))
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        page = context.new_page()
        page.goto("/")
        if email:
            page.fill("[name=login]", email)
            page.fill("[name=password]", password)
            page.press("[name=password]", "Enter")
            page.wait_for_selector(".shell")
        return page

    yield open_page
    for context in contexts:
        context.close()
    # A browser fetches the icon when it likes, which may be after the test's server has stopped.
    assert not [fault for fault in faults if not ("CONNECTION_REFUSED" in fault and "logo.svg" in fault)]
