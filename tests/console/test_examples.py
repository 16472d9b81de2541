import re

from playwright.sync_api import expect

from tests.console.steps import (
    TICKETS,
    check_accessible,
    confirm,
    follow,
    kept_in,
    lose_reply,
    press,
    says,
    tab,
    taught,
    trained,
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


def test_counts_and_the_export_follow_a_relabelling_and_its_undo(page, server, name):
    page.goto(f"{taught(server, name)}/examples?label=bug")
    rows, options = page.locator(".examples li"), page.get_by_label("Class").locator("option")
    press(rows.first, "Relabel")
    page.get_by_label("New class").fill("billing")
    confirm(page, "Relabel")
    expect(rows).to_have_count(14)
    expect(options).to_have_text(["Every class", "bug (14)", "billing (16)"])
    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.path().read_text().count("crashes") == 14
    press(page, "Undo")
    expect(rows).to_have_count(15)
    expect(options).to_contain_text(["bug (15)"])


def test_a_cell_of_the_matrix_opens_the_examples_that_it_counts_also_after_a_rename(page, server, name):
    rows = [*TICKETS * 2, *((f"please refund my invoice, order {n}", "bug") for n in range(100, 108))]
    trained(server, name, rows, flags="--test-size 0.2 --refit")
    server.post(f"/models/{name}/rename_class", old="bug", new="fault")
    page.goto(f"{server.url}/#/models/{name}/quality")
    expect(page.locator(".matrix thead th")).to_have_text(["billing", "fault"])
    says(page, "On held-out rows")
    check_accessible(page)
    links = page.locator(".matrix a").evaluate_all("all => all.map((a) => [a.href, Number(a.textContent)])")
    assert sum(count for _, count in links) == 68
    for address, count in links:
        page.goto(address)
        expect(page.locator(".selection [role=status]")).to_have_text(re.compile(f"^{count} example"))


def test_a_person_is_erased_in_every_state_and_nothing_stays_in_the_tab(page, server, name):
    page.refusals.append(404)
    address, person = taught(server, name), "Zorblatt"
    server.post("/partial_fit", model=name, inputs=f"{person} wrote before", labels="bug", ids="old")
    server.post(f"/models/{name}/versions", note="with the person")
    server.post("/unlearn", model=name, ids="old")
    server.post(
        f"/models/{name}/examples", inputs=[f"{person} waits", f"{person} waits too", f"{person} also"]
    )
    page.goto(address)
    page.get_by_label("Text", exact=True).fill(f"{person} wants a refund")
    press(page, "billing")
    says(page, "Learned as")
    tab(page, "Label")
    page.keyboard.press("Enter")
    says(page, "2 waiting")
    tab(page, "Erase")
    page.get_by_label("A name").fill(person[:6])
    press(page, "Search")
    expect(page.locator(".examples li")).to_have_count(5)
    says(page, "Unlearned, but still stored")
    check_accessible(page)
    press(page, "Erase 5 examples")
    confirm(page, "Erase for good")
    says(page, "Erased 5 examples.")
    says(page, "2 classes · 30 examples")
    for each in ("Erase", "Try", "Label"):
        tab(page, each)
        assert person[:6] not in kept_in(page)
    page.keyboard.press("u")
    tab(page, "Try")
    page.get_by_label("Text", exact=True).fill(f"{person} waits")
    press(page, "bug")
    says(page, "will not learn it again")
    assert server.get(f"/models/{name}/examples?state=all&q={person}")["total"] == 0


def test_an_example_is_erased_while_learning_is_off(page, server, name):
    address = taught(server, name)
    server.call("PATCH", f"/models/{name}", learning=False)
    page.goto(f"{address}/examples")
    page.get_by_label("Select", exact=True).first.check()
    expect(page.get_by_role("button", name="Relabel")).to_have_count(0)
    press(page, "Erase 1")
    confirm(page, "Erase for good")
    says(page, "2 classes · 29 examples")
