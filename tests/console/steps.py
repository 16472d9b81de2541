"""What the console's tests do again and again."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor

from axe_playwright_python.sync_playwright import Axe
from click.testing import CliRunner
from playwright.sync_api import expect

from bayeskeep.cli import main
from tests.servers import environment

FLAG_OR_ROUTE = re.compile(r"--[a-z]|`bayeskeep |\b(GET|POST|PUT|PATCH|DELETE) /| /(similar|relabel)")

KEYS = {"read_key": "r" * 24, "teach_key": "t" * 24, "admin_key": "a" * 24}

# Model-written and model-labelled.
TICKETS = [
    (f"{text} {number}", label)
    for number in range(15)
    for text, label in (("please refund my invoice", "billing"), ("the app crashes at login", "bug"))
]


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)


def sign_in(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Continue")


def tab(page, name):
    follow(page.get_by_role("navigation", name="Model"), name)
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)


def kept_in(page):
    """All that a tab shows or stores."""
    values = "[...document.querySelectorAll('input, textarea')].map((each) => each.value)"
    stores = page.evaluate(f"JSON.stringify([sessionStorage, localStorage, {values}])")
    return page.url + page.content() + stores


def choose(page, name, content):
    page.locator(".drop input").first.set_input_files({"name": name, "mimeType": "", "buffer": content})


def as_csv(rows, header):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue().encode()


def choose_csv(page, rows, header=("text", "label"), name="tickets.csv"):
    choose(page, name, as_csv(rows, header))


def drop(page, selector, name, content):
    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("(data, [n, c]) => data.items.add(new File([new Uint8Array(c)], n))", [name, [*content]])
    page.locator(selector).first.dispatch_event("drop", {"dataTransfer": dragged})


def lose_reply(page, pattern):
    """The next such request reaches the server, and its reply never reaches the page."""

    def lose(route):
        route.fetch()
        route.abort()

    page.refusals.append("ERR_FAILED")
    page.route(pattern, lose, times=1)


def click_twice(page, target, between):
    """A double click so slow that the first click has had its whole effect, which `between` waits for."""
    target.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        between()


def says(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def taught(server, name, rows=TICKETS, input="text"):
    """The address of a new model's pages."""
    inputs, labels = zip(*rows, strict=True)
    server.post("/models", name=name, input=input)
    server.post("/partial_fit", model=name, inputs=inputs, labels=labels)
    return f"{server.url}/#/models/{name}"


def trained(server, name, rows=TICKETS, header=("text", "label"), flags=""):
    """The same for a model that was trained on a file. A command in this process is quicker than a job."""
    command = ["train", name, "-", *flags.split()], as_csv(rows, header), environment(server.store)
    with ThreadPoolExecutor(1) as thread:  # Playwright has this thread's event loop
        result = thread.submit(CliRunner().invoke, main, *command).result()
    assert result.exit_code == 0, result.output
    return f"{server.url}/#/models/{name}"


def check_accessible(page):
    """No serious finding of axe in either theme, no sideways scrolling on a phone, and no flag or route."""
    assert not FLAG_OR_ROUTE.search(page.locator("#view").inner_text())
    for scheme, width in (("dark", 360), ("light", 1280)):
        page.locator(f"button[aria-label='{scheme.title()} theme']").evaluate_all("all => all[0]?.click()")
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_selector(f"html[data-theme={scheme}]")
        serious = [
            (found["id"], [node["html"] for node in found["nodes"]])
            for found in Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
            if found["impact"] in ("serious", "critical")
        ]
        assert serious == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
