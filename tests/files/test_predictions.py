import json

import pytest

from bayeskeep.datasets import write_predictions
from bayeskeep.errors import Invalid

INPUT = "text,n,label\n=1+1,-2.5,ham\n@home 你好,3,ham\n"
ANSWERS = {"label": "+spam", "probability": 0.75}


@pytest.fixture
def write(source):
    opened = source(INPUT, labelled=False)
    return lambda path: write_predictions(path, opened.columns, ((e, ANSWERS) for e in opened.examples()))


def test_a_spreadsheet_finds_no_formula(write, tmp_path):
    write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").splitlines() == [
        "text,n,label,predicted_label,probability",
        "'=1+1,-2.5,ham,'+spam,0.75",
        "'@home 你好,3,ham,'+spam,0.75",
    ]


def test_json_lines_keep_every_character(write, tmp_path):
    write(tmp_path / "out.jsonl")
    first = json.loads((tmp_path / "out.jsonl").read_bytes().splitlines()[0])
    assert first == {
        "text": "=1+1",
        "n": "-2.5",
        "label": "ham",
        "predicted_label": "+spam",
        "probability": 0.75,
    }


def test_without_a_path_csv_goes_to_standard_output(write, capsys):
    write(None)
    assert capsys.readouterr().out.startswith("text,n,label,predicted_label,probability")


def test_a_failed_run_leaves_the_old_file(source, tmp_path):
    opened = source("text,n\n" + "a,1\n" * 1500 + "a,1\n", labelled=False)
    (tmp_path / "upload").write_text("text,n\n" + "a,1\n" * 1500 + "a,1,2\n")
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(Invalid, match="line 1502"):
        write_predictions(tmp_path / "out.csv", opened.columns, ((e, ANSWERS) for e in opened.examples()))
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "upload"]


@pytest.mark.parametrize(
    ("name", "message"), [("out.xlsx", "end its name"), ("absent/out.csv", "cannot write")]
)
def test_an_unusable_output_is_named(write, tmp_path, name, message):
    with pytest.raises(Invalid, match=message):
        write(tmp_path / name)
