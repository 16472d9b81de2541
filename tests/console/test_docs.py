from playwright.sync_api import expect

from tests.console.steps import KEYS, follow, sign_in

# A file, a message, a JSON body, and a value from an earlier answer.
KINDS = ["preview_file", "check_message", "create_key", "revoke_key"]


def test_examples_of_each_kind_run_unchanged_on_a_phone_and_under_a_path_prefix(page, keyed):
    """The tests of the API run them all. These show that the page fills in what the document gives."""

    def proxy(route):
        assert "/tools/" in route.request.url
        route.fulfill(response=route.fetch(url=route.request.url.replace("/tools/", "/", 1)))

    def opened(id):
        block = page.locator(f".opblock[id$='-{id}']")
        block.locator(".opblock-summary-control").dispatch_event("click")
        return block

    page.refusals.append(401)
    page.route("**/*", proxy)
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{keyed.url}/tools/docs")
    sign_in(page, KEYS["admin_key"])
    assert page.locator(".opblock-tag small").first.bounding_box()["width"] > 250
    for id in KINDS:
        block = opened(id)
        block.locator(".try-out__btn").dispatch_event("click")
        block.locator(".execute").dispatch_event("click")
        status = block.locator(".live-responses-table tbody .response-col_status").text_content()
        assert status.startswith("2"), (id, block.locator(".live-responses-table").text_content())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, id
        assert KEYS["admin_key"] not in block.text_content()
        opened(id)
    withheld = opened("learn_spam")
    expect(withheld).to_contain_text("first create the server's mail model")
    expect(withheld.locator(".try-out__btn")).to_have_count(0)
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".swagger-ui").first).to_have_css("background-color", "rgb(18, 22, 23)")
    follow(page, "Back to the console")
    follow(page, "spam")
    expect(page.locator(".winner")).to_have_text("spam")
