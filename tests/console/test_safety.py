import json
import os
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.steps import KEYS, choose_csv, follow, press, says, sign_in, taught

MARKUP = "<img src=x onerror=alert(1)>"


def test_markup_in_a_text_label_column_or_note_stays_text(page, server, name):
    def shown_in(selector):
        expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)

    page.refusals.append(404)
    page.goto(f"{server.url}/#/new")
    rows = [(f"{MARKUP} a", MARKUP), ("plain words here", "plain")] * 9
    choose_csv(page, rows, (MARKUP, "label"))
    shown_in("thead th")
    page.goto(taught(server, name, rows))
    page.get_by_label("Text", exact=True).fill(MARKUP)
    shown_in(".winner")
    shown_in(".copy")
    follow(page, "Quality")
    shown_in(".matrix th")
    shown_in(".telling dt")
    follow(page, "Examples")
    page.get_by_label("Search").fill("onerror")
    shown_in(".examples .input")
    shown_in(".examples .chip")
    follow(page, "Settings")
    shown_in(".entries")
    follow(page, "Erase")
    page.get_by_label("A name").fill("onerror")
    press(page, "Search")
    shown_in(".examples .input")
    server.post(f"/models/{name}/examples", inputs=MARKUP)
    follow(page, "Label")
    shown_in(".specimen")
    follow(page, "Versions")
    page.get_by_label("Note").fill(MARKUP)
    press(page, "Freeze")
    shown_in(".note")


@pytest.mark.parametrize("path", ["/", "/docs", "/static/main.js", "/static/swagger/swagger-ui.css"])
def test_pages_need_no_key_and_carry_a_strict_policy(keyed, path):
    response = httpx.get(keyed.url + path, trust_env=False).raise_for_status()
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert response.headers["x-content-type-options"] == "nosniff"
    assert path not in keyed.get("/openapi.json")["paths"]


def test_only_the_consoles_own_files_are_served(server):
    server.get("/static/..%2Fconsole.py", 404)


def test_the_code_shown_runs_with_awkward_text_and_holds_no_key(page, keyed, name):
    text = 'refund it\'s "$(echo x)" `y` \\ !\n退款' + " more" * 30_000
    page.refusals.append(401)
    page.goto(taught(keyed, name))
    sign_in(page, KEYS["teach_key"])
    page.get_by_label("Text", exact=True).fill(text)
    press(page, "billing")
    expect(page.locator("pre")).to_contain_text("partial_fit")
    environment = os.environ | {"BAYESKEEP_KEY": KEYS["teach_key"], "no_proxy": "127.0.0.1"}
    for language, program in (("curl", "sh"), ("Python", sys.executable)):
        press(page, language)
        code = page.locator("pre").text_content()
        assert KEYS["teach_key"] not in code
        printed = subprocess.run([program], input=code, env=environment, capture_output=True, text=True)
        # The id is unchanged only if the text arrived just as the page had sent it.
        assert json.loads(printed.stdout.replace("'", '"'))["unchanged"] == 1


def test_a_remedy_names_the_consoles_control_and_leaves_the_users_text_alone(page, server):
    fault = {
        "message": "'--decimal' is odd",
        "code": "invalid_input",
        "fields": {"options": {"decimal": None}},
    }
    page.goto(server.url)
    shown = page.evaluate("async (fault) => (await import('./static/wording.js')).explained(fault)", fault)
    assert shown == "'--decimal' is odd. See “Decimal mark”."


def test_an_address_cannot_name_another_route(page, server):
    for address in ("models/../settings", "jobs/.."):
        page.goto(f"{server.url}/#/{address}")
        says(page, "Nothing is called “..”.")
