from playwright.sync_api import expect

from tests.console.steps import check_accessible, confirm, press, says, taught


def test_settings_are_saved_and_classes_renamed_and_dropped(page, server, name):
    page.goto(f"{taught(server, name, [('lunch', 'ham'), ('cheap', 'junk'), ('old', 'other')])}/settings")
    press(page, "Drop other")
    confirm(page, "Drop the class")
    says(page, "2 classes · 2 examples")
    says(page, "2 of 2 are kept")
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
