import io

import openpyxl
from playwright.sync_api import expect

from tests.console.steps import (
    TICKETS,
    check_accessible,
    choose,
    choose_csv,
    confirm,
    follow,
    press,
    says,
    taught,
)
from tests.meaning.conftest import ENCODER, LABELS, TEXTS
from tests.servers import Server, run


def test_a_second_file_is_announced_counts_once_and_is_undone(page, server, name):
    header, rows = ("note", "team", "label"), [(text, team, "x") for text, team in TICKETS]
    first = "\n".join(map(",".join, [header, *rows]))
    query = {"mode": "retrain", "label_column": "team", "text_column": "note"}
    server.http.post(f"/models/{name}/train", content=first, params=query)
    page.goto(server.url)
    follow(page, f"Training {name}")
    follow(page, "Try it")
    follow(page, "Train")
    more = [*rows[:3], ("where is my parcel", "post", "x")]
    choose_csv(page, more, header)
    says(page, "This will add 1 example. It brings 1 new class: post. The model has 3 rows of it already")
    page.get_by_label("What to do with it").select_option("retrain")
    choose_csv(page, more, header)
    expect(page.get_by_label("What to do with it")).to_have_value("retrain")
    page.get_by_label("What to do with it").select_option("add")
    press(page, "Train")
    says(page, "It gained 1 new class: post.")
    page.go_back()
    choose_csv(page, more, header)
    says(page, "This will add nothing.")
    check_accessible(page)

    page.reload()
    follow(page, f"Adding a file to {name}")
    press(page, "Undo")
    confirm(page, "Unlearn them")
    says(page, "no longer holds what this file taught it")
    assert server.get(f"/models/{name}")["class_examples"] == [15, 15]


def test_every_choice_about_a_file_has_a_control(page, server, tmp_path):
    page.goto(f"{server.url}/#/new")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Two")):
        for row in [("size", "town", "label"), *[(30, "Oslo", "a"), (40, "Rome", "b")] * 3]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    choose(page, "客户数据2026.xlsx", saved.getvalue())
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    page.get_by_label("Sheet").select_option("Two")
    page.get_by_label("Use of size").select_option("category_columns")
    says(page, "0 numeric and 2 other columns")

    choose_csv(page, [("3,750", "Oslo", "a"), ("4,250", "Rome", "b")] * 3, ("mass", "town", "label"))
    says(page, "choose the “Decimal mark”")
    check_accessible(page)
    page.get_by_label("Decimal mark").select_option(".")
    page.get_by_label("Use of town").select_option("ignore_columns")
    says(page, "1 numeric and 0 other columns")

    for label in ("账单", "a_folder_with_a_long_name" * 5):
        (tmp_path / label).mkdir()
        (tmp_path / label / "1.txt").write_text("some words")
    page.locator("[webkitdirectory]").set_input_files(tmp_path)
    expect(page.get_by_role("rowheader", name="账单")).to_be_visible()
    expect(page.get_by_role("rowheader", name="a_folder_with")).to_be_visible()

    for box in ("Inbox", "Junk"):
        choose(
            page,
            box,
            f"From a Mon Jan  1 00:00:00 2024\nFrom: a@example.com\nSubject: {box}\n\nHi\n\n".encode() * 2,
        )
        expect(page.get_by_label(f"Class of {box}")).to_be_visible()
    press(page, "Use these mailboxes")
    expect(page.get_by_role("rowheader")).to_have_text(["ham", "ham", "spam", "spam"])


def test_the_preview_names_what_is_wrong_with_the_labels(page, server):
    page.goto(f"{server.url}/#/new")
    choose_csv(page, [*TICKETS, ("both", "billing; bug"), ("shouted", "BUG"), ("no label here", "")])
    says(page, "has no label")
    page.get_by_label("Skip rows with no label").check()
    says(page, "differ only in case")
    says(page, "looks like several tags")
    page.get_by_label("Between several tags").select_option(";")
    expect(page.get_by_text("looks like several tags")).to_have_count(0)


def test_a_failed_job_leads_back_to_its_file(page, server, name):
    page.goto(f"{server.url}/#/new")
    choose_csv(page, [*TICKETS * 170, ("no label, past what the preview reads", "")])
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("tick “Skip rows with no label”")
    follow(page, "Back to the file")
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    expect(page.get_by_label("Skip rows with no label")).to_be_visible()


def test_a_rebuild_outlasts_a_reload_and_keeps_a_lesson_taught_meanwhile(page, server, name):
    page.goto(f"{taught(server, name)}/train")
    press(page, "Rebuild")
    says(page, "It goes on if you leave this page.")
    page.reload()
    says(page, "Expected accuracy")
    server.post("/partial_fit", model=name, inputs="where is my parcel", labels="post")
    press(page, "Switch to it")
    says(page, "is live, with every lesson")
    model = server.get(f"/models/{name}")
    assert (model["based_on_version"], model["class_examples"]) == (1, [15, 15, 1])


def test_a_rebuild_adds_an_encoder_and_answers_then_show_their_nearest_examples(page, tmp_path):
    run(tmp_path, "encoders", "add", ENCODER)
    with Server(tmp_path) as server:
        page.goto(f"{taught(server, 'm', [*zip(TEXTS, LABELS, strict=True)])}/train")
        page.get_by_label("Encoder").select_option(ENCODER)
        press(page, "Rebuild")
        press(page, "Switch to it")
        says(page, "is live, with every lesson")
        follow(page, "Try and teach")
        page.get_by_label("Text", exact=True).fill("thunderstorm forecast")
        page.reload()
        says(page, "Nearest in meaning")
        says(page, "heavy rain today")
        check_accessible(page)
        page.goto("about:blank")
