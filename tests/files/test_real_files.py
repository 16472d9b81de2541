"""Files in the shapes that people really have, with no option but the label's column."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from bayeskeep import tags
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.datasets.files import File
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.preview import preview
from bayeskeep.training.reading import options_for
from tests.files.conftest import trained
from tests.files.exports import EXPORTS, lines
from tests.files.test_delimited import SEEDED

CASES = Path(__file__).parent / "cases"


def case(name, **options):
    return open_source([CASES / name], ReadOptions(**options))


def labels(source):
    return [tags.shown(example.label) for example in source.examples()]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_rows_labels_and_types(source, tmp_path, name):
    export = EXPORTS[name]
    opened = source(export.content, label_column=export.label_column)
    assert labels(opened) == export.labels
    assert any(f"read {len(export.labels)} rows" in note for note in opened.notes)
    shown = preview(File(tmp_path / "upload", "upload"), ReadOptions(label_column=export.label_column))
    types = {column.lower(): each["type"] for column, each in shown["types"].items()}
    assert {column: types.get(column) for column in export.types} == export.types
    first = next(opened.examples()).input
    assert {column: first[column] for column in export.first} == export.first
    assert isinstance(first, dict) == bool(export.types or export.first)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_model_reads_an_export_again_with_no_option(source, name):
    export = EXPORTS[name]
    opened = source(export.content, label_column=export.label_column)
    options = options_for(trained(opened, kind=None), ReadOptions())
    again = open_source([opened.pieces[0][0].table.file], options)
    assert [each[:2] for each in again.examples()] == [each[:2] for each in opened.examples()]


@pytest.mark.parametrize(
    ("name", "label", "skipped"),
    [
        ("repeated-heading.csv", "Issue Type", None),
        ("tab-padded.csv", None, None),
        ("footer.csv", None, "skipped line 15,"),
        ("long-preamble.csv", None, "skipped 34 lines above line 36"),
        ("short-rows.csv", None, None),
        ("cp1250.csv", None, None),
    ],
)
def test_an_untidy_file_gives_its_twelve_rows(name, label, skipped):
    opened = case(name, label_column=label)
    assert len(labels(opened)) == 12
    assert [skipped in note for note in opened.notes if "skipped" in note] == ([True] if skipped else [])


def test_a_central_european_file_keeps_its_letters():
    assert {*labels(case("cp1250.csv"))} == {"Żywność", "Podróże"}


def test_a_second_header_is_no_example():
    assert {*labels(case("second-header.csv", label_column="Topic"))} == {"bug", "feature", "question"}


def test_a_repeated_heading_holds_a_list():
    assert labels(case("repeated-heading.csv", label_column="Labels"))[:2] == [["web"], ["ui", "web"]]


@pytest.mark.parametrize(("name", "third"), [("doccano.csv", 2), ("nested-choices.csv", 0)])
def test_sets_of_labels_are_tags(name, third):
    assert labels(case(name))[third] == ["bug", "urgent"]


@pytest.mark.parametrize("label", [None, "topic", "annotations"])
def test_label_studios_tasks_are_texts_with_their_choices(label):
    assert next(case("nested.json", label_column=label).examples())[:2] == ("freezes on the inbox", "bug")


def test_prodigys_answers_about_one_label_are_two_classes(read):
    answers = ["accept", "reject", "ignore"]
    content = lines({"text": f"text {n}", "label": "RUDE", "answer": said} for n, said in enumerate(answers))
    assert read(content) == [("text 0", "RUDE"), ("text 1", "not RUDE")]


def test_placeholders_are_rows_without_a_label():
    opened = case("placeholder-label.csv")
    assert {*labels(opened)} == {"bug", "feature", "question"}
    assert "skipped lines 2, 6, 10, 14, 18, 22, 26, 30, 34," in opened.notes[0]
    assert len({*labels(case("placeholder-label.csv", exact_labels=True))}) == 7


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Bug|bug|bug | BUG|Credit  card|credit card|credit card|#N/A", ["bug"] * 4 + ["credit card"] * 3),
        ("NA|EU|EU|NA|APAC", None),
        ("+|-|+|-|0", None),
        ("a|A|b|B", None),
        ("yes|N/A|yes", None),
        ("None|mild|severe", None),
        ("C#|F#|C|Go", None),
        ("Travel;Air|Travel;Rail|Travel|Food;Other|Travel;Other", None),
        ("Food, drink|Food|Rent", None),
        ("[0, 5]|[5, 9]", None),
        ("fare|flight|" * 20 + "flight#fare", None),
        ("a; b|a|b|c; a", [["a", "b"], ["a"], ["b"], ["a", "c"]]),
        ("a;|b;c;|b;", [["a"], ["b", "c"], ["b"]]),
        ("a|b|a, z|b, z", [["a"], ["b"], ["a", "z"], ["b", "z"]]),
        ("bug|bug.|bug|tip|TBD|#NAME?", ["bug", "bug", "bug", "tip"]),
        ("1|1.0|1|0|0.5", ["1", "1", "1", "0", "0.5"]),
        ("[1,2]|[1]|[]", [["1", "2"], ["1"], []]),
    ],
)
def test_what_labels_mean(source, written, meant):
    rows = "".join(f'some text {n},"{label}"\n' for n, label in enumerate(written.split("|")))
    assert labels(source(f"text,label\n{rows}")) == (meant or written.split("|"))


def test_an_empty_cell_has_no_tags_unless_such_rows_are_skipped(source):
    content = "text,label\nall of it,a;b\nthe first,a\nthe second,b\nnot looked at,\nneither one,[]\n"
    assert labels(source(content))[3:] == [[], []]
    assert labels(source(content, skip_unlabelled=True))[3:] == [[]]


def test_a_placeholder_that_may_be_meant_is_mentioned(source):
    assert "1 placeholder, such as NA" in source("text,label\nNew York,NA\nRome,EU\n").notes[-1]


def test_spaces_part_labels_only_in_a_column_of_tags(source):
    rows = "it broke down,bug vip\nit is slow,bug\nadd a map,idea vip\nadd a list,idea\n"
    assert labels(source(f"text,Tags\n{rows}"))[0] == ["bug", "vip"]
    assert labels(source(f"text,label\n{rows}"))[0] == "bug vip"


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", None])
def test_every_json_that_pandas_writes_gives_the_frame(read, orient):
    rows = [({"town": f"NaN{n % 2}", "size": n % 3 or None}, "ab"[n % 2]) for n in range(9)]
    frame = pd.DataFrame([cells | {"label": label} for cells, label in rows])
    saved = frame.to_json(orient=orient) if orient else json.dumps(frame.to_dict("records"))
    assert read(saved) == rows


def test_a_spreadsheets_error_among_amounts_is_a_missing_one(read):
    rows = "".join(f"{n * 7 % 31}.5,{n % 3},{'ab'[n % 2]}\n" for n in range(30))
    found = read(f"amount,items,label\n#DIV/0!,1,a\n{rows}")
    assert [cells["amount"] for cells, _ in found[:3]] == [None, 0.5, 7.5]


def test_a_text_that_is_null_is_empty_as_in_a_csv_file(read):
    assert read('{"text": "hi", "label": "a"}\n{"text": null, "label": "b"}\n')[1] == ("", "b")


def test_notes_quote_no_cell(source):
    rows = "".join(f"{n}.5,{'kA' if n == 3 else n},{'Zed' if n % 3 else 'zed'}{n % 2}\n" for n in range(20))
    opened = source(f"Secret title\n\nsize,age,label\n{rows}Source: Secret\n")
    assert len(opened.notes) > 4
    assert not [
        note
        for note in opened.notes
        for word in ("secret", "zed", "ka")
        if word in note.lower().split("upload")[-1]
    ]


def test_a_date_with_a_months_name_is_a_date():
    model = trained(case("date-as-text.csv"))
    assert (model.spec.columns["date"].unit, model.spec.columns["description"].type) == ("date", "text")


def test_names_without_spaces_are_read_as_words():
    model = trained(case("unspaced.csv"))
    new = open_source([CASES / "unspaced-new.csv"], options_for(model, ReadOptions()))
    assert evaluate([model], new.examples())[0]["accuracy"] == 1


def test_merged_cells_have_their_value():
    regions = [example.input["region"] for example in case("merged.xlsx").examples()]
    assert regions[:21] == ["r0"] * 20 + ["r1"]


def test_a_workbook_is_read_as_it_is_shown(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    hidden, sheet = book.active, book.create_sheet("Customers")
    rows = [["Customers of March"], ["label", "address"], [None, "zip", "town"]]
    for row in (*rows, *(["ab"[n % 2], 501 + n * 10_000, "Holt"] for n in range(4))):
        hidden.append(row), sheet.append(row)
        sheet.cell(sheet.max_row, 2).number_format = "00000"
    for cells in ("A1:C1", "A2:A3", "B2:C2"):
        sheet.merge_cells(cells)
    hidden.sheet_state, book.active = "hidden", 1
    book.save(saved)
    assert read(saved.getvalue())[:2] == [
        ({"zip": zip, "town": "Holt"}, y) for zip, y in (("00501", "a"), ("10501", "b"))
    ]


def test_text_that_parquet_stores_as_bytes_is_text(read):
    pyarrow.parquet.write_table(
        pyarrow.table({"text": ["café".encode()], "label": [b"a"]}), saved := io.BytesIO()
    )
    assert read(saved.getvalue()) == [("café", "a")]


CELLS = {
    "note": st.sampled_from(["ok", "call me back today", "total", "12", "Source: a friend", ""]),
    "size": st.integers(0, 50).map(str) | st.sampled_from(["", "NA"]),
    "day": st.dates().map(str),
    "town": st.sampled_from(["Holt", "Bad Tölz", "Target", "email", ""]),
}


@settings(SEEDED, max_examples=100, suppress_health_check=[*HealthCheck])
@given(
    st.lists(st.sampled_from([*CELLS]), min_size=1, unique=True).flatmap(
        lambda names: st.lists(
            st.fixed_dictionaries(
                {**{name: CELLS[name] for name in names}, "label": st.sampled_from("aabbc")}
            ),
            min_size=6,
            max_size=15,
        )
    ),
    st.sampled_from(["", "Report of March\n\n", "Account,1234\nFrom,2026-01-01\n\n" * 20]),
    st.sampled_from(["", "\nExported on 3 March\n"]),
)
def test_every_labelled_row_of_a_table_is_found_and_nothing_else(source, rows, above, below):
    """An odd row at either end, with a label that no other has, cannot be told from a note."""
    sizes = Counter(
        cells[-1] for cells in {(*(row[n] for n in CELLS if n in row), row["label"]) for row in rows}
    )
    rows = [row for row in rows if sizes[row["label"]] > 1]
    assume(4 <= len(rows) <= 2 * sum(all(row.values()) for row in rows))
    saved = io.StringIO()
    csv.writer(saved).writerows([[*rows[0]], *(map(row.get, rows[0]) for row in rows)])
    opened = source(above + saved.getvalue() + below, input="text", text_column="label", label_column="label")
    assert [dict(example.cells) for example in opened.examples()] == rows
