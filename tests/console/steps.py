"""What the console's tests do again and again."""

import csv
import io

from axe_playwright_python.sync_playwright import Axe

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


def choose_csv(page, rows, header=("text", "label")):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    file = {"name": "tickets.csv", "mimeType": "text/csv", "buffer": text.getvalue().encode()}
    page.locator("input[type=file]").set_input_files(file)


def taught(server, name, rows=TICKETS, input="text"):
    """The address of a new model's pages."""
    inputs, labels = zip(*rows, strict=True)
    server.post("/models", name=name, input=input)
    server.post("/partial_fit", model=name, inputs=inputs, labels=labels)
    return f"{server.url}/#/models/{name}"


def check_accessible(page):
    """No serious finding of axe in either theme, and no sideways scrolling on a phone."""
    for scheme, width in (("dark", 360), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_selector(f"html[data-theme={scheme}]")
        serious = [
            (found["id"], [node["html"] for node in found["nodes"]])
            for found in Axe().run(page).response["violations"]
            if found["impact"] in ("serious", "critical")
        ]
        assert serious == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
