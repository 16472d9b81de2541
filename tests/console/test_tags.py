from playwright.sync_api import expect

from tests.console.steps import check_accessible, confirm, follow, press, says

# Model-written and model-labelled.
TAGGED = [("refund invoice", ["billing"]), ("app crash", ["bug"]), ("refund crash", ["billing", "bug"])] * 10


def test_tags_are_taught_relabelled_labelled_and_measured(page, server, name):
    def newest():
        return server.get(f"/models/{name}/examples")["examples"][0]["label"]

    server.post("/models", name=name, input="text", multilabel=True)
    for _ in range(2):
        server.post("/partial_fit", model=name, inputs=[t for t, _ in TAGGED], labels=[t for _, t in TAGGED])
    server.post(f"/models/{name}/examples", inputs="my invoice")
    page.goto(f"{server.url}/#/models/{name}")
    page.get_by_label("Text", exact=True).fill("the app")
    says(page, "Against bug")
    page.get_by_label("bug", exact=True).check()
    page.get_by_label("Another tag").fill("urgent")
    press(page, "Teach the ticked tags")
    expect(page.locator(".lessons .chip")).to_have_text(["bug, urgent"])
    check_accessible(page)

    follow(page, "Examples")
    press(page.locator(".examples li").first, "Relabel")
    page.get_by_label("urgent", exact=True).uncheck()
    confirm(page, "Relabel")
    says(page, "Relabelled 1 example as “bug”")
    assert newest() == ["bug"]
    follow(page, "Label")
    page.get_by_label("billing", exact=True).uncheck()
    page.get_by_label("bug", exact=True).check()
    page.get_by_role("heading", name="Which tags").click()
    page.keyboard.press("Enter")
    says(page, "0 waiting")
    assert newest() == ["bug"]
    page.goto(f"{server.url}/#/models/{name}/examples")
    says(page, "Likely wrong labels")
    expect(page.get_by_text("Work with one tenant")).to_have_count(0)
    follow(page, "Quality")
    expect(page.locator(".figures tbody th")).to_contain_text(["billing"])
