from playwright.sync_api import expect

from tests.console.steps import KEYS, follow, press, says, sign_in

# A JSON body, a file, a parameter in the query, a message, and a value from an earlier answer.
KINDS = ["create_model", "train", "check_message", "create_key", "revoke_key", "delete_model"]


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
    follow(page, "spam")
    expect(page.locator(".winner")).to_have_text("spam")


def test_examples_of_each_kind_run_unchanged_and_fit_a_phone(page, keyed):
    """The tests of the API run them all. These show that the page fills in what the document gives."""
    page.refusals.append(401)
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{keyed.url}/docs")
    sign_in(page, KEYS["admin_key"])
    for id in KINDS:
        block = page.locator(f".opblock[id$='-{id}']")
        block.locator(".opblock-summary-control").dispatch_event("click")
        block.locator(".try-out__btn").dispatch_event("click")
        block.locator(".execute").dispatch_event("click")
        status = block.locator(".live-responses-table tbody .response-col_status").text_content()
        assert status.startswith("2"), (id, block.locator(".live-responses-table").text_content())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, id
        block.locator(".opblock-summary-control").dispatch_event("click")
    keyed.get("/models/docs-example", 404)


def test_no_example_can_lock_a_server_that_has_no_keys(page, server):
    page.goto(f"{server.url}/docs")
    page.locator("#operations-Keys-create_key .opblock-summary-control").click()
    says(page, "create the first key in the console")
    expect(page.get_by_role("button", name="Try it out")).to_have_count(0)
