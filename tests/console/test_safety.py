import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import bayeskeep
from tests.console.steps import FLAG_OR_ROUTE, check_accessible, choose_csv, follow, press, taught
from tests.servers import Server

MARKUP = "<img src=x onerror=alert(1)>"
COMMAND_LINE_ONLY = {"backups", "checking", "importing", "merging", "sharding"}
KEYS = {"read_key": "r" * 24, "teach_key": "t" * 24, "admin_key": "a" * 24}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), **KEYS) as running:
        yield running


def sign_in(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    press(page, "Continue")


def test_markup_in_a_text_label_column_or_note_stays_text(page, server, name):
    def shown_in(selector):
        expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)

    page.goto(f"{server.url}/#/new")
    choose_csv(page, [(f"{MARKUP} a", MARKUP), ("plain words here", "plain")] * 99, (MARKUP, "label"))
    shown_in("thead th")
    page.get_by_label("Kind of input").select_option("text")
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Train")
    shown_in(".matrix th")
    follow(page, "Try it")
    page.get_by_label("Text", exact=True).fill(MARKUP)
    shown_in(".winner")
    shown_in(".copy")
    follow(page, "Quality")
    shown_in(".telling dt")
    follow(page, "Examples")
    page.get_by_label("Search").fill("onerror")
    shown_in(".examples .input")
    shown_in(".examples .chip")
    follow(page, "Settings")
    shown_in(".entries")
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


def test_each_key_is_offered_only_what_it_allows(page, keyed):
    page.refusals.append(401)
    page.goto(f"{keyed.url}/#/models/spam")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not one of the server's")
    check_accessible(page)
    for role, teaches, freezes in (("read", 0, 0), ("teach", 1, 0), ("admin", 1, 1)):
        sign_in(page, KEYS[f"{role}_key"])
        page.get_by_role("link", name="Try").click()
        expect(page.locator(".winner")).to_be_visible()
        expect(page.get_by_role("button", name="ham", exact=True)).to_have_count(teaches)
        for tab in page.locator(".tabs a").all_inner_texts():
            follow(page, tab)
            expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
            expect(page.locator(".loading, .notice.error")).to_have_count(0)
        follow(page, "Versions")
        choose_csv(page, [("Claim your prize", "spam")])
        press(page, "Compare")
        expect(page.get_by_text("Both get as many right")).to_be_visible()
        expect(page.get_by_role("button", name="Freeze")).to_have_count(freezes)
        with page.expect_event("load"):
            press(page, f"Forget {role} key")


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


def test_docs_ask_for_the_key_and_run_their_example_under_a_path_prefix(page, keyed):
    def proxy(route):
        assert "/tools/" in route.request.url
        route.fulfill(response=route.fetch(url=route.request.url.replace("/tools/", "/", 1)))

    page.refusals.append(401)
    page.route("**/*", proxy)
    page.goto(f"{keyed.url}/tools/docs")
    sign_in(page, KEYS["read_key"])
    page.locator("#operations-Predict-predict .opblock-summary-control").click()
    press(page, "Try it out")
    press(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"predictions"')
    assert KEYS["read_key"] not in page.content()
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".swagger-ui").first).to_have_css("background-color", "rgb(18, 22, 23)")
    follow(page, "Back to the console")
    follow(page, "Try the spam model")
    expect(page.locator(".winner")).to_have_text("spam")


def test_no_message_of_the_server_reaches_the_page_with_a_flag_or_a_route(page, server):
    def texts(node):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
            for child in ast.iter_child_nodes(node):
                yield from texts(child)

    package = Path(bayeskeep.__file__).parent
    layers = ("datasets", "features", "model", "service", "training")
    sources = [path for layer in layers for path in (package / layer).rglob("*.py")]
    found = {
        text
        for path in sources
        if path.stem not in COMMAND_LINE_ONLY
        for text in texts(ast.parse(path.read_text()))
    }
    messages = [text for text in found if FLAG_OR_ROUTE.search(text) and " " in text.strip()]
    page.goto(server.url)
    shown = page.evaluate("async (all) => all.map((await import('./static/wording.js')).reworded)", messages)
    assert len(messages) > 30 and [text for text in shown if FLAG_OR_ROUTE.search(text)] == []
