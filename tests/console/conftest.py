import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.steps import KEYS
from tests.datasets import missing
from tests.servers import Server

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    "--disable-gpu",
]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, other tests could not start an event loop."""
    with sync_playwright() as playwright:
        if firefox := os.environ.get("BAYESKEEP_TEST_FIREFOX"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            # The headless shell is the same browser without its windows, and takes much less time.
            chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
            chromium = chromium or missing("Chromium is not installed")
            yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with watched(browser) as opened:
        yield opened


@pytest.fixture
def other(browser):
    """A second person's browser, which shares nothing with the first."""
    with watched(browser) as opened:
        yield opened


@pytest.fixture(scope="package")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), **KEYS) as running:
        yield running


@contextmanager
def watched(browser):
    """A page that fails its test on an error in the browser's console, or a request to another host.

    A test that expects the server to refuse something adds the status to `page.refusals`.
    """
    faults = []

    def logged(message):
        expected = any(
            f"status of {status}" in message.text or f"net::{status}" in message.text
            for status in page.refusals
        )
        if message.type == "error" and not expected:
            faults.append(message.text)

    def requested(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            faults.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.refusals = []
        page.on("console", logged)
        page.on("request", requested)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []
