"""A model reads later files, requests and its own export as it read the file that it was trained on."""

import json
from dataclasses import asdict
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayeskeep import NaiveBayes, tags
from bayeskeep.client import frames
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.datasets.exporting import exported
from bayeskeep.errors import BadExample
from bayeskeep.features.table import TableVectorizer
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from bayeskeep.training.reading import options_for, options_to_train
from bayeskeep.training.recipe import Recipe
from tests.files.conftest import refused, trained

CASES = Path(__file__).parent / "cases"
TICKETS = "key,subject,body,teams,category\n" + "".join(
    f"T{n},word{n % 2},a longer text number {n},{['access & billing', 'access', 'billing'][n % 3]},x{n % 2}\n"
    for n in range(9)
)
CHOSEN = {"text_column": "subject", "label_column": "teams", "id_column": "key", "label_separator": "&"}
PAYMENTS = "day;zip;amount;kind\n13/01/2026;10115;1.200,50;rent\n14/01/2026;80331;12,5;food\n"


def read_cell(model, column, cell):
    """The number that a request's cell counts as."""
    read = {name: each.as_read for name, each in model.spec.columns.items()}  # also those with no weight
    vectorizer = TableVectorizer(model.spec.replace(columns=read))
    return vectorizer.tidied([{column: cell}], model.counts.columns)[0][column]


def stored(source, **recipe):
    return file.load(file.dump(trained(source, **recipe)))


@pytest.fixture(params=["evaluate", "retrain"])
def later(request, tmp_path):
    """The options travel as JSON, as they do to the command line."""

    def read(model, content, **options):
        given = ReadOptions(**options)
        given = (
            options_for(model, given)
            if request.param == "evaluate"
            else options_to_train(given, Recipe(), model)
        )
        (path := tmp_path / "later").write_bytes(content.encode() if isinstance(content, str) else content)
        opened = open_source([path], ReadOptions(**json.loads(json.dumps(asdict(given)))))
        return [(each.input, tags.shown(each.label), each.id) for each in opened.examples()]

    return read


def test_the_columns_and_the_tags_separator_are_remembered(source, later):
    model = stored(source(TICKETS, **CHOSEN))
    assert later(model, TICKETS)[0] == ("word0", ["access", "billing"], "T0")
    assert later(model, TICKETS, text_column="body", id_column="category")[0][::2] == (
        "a longer text number 0",
        "x0",
    )
    assert later(model, 'id,text,label\n7,hello,"[""access""]"\n') == [("hello", ["access"], "7")]


def test_the_decimal_mark_the_order_of_dates_and_the_types_are_remembered(source, later):
    model = stored(source(PAYMENTS, label_column="kind", column_type=["zip=category"]))
    row = {"day": "2026-04-03", "zip": "20095", "amount": 2500}
    assert later(model, "day;zip;amount;kind\n03/04/2026;20095;2.500;Rent\n") == [(row, "rent", None)]
    assert (
        later(model, 'day,zip,amount,kind\n04/03/2026,20095,"2,500",rent\n04/30/2026,1,2.5,food\n')[0][0]
        == row
    )
    assert (
        later(model, "day;zip;amount;kind\n04/03/2026;20095;2,500;rent\n", decimal=".", day_first=False)[0][0]
        == row
    )
    assert np.array_equal(*model.score([row, row | {"day": "03/04/2026", "amount": "2.500"}]).joint)


def test_numbers_are_matched_by_their_names(source, later):
    model = stored(source("a,b,label\n1,2,x\n3,4,y\n", input="numbers"))
    assert later(model, "label,b,a\nx,2,1\n") == later(model, "p,q,label\n1,2,x\n") == [([1, 2], "x", None)]


@pytest.mark.parametrize("kind", [None, "gaussian", "multinomial"])
@pytest.mark.parametrize(("mark", "typed"), [(",", ["2.500", " 1,5"]), (".", ["2,500", "1.5"])])
def test_a_row_of_numbers_may_be_typed_as_the_file_wrote_them(source, kind, mark, typed):
    rows = "".join(f"{n}{mark}5;{n * n}{mark}25;{'ab'[n % 2]}\n" for n in range(30))
    model = stored(source(f"x;y;label\n{rows}", input="numbers", kind=kind), kind=kind)
    assert np.array_equal(*model.score([typed, [2500, 1.5]]).joint)
    assert model.reader.as_taught([typed]) == [[2500, 1.5] if mark == "," else typed]
    with pytest.raises(BadExample, match="holds numbers"):
        model.score([["many", 1]])


@pytest.mark.parametrize("kind", [None, "mixed"])
@pytest.mark.parametrize("name", ["books.xlsx", "books-ka.xlsx"])
def test_a_request_is_read_as_the_workbook_was(name, kind):
    model = stored(open_source([CASES / name], ReadOptions(kind=kind)), kind=kind)
    assert read_cell(model, "amount", "2.500") == 2500
    assert read_cell(model, "date", "03.04.2026") == (date(2026, 4, 3) - date(1970, 1, 1)).days
    assert (read_cell(model, "amount", "K.A.") is None) == (name == "books-ka.xlsx")
    assert np.array_equal(*model.score([{"amount": "2.500"}, {"amount": 2500}]).joint)


def test_any_column_can_be_given_any_type(source):
    rows = "".join(f"{n % 3 or 'about 9'},{n}0,w{n},{n % 2}\n" for n in range(9))
    given = ["size=number", "code=text", "word=text"]
    model = trained(source(f"size,code,word,label\n{rows}", column_type=given))
    assert model.counts.columns == {"size": "number", "code": "text", "word": "text"}
    with_id = source(f"id,code,word,label\n{rows}", column_type=["id=category"])
    assert next(with_id.examples()).input["id"] == "about 9"
    for wrong, said in (
        ("word=number", "none of its cells"),
        ("nothing=text", "no column"),
        ("size", "as in"),
    ):
        with refused(said):
            source(f"size,code,word,label\n{rows}", column_type=[wrong])


@pytest.mark.parametrize(
    ("cell", "same"),
    {
        "31.12.2021 16:44:00": "2021-12-31T16:44", "01.02.2026": "2026-02-01", "5. März 2026": "2026-03-05",
        "3 de abril de 2026": "2026-04-03", "2026. 3. 4.": "2026-03-04",
        "Mar 4, 2026 at 3:00 p.m. EST": "2026-03-04T15:00",
        "Rs. 1,23,456.50": 123456.5, "£12.50 DR": -12.5, "12,50 kr.": 12.5, "- 12,- €": None,
    }.items(),
)  # fmt: skip
def test_a_lesson_reads_dates_and_amounts_as_a_file_does(cell, same):
    model = Model(resolve("table"))
    model.learn([{"x": cell}], ["a"])
    assert model.counts.columns["x"] == ("number" if same else "text")
    assert same is None or read_cell(model, "x", cell) == read_cell(model, "x", same)


def test_a_stored_way_of_reading_cells_stays_as_it_was():
    model = Model(resolve("table", columns={"x": "number"}).replace(cells="natural/1"))
    assert read_cell(model, "x", "12.50 DR") == 12.5
    with pytest.raises(BadExample, match="day or the month first"):
        model.learn([{"x": "01.02.2026"}], ["a"])


def test_a_request_may_be_nested_as_the_file_was(source):
    rows = [{"user": {"plan": plan}, "tags": ["x", plan], "label": plan} for plan in ("gold", "free")]
    model = trained(source(json.dumps(rows * 2), input="table"))
    assert model.score([{"user": row["user"]} for row in rows]).predictions() == ["gold", "free"]
    assert model.score([{"tags": row["tags"]} for row in rows]).predictions() == ["gold", "free"]


def export(model, examples, format):
    rows = [{"id": f"e{n}", "input": x, "label": tags.shown(y)} for n, (x, y) in enumerate(examples)]
    return b"".join(exported(rows, model.spec, [*model.counts.columns], format))


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        (CASES / "growth.csv").read_text(),
        (CASES / "doccano.csv").read_text(),
        (CASES / "date-as-text.csv").read_text(),
        'text,label\n"=1+1, they said",+\n@you,-\n\'\'=a guarded guard,+\n"two\nlines",-\n',
        "price;label;category\n1,659;a;x\n12,000;b;y\n1,709;b;x\n0,125;a;y\n",
    ],
    ids=["formulas", "tags", "dates", "texts", "three decimals"],
)
def test_an_export_trains_the_same_model(source, later, format, content):
    opened = source(content, label_column="category" if content.startswith("price") else None)
    model, examples = trained(opened), [each[:2] for each in opened.examples()]
    saved = export(model, examples, format)
    again = trained(source(saved))
    assert again.counts.tally().as_dict() == model.counts.tally().as_dict()
    assert [each[:2] for each in later(model, saved)] == [(x, tags.shown(y)) for x, y in examples]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_has_lessons_as_the_model_read_them(source, format):
    rows = "".join(f"please refund order number {n};1{n}/01/2026;{n},5;{'ab'[n % 2]}\n" for n in range(3, 9))
    opened = source(f"text;day;amount;label\n{rows}")
    taught = [({"amount": "2.500", "day": "03/04/2026"}, "a"), ("a bare text", "new")]
    saved = export(trained(opened), [*(each[:2] for each in opened.examples()), *taught], format)
    assert [each[:2] for each in source(saved).examples()][-2:] == [
        ({"text": None, "day": "2026-04-03", "amount": 2500}, "a"),
        ({"text": "a bare text", "day": None, "amount": None}, "new"),
    ]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_a_frame_stands_for_a_file_or_a_list(make):
    texts, days = ["refund my order", "reset my password"], ["31.12.2021", "01.02.2022"]
    frame = make({"Body": texts, "size": [1.5, None], "day": days, "label": [0, 1]})
    with frames.as_file(frame) as (path, name):
        rows = [each[:2] for each in open_source([path], ReadOptions()).examples()]
    assert rows[1] == ({"body": texts[1], "size": None, "day": "2022-02-01"}, 1)
    assert name.endswith(".jsonl") and not path.exists()
    for given, headings in ((frame[["Body"]], None), (frame, {"inputs": ["body"]})):
        assert frames.listed_inputs(given, {"input": "text", "headings": headings}) == texts
    for fitted, asked in ((frame[["Body"]], texts), (texts, frame[["Body"]]), (frame[["Body", "day"]],) * 2):
        assert NaiveBayes().fit(fitted, frame["label"]).predict(asked).tolist() == [0, 1]
