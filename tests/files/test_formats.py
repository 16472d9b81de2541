import gzip
import io
import json
import pickle
import zipfile
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from bayeskeep.errors import Invalid, TooLarge
from tests.files.conftest import refused

ROWS = [{"text": f" café\u2028number {i}\n", "label": i % 3} for i in range(50)]
EXAMPLES = [(row["text"], row["label"]) for row in ROWS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def parquet(rows):
    saved = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), saved)
    return saved.getvalue()


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def zipped(name, content):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr(name, content)
    return saved.getvalue()


SAVED = {
    "lines": LINES,
    "gzipped lines": gzip.compress(LINES.encode()),
    "zipped lines": zipped("data/rows.jsonl", LINES),
    "lines with a mark": LINES.encode("utf-8-sig"),
    "utf-16 lines": LINES.encode("utf-16"),
    "list": json.dumps(ROWS, indent=2),
    "wrapped list": json.dumps({"version": 1, "data": ROWS}),
    "columns": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "parquet": parquet(ROWS),
    "gzipped parquet": gzip.compress(parquet(ROWS)),
}


@pytest.mark.parametrize("form", SAVED)
def test_typed_formats_keep_characters_and_label_types(read, form):
    assert read(SAVED[form]) == EXAMPLES


@pytest.mark.parametrize(  # each shard of Parquet starts a process
    ("form", "n"), [(form, n) for form in SAVED for n in ([3] if "parquet" in form else [2, 7, 64])]
)
def test_shards_hold_every_example_once_under_its_own_line(source, form, n):
    whole = source(SAVED[form])
    shards = pickle.loads(pickle.dumps(whole.shards(n)))
    assert len(shards) == n
    assert sorted(e[:4] for shard in shards for e in shard.examples()) == sorted(
        e[:4] for e in whole.examples()
    )


def test_parquet_keeps_uuids_and_time_zones_and_reads_past_one_batch(source):
    time, ids = (
        datetime(2026, 3, 1, 0, 30, tzinfo=ZoneInfo("Europe/Paris")),
        [UUID(int=n) for n in range(2500)],
    )
    saved = io.BytesIO()
    columns = {"id": pyarrow.array([id.bytes for id in ids], pyarrow.uuid()), "at": [time] * len(ids)}
    pyarrow.parquet.write_table(
        pyarrow.table(columns | {"label": ["a"] * len(ids)}), saved, row_group_size=1000
    )
    examples = list(source(saved.getvalue(), id_column="id").examples())
    assert [example.id for example in examples] == [*map(str, ids)]
    assert examples[-1].input["at"].startswith("2026-03-01")


@pytest.mark.parametrize("form", ["lines", "gzipped lines", "list", "parquet"])
def test_progress_adds_up_to_the_size(source, form):
    opened, steps = source(SAVED[form]), []
    list(opened.examples(steps.append))
    assert sum(steps) == opened.size


def test_one_bare_list_of_numbers_is_one_input(read):
    assert read("[9, 1]\n", labelled=False) == [([9, 1], None)]


def test_lists_of_numbers_are_numbers(source):
    opened = source('{"x": [1, null], "label": true, "key": 7}\n', id_column="key")
    assert opened.input == "numbers"
    assert [example[:3] for example in opened.examples()] == [([1.0, None], True, "7")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{oops", "is not JSON"),
        ('{"label": 1}', ".*has no text"),
        ('{"text": "a", "label": 0.5}', "has the label"),
    ],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(Invalid, match=f"line 51 ?{message}"):
        read(LINES + line)


def test_a_workbook_is_read_below_its_title(source):
    rows = [[], [None, "Survey"], [], [None, "Text", "Label"], [None, "see you soon", 1], [None, 42, 0]]
    examples = list(source(workbook(data=rows)).examples())
    assert [(e.input, e.label, e.where[-5:]) for e in examples] == [
        ("see you soon", "1", "row 5"),
        ("42", "0", "row 6"),
    ]


def test_a_workbook_of_several_sheets_needs_the_flag(read):
    content = workbook(old=[["text", "label"], ["a", "x"]], new=[["text", "label"], ["b", "y"]])
    with refused("has the sheets", "sheet"):
        read(content)
    assert read(content, sheet="New") == [("b", "y")]


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD9000"] = "x"
    book.save(saved)
    with pytest.raises(TooLarge, match="delete the cells outside the table"):
        read(saved.getvalue())


@pytest.mark.parametrize("content", [parquet(ROWS), workbook(data=[["a"]])], ids=["parquet", "excel"])
def test_a_file_cut_short_is_refused(read, content):
    with pytest.raises(Invalid, match="again"):
        read(content[:-40])
