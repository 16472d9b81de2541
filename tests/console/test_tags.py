from playwright.sync_api import expect

from tests.console.steps import check_accessible, confirm, follow, press, says, tab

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
    tab(page, "Quality")
    expect(page.locator(".figures tbody th")).to_contain_text(["billing"])


def test_a_tag_is_added_to_several_examples_which_keep_their_others(page, server, name):
    def labels():
        return sorted(each["label"] for each in server.get(f"/models/{name}/examples")["examples"])

    server.post("/models", name=name, input="text", multilabel=True)
    server.post("/partial_fit", model=name, inputs=["refund", "crash"], labels=[["billing"], ["bug"]])
    page.goto(f"{server.url}/#/models/{name}/examples")
    page.get_by_label("Select all shown").check()
    press(page, "Relabel 2")
    page.get_by_label("Another tag").fill("urgent")
    confirm(page, "Add")
    confirm(page, "Relabel")
    says(page, "Added “urgent” to 2 examples.")
    assert labels() == [["billing", "urgent"], ["bug", "urgent"]]
    press(page, "Undo")
    says(page, "Undone.")
    assert labels() == [["billing"], ["bug"]]
