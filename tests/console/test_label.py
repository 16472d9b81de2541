import pytest
from playwright.sync_api import expect

from tests.console.steps import (
    check_accessible,
    choose_csv,
    click_twice,
    confirm,
    lose_reply,
    press,
    says,
    tab,
    taught,
)
from tests.servers import Server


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
    says(page, "Only the ones you skipped are left for you.")
    assert state() == (32, 1)


def test_number_keys_stay_put_and_work_after_escape_and_a_click_outside(page, server, name):
    inputs = [(f"question number {n}",) for n in range(6)]
    page.goto(f"{taught(server, name)}/label")
    choose_csv(page, inputs, ("text",))
    press(page, "Start labelling")
    says(page, "6 waiting")
    page.keyboard.type("/account\n")
    says(page, "5 waiting")
    for key in ("/", "x", "Escape", "1"):
        page.keyboard.press(key)
    says(page, "4 waiting")
    page.get_by_role("heading", name="How often").click()
    page.keyboard.press("3")
    says(page, "3 waiting")
    model = server.get(f"/models/{name}")
    assert (model["classes"], model["class_examples"]) == (["account", "billing", "bug"], [2, 16, 15])

    discarded = page.locator(".specimen").inner_text()
    page.keyboard.press("d")
    says(page, "2 waiting")
    page.keyboard.press("u")
    says(page, "3 waiting")
    expect(page.locator(".specimen")).to_have_text(discarded)
    page.keyboard.press("d")
    says(page, "2 waiting")
    choose_csv(page, inputs, ("text",))
    press(page, "Start labelling")
    says(page, "2 inputs wait for a label. The model had 6 of the file's already.")


@pytest.fixture(params=["one server", "two replicas on PostgreSQL"])
def servers(request, server):
    if request.param == "one server":
        yield server, server
    else:
        store = request.getfixturevalue("postgres").new_database()
        with Server(store) as first, Server(store) as second:
            yield first, second


def test_two_people_get_other_inputs_and_neither_undoes_the_others_work(page, other, servers, name):
    def shown(each):
        return each.locator(".specimen").inner_text()

    def label_of(text):
        (found,) = first.get(f"/models/{name}/examples?q={text}")["examples"]
        return found["label"]

    (first, second), seen = servers, []
    taught(first, name)
    texts = [f"question{letter}" for letter in "abcdefghijkl"]
    first.post(f"/models/{name}/examples", inputs=texts, ids=texts)
    for each, server in ((page, first), (other, second)):
        each.refusals.append(409)
        each.goto(f"{server.url}/#/models/{name}/label")
        says(each, "12 waiting")
    for step in range(6):
        each = (page, other)[step % 2]
        seen.append(shown(each))
        each.keyboard.press("1")
        says(each, f"{11 - step} waiting")
    assert len(set(seen)) == 6

    # One changes the other's last label, which the other then tries to undo.
    other.goto(f"{second.url}/#/models/{name}/examples")
    press(other.locator(".examples li").filter(has_text=seen[4]), "Relabel")
    other.get_by_label("New class").fill("bug")
    confirm(other, "Relabel")
    says(other, "Relabelled 1 example")
    page.keyboard.press("u")
    says(page, "has been changed since")
    assert label_of(seen[4]) == "bug"

    # An input is labelled elsewhere while it is on show, as after a claim has lapsed.
    for key in ("1", "d"):
        taken = shown(page)
        second.post(f"/models/{name}/relabel", ids=taken, label="bug")
        page.keyboard.press(key)
        expect(page.locator(".specimen")).not_to_have_text(taken)
        says(page, "Somebody else dealt with that input first")
        assert label_of(taken) == "bug"

    first.post(f"/models/{name}/relabel", ids=seen[5], label="bug")
    press(other.locator(".examples li").filter(has_text=seen[5]), "Unlearn")
    confirm(other, "Unlearn")
    says(other, "Somebody else changed this first")
    expect(other.locator(".examples li").filter(has_text=seen[5]).locator(".chip")).to_have_text("bug")
    with page.expect_response("**/claim"):
        tab(page, "Quality")
    assert len(second.post(f"/models/{name}/claim", holder="a third")["examples"]) == 4
    for each in (page, other):
        each.goto("about:blank")  # before their servers stop


@pytest.mark.parametrize(
    ("input", "learned", "waiting"),
    [
        ("mail", ["Subject: a\n\nlunch", "Subject: b\n\ncheap"], "Subject: Zorblatt\n\nhello"),
        ("table", [{"town": "Oslo", "age": 30}, {"town": "Rome", "age": 60}], {"town": "Zorblatt", "age": 5}),
    ],
)
def test_a_message_or_a_row_is_labelled_taken_back_and_erased(page, server, name, input, learned, waiting):
    page.refusals.append(404)
    server.post("/models", name=name, input=input, keep_examples=True)
    server.post("/partial_fit", model=name, inputs=learned, labels=["ham", "spam"])
    server.post(f"/models/{name}/examples", inputs=[waiting])
    page.goto(f"{server.url}/#/models/{name}/label")
    for step, outcome in (("spam", "3 examples"), ("Discard", "The last one was discarded")):
        expect(page.locator(".specimen")).to_contain_text("Zorblatt")
        press(page, step)
        says(page, outcome)
        press(page, "Undo")
        says(page, "1 waiting")
    tab(page, "Erase")
    page.get_by_label("A name").fill("zorb")
    press(page, "Search")
    expect(page.locator(".examples li")).to_contain_text(["Waits for a label"])
    press(page, "Erase 1 example")
    confirm(page, "Erase for good")
    says(page, "Erased 1 example.")
    assert server.get(f"/models/{name}/examples?state=all")["total"] == 2
