import io
import re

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
    trained,
)
from tests.meaning.conftest import ENCODER, LABELS, TEXTS
from tests.servers import Server, bayeskeep_after, run

# A job waits until it is stopped, so that a test has time to act on it.
ENDLESS_JOBS = """
import time
from bayeskeep import budget
from bayeskeep.service.jobs.runner import Jobs

def wait(self, accepted):
    while True:
        budget.check()
        time.sleep(0.05)

Jobs._result = wait
"""


def test_a_second_file_is_announced_counts_once_and_is_undone(page, server, name):
    header, rows = ("note", "team", "label"), [(text, team, "x") for text, team in TICKETS]
    page.goto(f"{trained(server, name, rows, header, '--label-column team --text-column note')}/train")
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
    page.get_by_label("Use of size").select_option("category")
    says(page, "0 numeric and 2 other columns")

    choose_csv(page, [("3,750", "Oslo", "a"), ("4,250", "Rome", "b")] * 3, ("mass", "town", "label"))
    says(page, "See “Decimal mark”")
    check_accessible(page)
    page.get_by_label("Decimal mark").select_option(".")
    expect(page.get_by_label("Use of mass").locator("option")).to_contain_text(["A number", "Text"])
    with page.expect_request(re.compile("column_type=town%3Dtext")):
        page.get_by_label("Use of town").select_option(label="Text")
    page.get_by_label("Use of town").select_option("ignore")
    says(page, "1 numeric and 0 other columns")

    for label in ("账单", "a_folder_with_a_long_name" * 5):
        (tmp_path / label).mkdir()
        (tmp_path / label / "1.txt").write_text("some words")
    page.locator("[webkitdirectory]").set_input_files(tmp_path)
    expect(page.get_by_role("rowheader", name="账单")).to_be_visible()
    expect(page.get_by_role("rowheader", name="a_folder_with")).to_be_visible()


def test_mailboxes_are_trained_with_the_classes_that_they_were_given_last(page, server, name):
    page.goto(f"{server.url}/#/new")
    for box, guess in (("not-spam.mbox", "ham"), ("Junk", "spam"), ("Archive", "")):
        mail = (
            f"From a Mon Jan  1 00:00:00 2024\nFrom: a@example.com\nSubject: {box} {n}\n\nHi\n\n"
            for n in range(3)
        )
        choose(page, box, "".join(mail).encode())
        expect(page.get_by_label(f"Class of {box}")).to_have_value(guess)
    page.get_by_label("Class of Archive").fill("spam")
    press(page, "Use these mailboxes")
    expect(page.get_by_role("button", name="Train")).to_be_visible()
    page.get_by_label("Class of Archive").fill("ham")
    expect(page.get_by_role("button", name="Train")).to_have_count(0)
    press(page, "Use these mailboxes")
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Train")
    says(page, "Version 1 went live")
    assert server.get(f"/models/{name}")["class_examples"] == [6, 3]


def test_a_file_whose_ids_start_again_is_new(page, server, name):
    header = ("id", "text", "label")
    address = trained(server, name, [(n, *row) for n, row in enumerate(TICKETS)], header, "--id-column id")
    page.goto(f"{address}/train")
    choose_csv(page, [(n, f"{text} again", label) for n, (text, label) in enumerate(TICKETS)], header)
    says(page, "This will add 30 examples. Other examples have the ids of 30 rows, which get new ones.")


def test_a_file_that_the_preview_refuses_is_not_trained_and_tags_are_pointed_out(page, server, name):
    rows = [(text, f"{label}|{'open' if n % 3 else 'shut'}") for n, (text, label) in enumerate(TICKETS)]
    rows.insert(5, ("no label here", ""))
    page.goto(f"{server.url}/#/new")
    choose_csv(page, rows)
    says(page, "has no label")
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Train")
    says(page, "The file cannot be used yet")
    assert server.get(f"/jobs?model={name}")["jobs"] == []
    page.get_by_label("Skip rows with no label").check()
    press(page, "Read them as several tags")
    expect(page.get_by_text("like several tags")).to_have_count(0)

    page.reload()
    says(page, "Choose tickets.csv again")
    choose_csv(page, rows)
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    press(page, "Train")
    follow(page, "Try it")
    says(page, "4 tags · ")


def test_a_failed_job_leads_back_to_its_file_and_is_dismissed(page, server, name):
    page.goto(f"{server.url}/#/new")
    choose_csv(page, TICKETS[:1])
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Train")
    follow(page, "Back to the file")
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    says(page, "The last try failed")
    follow(page, "Models")
    press(page, f"Dismiss: Training {name}")
    expect(page.get_by_role("link", name=f"Training {name}")).to_have_count(0)
    assert server.get(f"/jobs?model={name}")["jobs"] == []


def test_a_running_job_is_not_started_twice_and_tells_of_a_cancel_a_kill_and_a_deletion(page, tmp_path):
    def start():
        page.goto(f"{server.url}/#/models/m/train")
        choose_csv(page, TICKETS)
        page.get_by_label("What to do with it").select_option("retrain")
        press(page, "Train")
        confirm(page, "Train anew")
        says(page, "It goes on if you leave this page.")

    page.refusals += [404, "ERR_"]
    with Server(tmp_path, program=bayeskeep_after(ENDLESS_JOBS)) as server:
        taught(server, "m")
        start()
        page.go_back()
        says(page, "Your file is being trained on")
        expect(page.get_by_role("button", name="Train", exact=True)).to_have_count(0)
        page.go_forward()
        says(page, "In progress")
        press(page, "Cancel: Training m")
        says(page, "It was cancelled")

        start()
        server.call("DELETE", "/models/m")
        says(page, "the model was deleted")

        taught(server, "m")
        start()
        server.kill()
        says(page, "the job may have stopped")
        expect(page.get_by_role("progressbar")).to_be_hidden()
        page.goto("about:blank")


def test_a_rebuild_adds_an_encoder_and_answers_then_show_their_nearest_examples(page, tmp_path):
    run(tmp_path, "encoders", "add", ENCODER)
    with Server(tmp_path) as server:
        page.goto(f"{taught(server, 'm', [*zip(TEXTS, LABELS, strict=True)])}/train")
        page.get_by_label("Encoder").select_option(ENCODER)
        press(page, "Rebuild")
        follow(page, "Try it")
        page.get_by_label("Text", exact=True).fill("thunderstorm forecast")
        page.reload()
        says(page, "Nearest in meaning")
        says(page, "heavy rain today")
        check_accessible(page)
        page.goto(f"{server.url}/#/models/m/try?tenant=acme")
        says(page, "For the tenant acme")
        page.get_by_label("Another class").fill("warning")
        press(page, "Teach")
        expect(page.locator(".winner")).to_have_text("warning")
        follow(page, "Quality")
        expect(page.locator(".matrix a")).to_have_text(["1"])
        page.goto("about:blank")
