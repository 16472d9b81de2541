import pytest
from playwright.sync_api import expect

from tests.console.steps import choose, click_twice, confirm, drop, lose_reply, press, says, taught, trained

MESSAGE = b"From: a@example.com\nMessage-ID: <1@example.com>\nSubject: Offer\n\ncheap caf\xe9 watches\n"
JAPANESE = "Subject: Hi\nContent-Type: text/plain; charset=shift_jis\n\n会議 lunch\n".encode("shift_jis")
MAIL = [("Subject: a\n\nlunch", "ham"), ("Subject: b\n\ncheap", "spam")]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_lesson_counts_once_through_a_lost_reply_a_reload_and_double_clicks(page, server, name, keeps):
    def sizes():
        return server.get(f"/models/{name}")["class_examples"]

    address, lessons = taught(server, name), page.locator(".lessons .chip")
    server.call("PATCH", f"/models/{name}", keep_examples=keeps)
    page.goto(address)
    page.get_by_label("Text", exact=True).fill("refund the crash")
    lose_reply(page, "**/partial_fit")
    press(page, "bug")
    says(page, "The server did not answer")
    press(page, "bug")
    expect(lessons).to_have_text(["bug"])
    assert sizes() == [15, 16]

    page.reload()
    expect(page.locator(".lessons li")).to_contain_text("refund the crash")
    press(page, "billing")
    expect(lessons).to_have_text(["billing"])
    assert sizes() == [16, 15]
    page.get_by_label("Text", exact=True).fill("another")
    press(page, "bug")
    expect(lessons).to_have_count(2)
    click_twice(page, page.get_by_role("button", name="Undo").first, lambda: says(page, "Undone"))
    page.reload()
    expect(lessons).to_have_text(["billing"])
    assert sizes() == [16, 15]


def test_a_misspelled_class_is_caught_and_a_closed_model_offers_no_new_one(page, server, name):
    page.goto(taught(server, name, [("lunch", "ham"), ("cheap", "spam")]))
    page.get_by_label("Text", exact=True).fill("a prize")
    page.get_by_label("Another class").fill("Spam")
    press(page, "Teach")
    confirm(page, "Use “spam”")
    expect(page.locator(".lessons .chip")).to_have_text(["spam"])
    server.call("PATCH", f"/models/{name}", closed_classes=True)
    page.reload()
    expect(page.locator(".winner")).to_be_visible()
    expect(page.get_by_label("Another class")).to_be_hidden()


def test_numbers_have_names_and_may_be_left_out_and_the_code_follows_the_model(page, server):
    page.goto(f"{server.url}/#/models/iris")
    page.get_by_label("sepal width (cm)").fill("")
    expect(page.locator("pre")).to_contain_text('["5.1",null,"1.4","0.2"]')
    expect(page.locator(".winner")).to_have_text("setosa")
    expect(page.locator(".sides")).to_contain_text("petal length (cm)")
    page.goto(f"{server.url}/#/models/spam/versions")
    says(page, "Version 1")
    expect(page.locator("pre")).to_be_hidden()


def test_a_rows_reasons_are_plain_words_and_each_text_is_marked(page, server, name):
    columns = {"year": {"type": "number", "edges": [2007.5, 2008.5]}, "title": "text", "body": "text"}
    server.post("/models", name=name, input="table", columns=columns)
    rows = [
        {"year": 2008, "title": "refund", "body": "invoice"},
        {"year": 2001, "title": "crash", "body": "login"},
    ]
    server.post("/partial_fit", model=name, inputs=rows * 5, labels=["billing", "bug"] * 5)
    page.goto(f"{server.url}/#/models/{name}")
    for column, value in (("year", "2008"), ("title", "a refund"), ("body", "my invoice")):
        page.get_by_label(column, exact=True).fill(value)
    says(page, "year: between 2007.5 and 2008.5")
    expect(page.locator(".copy mark")).to_have_count(2)


def test_cells_are_read_as_the_models_file_had_them(page, server, name):
    rows = [
        (f"{size}.{200 + n},50", "Oslo", label)
        for n in range(20)
        for size, label in ((1, "low"), (9, "high"))
    ]
    page.refusals.append(422)
    page.goto(trained(server, name, rows, ("amount", "town", "label")))
    for amount, winner in (("9.200,50", "high"), ("1.200,50", "low")):
        page.get_by_label("amount").fill(amount)
        expect(page.locator(".winner")).to_have_text(winner)
    page.get_by_label("amount").fill("a lot")
    expect(page.get_by_role("alert")).to_contain_text("holds numbers")
    page.get_by_label("amount").fill("NA")
    expect(page.locator(".winner")).to_be_visible()


def test_a_dropped_message_is_read_in_its_encoding_and_an_image_is_refused(page, server, name):
    page.refusals.append(422)
    page.goto(taught(server, name, MAIL))
    drop(page, "textarea", "a.eml", JAPANESE)
    expect(page.locator("textarea")).to_have_value("Hi\n\n会議 lunch")

    page.goto(taught(server, f"{name}-mail", MAIL, "mail"))
    says(page, "Or drop a message")
    choose(page, "a.png", b"\x89PNG\r\n\x1a\n")
    expect(page.get_by_role("alert")).to_contain_text("not mail")
    choose(page, "long.eml", JAPANESE + b"the end\n" * 3000 + b"really")
    expect(page.locator(".copy mark").first).to_have_text("lunch")
    expect(page.get_by_label("Another class")).to_be_hidden()
    press(page, "Edit")
    confirm(page, "Edit a copy")
    expect(page.locator("textarea")).to_be_editable()
    assert page.locator("textarea").input_value().endswith("really")


def test_undoing_a_correction_gives_a_message_its_old_label_back(page, server, name):
    address = taught(server, name, MAIL, "mail")
    headers = {"Content-Type": "message/rfc822"}
    server.http.post(f"/partial_fit?model={name}&label=spam", content=MESSAGE, headers=headers)
    page.goto(address)
    choose(page, "a.eml", MESSAGE)
    says(page, "Verdict: unsure")
    press(page, "ham")
    expect(page.locator(".lessons li")).to_have_count(1)
    assert server.get(f"/models/{name}")["class_examples"] == [2, 1]
    page.reload()
    press(page, "Undo")
    expect(page.locator(".lessons li")).to_have_count(0)
    assert server.get(f"/models/{name}")["class_examples"] == [1, 2]
