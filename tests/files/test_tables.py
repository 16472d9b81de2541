import pytest

from bayeskeep.datasets import ReadOptions, open_source
from tests.datasets import dataset
from tests.files.conftest import refused


def test_columns_are_numbers_or_categories_and_codes_stay_text(read):
    assert read("id,Body  Mass,zip,colour,label\n1,1.5,007,red,a\n2,NA,120,?,b\n") == [
        ({"body mass": 1.5, "zip": "007", "colour": "red"}, "a"),
        ({"body mass": None, "zip": "120", "colour": None}, "b"),
    ]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("−2", -2),
        ("(2)", -2),
        ("1e3", 1000),
    ],
)
def test_numbers_are_read_as_people_write_them(read, written, value):
    assert read(f"x;label\n{written};a\n3;b\n")[0] == ({"x": value}, "a")


def test_an_ambiguous_mark_needs_the_flag(read):
    content = "x;label\n1,234;a\n3;b\n"
    with refused("line 2.*a thousands mark", "decimal"):
        read(content)
    assert [read(content, decimal=mark)[0][0]["x"] for mark in ".,"] == [1234, 1.234]


def test_a_slip_far_down_a_numeric_column_is_named(read):
    content = "x,label\n" + "1,a\n" * 2000 + "about 3,b\n"
    with refused('line 2002 has "about 3" in "x"', "column_type"):
        read(content)
    assert read(content, category_columns=["X"])[0] == ({"x": "1"}, "a")


def test_a_trained_models_columns_decide_names_and_types(source):
    known = {"Age": "number", "Rooms": "category", "Town": "category"}
    opened = source("rooms,AGE ,kind\n3,31,a\n", input="table", remembered={"columns": known})
    assert [example[:2] for example in opened.examples()] == [({"Age": 31, "Rooms": "3", "Town": None}, "a")]
    assert any('lacks the columns "Town"' in note for note in opened.notes)


def test_measurements_without_a_header_keep_their_first_row(read):
    assert read("5.1,3.5,x\n4.9,,x\n6,3,y\n6,2,y\n", input="numbers")[:2] == [
        ([5.1, 3.5], "x"),
        ([4.9, None], "x"),
    ]


def test_files_together_agree_on_each_columns_type(tmp_path):
    (tmp_path / "a.csv").write_text("size,label\n1,a\n2,b\n")
    (tmp_path / "b.csv").write_text("Label;Size\na;big\nb;small\n")
    source = open_source(sorted(tmp_path.iterdir()), ReadOptions())
    assert [example.input["size"] for example in source.examples()] == ["1", "2", "big", "small"]


@pytest.mark.parametrize(
    ("path", "label", "rows", "numeric", "categorical"),
    [
        ("adult/test.csv.gz", None, 16281, 6, 8),
        ("mushroom/train.csv.gz", None, 6093, 0, 22),
        ("penguins/penguins.csv", "species", 344, 5, 2),
    ],
)
def test_public_tables_read_whole(path, label, rows, numeric, categorical):
    source = open_source([dataset(path)], ReadOptions(label_column=label))
    assert sorted(source.features.values()) == [False] * categorical + [True] * numeric
    assert sum(1 for _ in source.examples()) == rows
