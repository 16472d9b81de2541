from playwright.sync_api import expect

from tests.console.steps import (
    TICKETS,
    check_accessible,
    choose_csv,
    confirm,
    follow,
    lose_reply,
    press,
    says,
    tab,
    taught,
)


def test_a_file_becomes_a_model_that_is_corrected_frozen_and_rolled_back(page, server, name):
    def examples():
        return server.get(f"/models/{name}")["examples"]

    page.goto(server.url)
    says(page, "Classifiers that learn")
    check_accessible(page)
    choose_csv(page, [(text, label, "x") for text, label in TICKETS], ("text", "team", "other"))
    page.get_by_label("Label column").select_option("team")
    expect(page.get_by_role("columnheader", name="team label")).to_be_visible()
    page.get_by_label("Name", exact=True).fill(name)
    check_accessible(page)
    lose_reply(page, "**/train?*")
    press(page, "Train")
    says(page, "It goes on if you leave this page.")
    page.route("**/jobs/*", lambda route: route.abort(), times=1)
    says(page, "Still trying")
    page.reload()
    says(page, "6 of 6")
    check_accessible(page)
    assert len(server.get(f"/jobs?model={name}")["jobs"]) == 1
    assert examples() == 30
    follow(page, "Try it")
    tab(page, "Quality")
    says(page, "On held-out rows100.0%")
    follow(page, "The report of version 1")
    says(page, "6 of 6")

    tab(page, "Try")
    page.get_by_label("Text", exact=True).fill("😀😀 refund")
    expect(page.locator(".winner")).to_have_text("billing")
    expect(page.locator(".copy mark")).to_have_text(["refund"])
    press(page, "bug")
    expect(page.locator(".winner")).to_have_text("bug")
    assert examples() == 31
    check_accessible(page)
    press(page, "Undo")
    expect(page.locator(".lessons li")).to_have_count(0)
    assert examples() == 30

    press(page, "billing")
    expect(page.locator(".lessons .chip")).to_have_text(["billing"])
    press(page, "bug")
    expect(page.locator(".lessons .chip")).to_have_text(["bug"])
    follow(page, "Versions")
    page.get_by_label("Note").fill("corrected")
    press(page, "Freeze")
    press(page, "Roll back: version 1")
    check_accessible(page)
    assert examples() == 31
    page.get_by_label("Keep what was taught").uncheck()
    confirm(page, "Make it live")
    expect(page.get_by_text("It is the same as version 1.")).to_be_visible()
    assert examples() == 30


def test_quality_stays_readable_with_many_classes(page, server, name):
    rows = [(f"topic{number} question", f"a_long_name_for_class_{number}") for number in range(77)]
    address = taught(server, name, rows)
    inputs, labels = zip(*rows, strict=True)
    server.post("/partial_fit", model=name, inputs=inputs, labels=labels[::-1])
    page.goto(f"{address}/quality")
    expect(page.get_by_role("img", name="Confusion matrix of 77 classes")).to_be_visible()
    expect(page.get_by_role("img", name="Accuracy went from")).to_be_visible()
    check_accessible(page)
    page.get_by_label("Find the mistakes of a class").fill("_75")
    expect(page.locator(".mistakes tbody tr").first).to_contain_text("class_75")
    page.get_by_label("Find a class").last.fill("_76")
    expect(page.locator(".telling dd")).to_contain_text(["topic76"])


def test_an_empty_model_learns_a_row_with_columns_added_by_hand(page, server, name):
    page.goto(server.url)
    press(page, "New empty model")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Kind of input").select_option("table")
    confirm(page, "Create")
    page.get_by_label("Column name").fill("age")
    page.get_by_label("Type").select_option("number")
    press(page, "Add")
    page.get_by_label("age", exact=True).fill("31")
    page.get_by_label("Class", exact=True).fill("adult")
    press(page, "Teach")
    expect(page.locator(".winner")).to_have_text("adult")
    assert server.get(f"/models/{name}")["columns"]["age"]["type"] == "number"


def test_numbers_are_taught_with_labels_of_the_models_type(page, server, name):
    page.goto(taught(server, name, [([1, 1], 0), ([2, 1], 0), ([8, 9], 1), ([9, 8], 1)], "numbers"))
    page.get_by_label("Value 1").fill("8")
    expect(page.locator(".winner")).to_have_text("1")
    page.get_by_label("Another class").fill("2")
    press(page, "Teach")
    expect(page.locator(".lessons li")).to_have_count(1)
    assert server.get(f"/models/{name}")["classes"] == [0, 1, 2]


def test_models_are_found_by_name_and_come_a_page_at_a_time(page, server, name):
    for number in range(30):
        server.post("/models", name=f"{name}.{number:02}", input="text")
    page.goto(server.url)
    page.get_by_label("Find a model").fill(f"{name}.")
    expect(page.locator(".model h3").first).to_have_text(f"{name}.00")
    expect(page.locator(".model")).to_have_count(24)
    press(page, "Show more")
    expect(page.locator(".model")).to_have_count(30)
    page.get_by_label("Find a model").fill(f"{name}.2")
    expect(page.locator(".model")).to_have_count(10)
    follow(page, f"{name}.29")
    says(page, "0 examples")
    page.go_back()
    expect(page.locator(".model")).to_have_count(10)


def test_a_missing_model_leads_back_to_the_list(page, server):
    page.refusals.append(404)
    page.goto(f"{server.url}/#/models/absent")
    follow(page, "See all models")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()


def test_a_damaged_model_is_named_and_can_be_deleted(page, server, name):
    taught(server, name)
    damaged = {"name": name, "error": "it is damaged", "code": "damaged"}
    page.route("**/models?*", lambda route: route.fulfill(json={"models": [], "damaged": [damaged]}), times=1)
    page.goto(server.url)
    says(page, f"{name} is out of service")
    says(page, "It is damaged.")
    press(page, "Delete")
    confirm(page, "Delete for good")
    says(page, "Deleted")
    server.get(f"/models/{name}", 404)
