from playwright.sync_api import expect

from tests.console.steps import TICKETS, check_accessible, choose_csv, confirm, follow, press, taught

MESSAGE = b"From: a@example.com\nMessage-ID: <1@example.com>\nSubject: Offer\n\ncheap caf\xe9 watches\n"


def test_a_file_becomes_a_model_that_is_corrected_frozen_and_rolled_back(page, server, name):
    def examples():
        return server.get(f"/models/{name}")["examples"]

    page.goto(server.url)
    expect(page.get_by_role("link", name="spam", exact=True)).to_be_visible()
    check_accessible(page)
    choose_csv(page, [(text, label, "x") for text, label in TICKETS], ("text", "team", "other"))
    page.get_by_label("Label column").select_option("team")
    expect(page.get_by_role("columnheader", name="team label")).to_be_visible()
    page.get_by_label("Name", exact=True).fill(name)
    check_accessible(page)
    press(page, "Train")
    expect(page.get_by_text("6 of 6")).to_be_visible()
    check_accessible(page)

    follow(page, "Try it")
    page.get_by_label("Text", exact=True).fill("😀😀 refund")
    expect(page.locator(".winner")).to_have_text("billing")
    expect(page.locator(".copy mark")).to_have_text(["refund"])
    press(page, "bug")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert examples() == 25
    check_accessible(page)
    press(page, "Undo")
    expect(page.locator(".lessons li")).to_have_count(0)
    assert examples() == 24

    press(page, "billing")
    expect(page.locator(".lessons .chip")).to_have_text(["billing"])
    press(page, "bug")
    expect(page.locator(".lessons .chip")).to_have_text(["bug"])
    follow(page, "Versions")
    page.get_by_label("Note").fill("corrected")
    press(page, "Freeze")
    press(page, "Roll back: version 1")
    check_accessible(page)
    assert examples() == 25
    confirm(page, "Make it live")
    expect(page.get_by_text("It is the same as version 1.")).to_be_visible()
    assert examples() == 24


def test_versions_are_named_compared_downloaded_and_deleted(page, server, name):
    address = taught(server, name)
    server.post(f"/models/{name}/versions")
    server.post("/partial_fit", model=name, inputs=["where is my parcel"] * 9, labels=["post"] * 9)
    page.goto(f"{address}/versions")
    press(page, "Alias: version 1")
    page.get_by_role("combobox", name="Alias").fill("stable")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove alias stable")).to_be_visible()
    choose_csv(page, [*TICKETS[:2], ("where is my parcel", "post")])
    press(page, "Compare")
    expect(page.get_by_text("Live model gets 1 more right, of 3.")).to_be_visible()
    check_accessible(page)
    with page.expect_download() as download:
        press(page, "Download: version 1")
    assert download.value.path().read_bytes() == server.http.get(f"/models/{name}/file?version=1").content

    page.refusals.append(409)
    press(page, "Delete: version 1")
    confirm(page, "Delete version")
    expect(page.get_by_role("alert")).to_contain_text("named by the alias")
    confirm(page, "Cancel")
    press(page, "Delete model")
    confirm(page, "Delete for good")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    server.get(f"/models/{name}", 404)


def test_quality_stays_readable_with_many_classes(page, server, name):
    rows = [(f"topic{number} question", f"a_long_name_for_class_{number}") for number in range(77)]
    address = taught(server, name, rows)
    inputs, labels = zip(*rows, strict=True)
    server.post("/partial_fit", model=name, inputs=inputs, labels=labels)
    page.goto(f"{address}/quality")
    expect(page.get_by_role("img", name="Confusion matrix of 77 classes")).to_be_visible()
    expect(page.get_by_role("img", name="Accuracy went from")).to_be_visible()
    check_accessible(page)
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
    page.get_by_label("age", exact=True).fill("1,5")
    expect(page.get_by_role("alert")).to_contain_text("not a number")
    page.get_by_label("age", exact=True).fill("31")
    page.get_by_label("Class", exact=True).fill("adult")
    press(page, "Teach")
    expect(page.locator(".winner")).to_have_text("adult")
    assert server.get(f"/models/{name}")["columns"]["age"]["type"] == "number"


def test_numbers_are_taught_with_labels_of_the_models_type(page, server, name):
    page.goto(taught(server, name, [([1, 1], 0), ([2, 1], 0), ([8, 9], 1), ([9, 8], 1)], "numbers"))
    page.get_by_label("Numbers").fill("[8, 8]")
    expect(page.locator(".winner")).to_have_text("1")
    page.get_by_label("Another class").fill("2")
    press(page, "Teach")
    expect(page.locator(".lessons li")).to_have_count(1)
    assert server.get(f"/models/{name}")["classes"] == [0, 1, 2]


def test_undoing_a_correction_gives_a_message_its_old_label_back(page, server, name):
    address = taught(server, name, [("Subject: a\n\nlunch", "ham"), ("Subject: b\n\ncheap", "spam")], "mail")
    headers = {"Content-Type": "message/rfc822"}
    server.http.post(f"/partial_fit?model={name}&label=spam", content=MESSAGE, headers=headers)
    page.goto(address)
    page.locator("input[type=file]").set_input_files({"name": "a.eml", "mimeType": "", "buffer": MESSAGE})
    expect(page.get_by_text("Verdict: unsure")).to_be_visible()
    expect(page.locator(".copy mark").first).to_be_attached()
    press(page, "ham")
    expect(page.locator(".lessons li")).to_have_count(1)
    assert server.get(f"/models/{name}")["class_examples"] == [2, 1]
    press(page, "Undo")
    expect(page.locator(".lessons li")).to_have_count(0)
    assert server.get(f"/models/{name}")["class_examples"] == [1, 2]


def test_a_dropped_file_adds_to_the_live_model(page, server, name):
    page.goto(f"{taught(server, name)}/train")
    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("(data, csv) => data.items.add(new File([csv], 'a.csv'))", "text,label\nmy parcel,post")
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dragged})
    press(page, "Train")
    expect(page.get_by_text("It learned 1 more example.")).to_be_visible()
    assert server.get(f"/models/{name}")["class_examples"] == [15, 15, 1]


def test_a_missing_model_leads_back_to_the_list(page, server):
    page.refusals.append(404)
    page.goto(f"{server.url}/#/models/absent")
    follow(page, "See all models")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
