"""What cells and columns mean, from a file and in a request."""

import csv
import io
import random
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.errors import BadExample, TooLarge
from bayeskeep.features.cell_reading import amount, days
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.reading import options_for
from tests.files.conftest import refused, trained
from tests.servers import run

CASES = Path(__file__).parent / "cases"
REVIEWS = ["the parcel came late and was torn", "a lovely thing that fits me well"]


def table(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *rows])
    return text.getvalue()


def test_payees_are_read_as_words():
    model = trained(open_source([CASES / "bank.csv"], ReadOptions()))
    new = open_source([CASES / "bank-new.csv"], options_for(model, ReadOptions()))
    assert evaluate([model], new.examples())[0]["accuracy"] == 1


@pytest.mark.parametrize("kind", [None, "categorical", "mixed", "aode"])
def test_a_cell_gives_the_same_answer_from_a_file_and_in_a_request(source, kind):
    cells = [" gold", "gold ", "NA", "?", "silver"]
    text = table(["plan", "size", "label"], [[cell, "big", cell.strip() == "gold"] for cell in cells * 4])
    model = trained(source(text, kind=kind), kind=kind)
    from_file = model.score([example.input for example in source(text).examples()][:5]).joint
    assert np.array_equal(model.score([{"plan": cell, "size": "big"} for cell in cells]).joint, from_file)
    assert from_file[0].argmax() != from_file[4].argmax()


@pytest.mark.parametrize(("kind", "unseen"), [(None, ["Mars"]), ("mixed", ["dream", "Dream ", "Mars"])])
def test_a_category_matches_in_any_spelling_unless_a_kind_is_named(kind, unseen):
    model = Model(resolve("table", kind))
    model.learn([{"island": name} for name in ("Dream", "Biscoe", "Biscoe")], ["a", "b", "b"])
    for cell in ("Dream", "dream", "Dream ", "Mars"):
        assert model.score([{"island": cell}]).predictions() == ["b" if cell in unseen else "a"]
        warning = f"The model has never seen {cell!r} in column 'island', so that was left out."
        assert model.remarks([{"island": cell}]) == [warning] * (cell in unseen)


@pytest.mark.parametrize(
    ("cell", "read"),
    {
        "$12": (12, "$"), "-$1,200.50": (-1200.5, "$"), "($3)": (-3, "$"), "12 USD": (12, "$"),
        "€ 7": (7, "€"), "5%": (5, "%"), "39.1 mm": (39.1, "mm"), "80km/h": (80, "km/h"),
        "A4": None, "12 Mill Road": None,
    }.items(),
)  # fmt: skip
def test_amounts(cell, read):
    assert amount(cell, ".") == read


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-04", "2026/3/4", "4/3/2026", "04.03.26", "4 March 2026", "Mar 4, 2026", "4-Mar-26",
        "Wed, 4th Mar 2026", "2026年3月4日", "2026-03-04T01:00:00+01:00", "04/03/2026 12:00 AM",
    ],
)  # fmt: skip
def test_dates(cell):
    assert days(cell, day_first=True) == (date(2026, 3, 4) - date(1970, 1, 1)).days


def sales(money, spelling, separator=","):
    chance, rows = random.Random(0), []
    for _ in range(80):
        price, day = chance.randrange(200, 4000) / 2, chance.randrange(300)
        when = format(date(2026, 1, 1) + timedelta(day), spelling)
        rows.append([money(price), when, f"{chance.randrange(30)}%", price + 5 * day > 1700])
    return table(["price", "sold", "off", "label"], rows, separator)


@pytest.mark.parametrize(
    "text",
    [
        sales("${:,.2f}".format, "%m/%d/%Y"),
        sales(lambda price: f"{price:.2f} €".replace(".", ","), "%d.%m.%Y", ";"),
        sales("{} kg".format, "%d %B %Y"),
    ],
    ids=["american", "german", "spelled"],
)
def test_every_spelling_of_money_and_dates_gives_one_model(source, text):
    clean, model = trained(source(sales(str, "%Y-%m-%d"))), trained(source(text))
    assert set(model.counts.columns.values()) == {"number"}
    assert model.counts.tally().as_dict() == clean.counts.tally().as_dict()


def test_a_request_may_spell_amounts_and_dates_but_not_leave_them_in_doubt(source):
    american, iso = (trained(source(sales("${}".format, form))) for form in ("%m/%d/%Y", "%Y-%m-%d"))
    rows = [{"price": 1200, "sold": "2026-03-04"}, {"price": "$1,200", "sold": "03/04/2026"}]
    assert np.array_equal(*american.score(rows).joint)
    with pytest.raises(BadExample, match="day or the month first"):
        iso.score(rows)
    with pytest.raises(BadExample, match=r"holds amounts in '\$'"):
        iso.score([{"price": "€12"}])


def test_a_file_whose_dates_are_all_ambiguous_is_told_so(source):
    opened = source("day,n,label\n01/02/2026,1,a\n03/04/2026,1,b\n")
    assert not opened.features["day"]
    assert any("day or the month first" in note for note in opened.notes)


@pytest.mark.parametrize("id_of", [str, lambda n: 7000 + n * n, "T-{:04}".format, lambda n: n * 7 % 60])
def test_a_column_that_numbers_the_rows_is_left_out(source, id_of):
    text = table(["ticket", "size", "label"], [[id_of(n), n * 5 % 7, "ab"[n // 30]] for n in range(60)])
    assert source(text).features == {"size": True}
    assert 'left out the columns that number or name the rows: "ticket"' in source(text).notes
    assert "ticket" in source(text, kind="mixed").features


def test_a_text_stays_alone_beside_ids_and_another_name_for_its_label(source):
    rows = [[n, f"{REVIEWS[n % 2]} {n}", ("bad", "good")[n % 2], n % 2] for n in range(30)]
    assert source(table(["row", "text", "label_text", "label"], rows)).input == "text"


def test_a_column_of_counts_that_is_named_text_is_one_of_many():
    opened = open_source([CASES / "counts-small.csv"], ReadOptions(label_column="Prediction"))
    assert opened.features == dict.fromkeys(["the", "text", "class", "free"], True)


def test_thousands_of_number_columns_are_numbers(source):
    text = table([*(f"c{n}" for n in range(3000)), "label"], [[n % 2] * 3001 for n in range(4)])
    assert source(text).input == "numbers"
    with refused("3,000 columns", "input", error=TooLarge):
        source(text, input="table")


def test_the_command_line_uses_every_column_unless_told_otherwise(server, name, tmp_path):
    rows = [[f"note {n % 3}", f"{REVIEWS[n % 2]} {n}", "xyz"[n % 3], "ab"[n % 2]] for n in range(40)]
    (data := tmp_path / "data.csv").write_text(table(["title", "text", "shop", "label"], rows))
    (bare := tmp_path / "bare.csv").write_text(table(["body", "label"], [[REVIEWS[0], "a"]]))

    def described(ending, *flags):
        run(server.store, "train", name + ending, data, *flags)
        found = server.get(f"/models/{name}{ending}")
        return found["input"], sorted(found["columns"])

    assert described("") == ("table", ["shop", "text", "title"])
    assert server.post("/predict", model=name, inputs=REVIEWS)["predictions"] == ["a", "b"]
    assert '"accuracy":1.0' in run(server.store, "evaluate", name, bare, "--json").stdout.replace(" ", "")
    assert run(server.store, "predict", name, REVIEWS[1]).stdout.split()[0] == "b"
    tensor = {"name": "input", "datatype": "BYTES", "shape": [2], "data": REVIEWS}
    assert server.post(f"/v2/models/{name}/infer", inputs=[tensor])["outputs"][0]["data"] == ["a", "b"]
    run(server.store, "rebuild", name)
    assert server.post("/predict", model=name, inputs=REVIEWS)["predictions"] == ["a", "b"]
    two = "--text-column", "title", "--text-column", "text"
    assert (
        described("-two", *two)
        == described("-far", *two, "--url", server.url)
        == ("table", ["text", "title"])
    )
    assert described("-kind", "--kind", "multinomial") == ("text", [])
    assert described("-one", "--text-column", "text") == described("-one") == ("text", [])


def test_a_row_with_nothing_that_is_read_is_remarked_on_and_its_correction_tilts_no_prior():
    model = Model(resolve("table", columns={"body": "text", "subject": {"type": "text", "weight": 0}}))
    model.learn([{"body": "refund please"}] * 5 + [{"body": "lost card"}], ["refunds"] * 5 + ["cards"])
    row = {"subject": "where is my card"}
    assert "does not read" in model.remarks([row])[0]
    assert not model.remarks([row | {"body": "lost"}])
    model.learn([row], ["cards"], correct=True)
    assert model.score([{"subject": "a refund"}]).predictions() == ["refunds"]


@pytest.mark.parametrize("shown", ["0%", "0.0%;[Red]-0.0%"])
def test_a_workbooks_percentages_are_those_of_its_csv(source, tmp_path, shown):
    book = openpyxl.Workbook()
    book.active.title, sheet = "Empty", book.create_sheet("Offers")
    rows = [[n / 100, n, n % 2] for n in (7, 29, 57, 14, 58, 100)]
    for number, row in enumerate([["discount", "points", "label"], *rows], 3):
        cells = [sheet.cell(number, column, value) for column, value in enumerate(row, 2)]
        cells[0].number_format, cells[1].number_format = shown, '0"%"'
    book.save(path := tmp_path / "offers.xlsx")
    text = table(["discount", "points", "label"], [[f"{n}%", n, label] for _, n, label in rows])

    def inputs(source):
        return [example.input for example in source.examples()]

    assert inputs(open_source([path], ReadOptions())) == inputs(source(text))
    assert inputs(open_source([path], ReadOptions(kind="gaussian")))[0]["discount"] == 0.07


def test_an_answer_says_where_a_cell_may_have_been_misread():
    model = Model(resolve("table"))
    model.learn([{"price": "5,50 €", "note": "Taxi"}], ["travel"])
    assert "read as 1.2," in model.remarks([{"price": "1.200 €"}])[0]
    assert not model.remarks([{"price": cell} for cell in ("1.200,50 €", "1.20 €", "1.200", 1.2)])
    assert "rebuild" in model.remarks([{"note": "lunch with the team"}])[-1]


def test_a_lone_column_of_amounts_is_no_text(source):
    text = table(["discount", "label"], [[f"{n}%", "ab"[n > 20]] for n in range(40)])
    assert trained(source(text)).score([{"discount": "33.5%"}]).predictions() == ["b"]
