from playwright.sync_api import expect

from tests.console.steps import (
    check_accessible,
    choose_csv,
    click_twice,
    confirm,
    follow,
    lose_reply,
    press,
    says,
    taught,
)


def test_examples_are_searched_mended_and_exported(page, server, name):
    def sizes():
        return server.get(f"/models/{name}")["class_examples"]

    address, rows = taught(server, name), page.locator(".examples li")
    server.post("/partial_fit", model=name, inputs="refund my invoice 退款", labels="bug")
    page.goto(f"{address}/quality")
    follow(page, "1: examples of bug taken for billing")
    expect(rows).to_contain_text(["退款"])
    follow(page, "See all examples")
    press(page, "Show more")
    expect(rows).to_have_count(31)
    press(page, "Likely wrong labels")
    page.reload()
    expect(rows.first).to_contain_text("退款")
    check_accessible(page)
    lose_reply(page, "**/relabel")
    press(page, "Make it billing")
    says(page, "The server did not answer")
    press(page, "Make it billing")
    says(page, "Relabelled 1 example as “billing”.")
    assert sizes() == [16, 15]
    rows.first.get_by_role("link", name="Similar").click()
    expect(rows.nth(1)).to_contain_text("please refund")

    follow(page, "See all examples")
    page.get_by_label("Search").fill("crashes")
    expect(rows).to_have_count(15)
    page.get_by_label("Select all shown").check()
    press(page, "Unlearn 15")
    confirm(page, "Unlearn")
    expect(rows).to_have_count(0)
    assert sizes() == [16]
    press(page, "Undo")
    expect(rows).to_have_count(15)
    for row in (0, 1):
        rows.nth(row).get_by_label("Select").check()
    press(page, "Relabel 2")
    page.get_by_label("New class").fill("login")
    confirm(page, "Relabel")
    says(page, "Relabelled 2 examples")
    assert sizes() == [16, 13, 2]
    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.path().read_text().count("crashes") == 15


def test_inputs_are_labelled_by_keyboard_and_a_step_is_undone_after_a_reload(page, server, name):
    def state():
        model = server.get(f"/models/{name}")
        return model["examples"], model["waiting_examples"]

    page.goto(f"{taught(server, name)}/label")
    choose_csv(page, [("refund please",), ("it crashes",), ("my invoice",), ("login fails",)], ("text",))
    press(page, "Start labelling")
    says(page, "4 waiting")
    check_accessible(page)
    page.keyboard.press("Enter")
    says(page, "3 waiting")
    second = page.locator(".specimen").inner_text()
    lose_reply(page, "**/relabel")
    page.keyboard.press("2")
    says(page, "The server did not answer")
    page.keyboard.press("2")
    says(page, "2 waiting")
    assert state() == (32, 2)

    page.reload()
    says(page, "The last one was labelled bug")
    page.keyboard.press("u")
    expect(page.locator(".specimen")).to_have_text(second)
    assert state() == (31, 3)
    click_twice(page, page.get_by_role("button", name="Accept"), lambda: says(page, "2 waiting"))
    page.keyboard.press("d")
    says(page, "1 waiting")
    page.keyboard.press("s")
    says(page, "Only the ones you skipped are left.")
    assert state() == (32, 1)


def test_settings_are_saved_and_classes_renamed_and_dropped(page, server, name):
    page.goto(f"{taught(server, name, [('lunch', 'ham'), ('cheap', 'junk'), ('old', 'other')])}/settings")
    press(page, "Drop other")
    confirm(page, "Drop the class")
    press(page, "Rename junk")
    page.get_by_label("New name").fill("spam")
    confirm(page, "Rename")
    page.get_by_label("Spam above").fill("0.9")
    press(page, "Save verdicts")
    says(page, "Saved.")
    page.get_by_label("Forget after").fill("90")
    press(page, "Save examples")
    says(page, "None is that old yet.")
    confirm(page, "Forget them")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Forget after")).to_have_value("90")
    check_accessible(page)
    model = server.get(f"/models/{name}")
    assert (model["classes"], model["verdicts"]["spam_above"]) == (["ham", "spam"], 0.9)
    page.get_by_label("Let the model choose").check()
    page.get_by_label("Most good mail flagged").fill("0.5")
    press(page, "Save verdicts")
    says(page, "Saved.")
    page.reload()
    expect(page.get_by_label("Let the model choose")).to_be_checked()
    assert server.get(f"/models/{name}")["verdicts"]["max_ham_flagged"] == 0.005


def test_a_stale_tab_cannot_delete_a_newer_model(page, server, name):
    page.refusals.append(409)
    page.goto(f"{taught(server, name)}/settings")
    press(page, "Delete model")
    server.call("DELETE", f"/models/{name}")
    taught(server, name)
    confirm(page, "Delete for good")
    expect(page.get_by_role("alert")).to_contain_text("has been made anew")
    page.reload()
    press(page, "Delete model")
    confirm(page, "Delete for good")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    server.get(f"/models/{name}", 404)


def test_a_tenant_is_taught_apart_and_erased(page, server, name):
    page.goto(taught(server, name))
    page.get_by_label("Text", exact=True).fill("refund my invoice")
    page.get_by_text("Work with one tenant").click()
    page.get_by_label("Tenant", exact=True).fill("a/b & c")
    press(page, "Switch")
    says(page, "For the tenant a/b & c")
    press(page, "bug")
    expect(page.locator(".winner")).to_have_text("bug")
    assert server.post("/predict", model=name, inputs="refund my invoice")["predictions"] == ["billing"]
    page.reload()
    follow(page, "Examples")
    expect(page.locator(".examples .input")).to_have_text(["refund my invoice"])
    follow(page, "Settings")
    press(page, "Erase a/b & c")
    confirm(page, "Erase for good")
    says(page, "Erased")
    assert server.get(f"/models/{name}/tenants")["total"] == 0
