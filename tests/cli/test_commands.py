"""The command line."""

import csv
import gzip
import json
import subprocess
import sys

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from tests.datasets import dataset, texts_and_labels
from tests.servers import run


def as_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def test_help_loads_no_numeric_library():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayeskeep", "--help"], capture_output=True, text=True
    )
    modules = {line.rpartition("|")[2].strip() for line in loaded.stderr.splitlines()}
    assert "click" in modules and not modules & {"numpy", "numba", "sklearn", "fastapi"}


@pytest.mark.slow
def test_a_test_size_holds_out_scikit_learns_rows(tmp_path):
    texts, labels = texts_and_labels("banking77/train.jsonl.gz")
    train, test, train_labels, test_labels = train_test_split(texts, labels, test_size=0.25, random_state=33)
    expected = (
        make_pipeline(CountVectorizer(), MultinomialNB()).fit(train, train_labels).score(test, test_labels)
    )
    flags = "--kind", "multinomial", "--vectorizer", "classic", "--test-size", 0.25, "--seed", 33
    report = as_json(tmp_path, "train", "m", dataset("banking77/train.jsonl.gz"), *flags)["held_out"]
    assert (report["accuracy"], report["examples"]) == (pytest.approx(expected), len(test))


@pytest.mark.slow
def test_standard_reads_chinese(tmp_path):
    run(tmp_path, "train", "m", dataset("thucnews/train.jsonl.gz"), "--kind", "multinomial")
    (report,) = as_json(tmp_path, "evaluate", "m", dataset("thucnews/test.jsonl.gz"))["results"]
    assert report["accuracy"] >= 0.80


def test_the_starters_predict_from_arguments_and_standard_input(tmp_path):
    assert (
        run(
            tmp_path, "predict", "spam", input="claim your free prize\r\nlunch at noon?\n", process=True
        ).stdout
        == "spam\nham\n"
    )
    assert (
        run(tmp_path, "predict", "iris", "5.1, 3.5, 1.4, .2", "[6.9, 3.1, 5.8, 2.2]").stdout
        == "setosa\nvirginica\n"
    )


def test_a_models_life(tmp_path):
    store, rows, new = tmp_path / "store", tmp_path / "rows.csv.gz", tmp_path / "new.csv"
    rows.write_bytes(gzip.compress(b"key,text,label\n1,wrong,car\n1,ripe apple,fruit\n2,fast car,=car\n"))
    assert as_json(store, "train", "m", rows, "--id-column", "key")["classes"] == ["=car", "fruit"]
    new.write_text("key,text,label\n3,old dog,animal\n")
    assert as_json(store, "train", "m", new, "--id-column", "key", "--add")["learned"] == 1
    again = as_json(store, "train", "m", rows, "--id-column", "key")
    assert (again["version"], again["lessons_kept"], again["examples"]) == (3, 1, 3)

    new.write_text("note,text\n=1+1,fast car\n")
    run(store, "predict", "m", "--file", new, "--output", tmp_path / "out.csv")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["note"], row["prediction"]) == ("'=1+1", "'=car")

    assert json.loads(run(store, "models", "erase", "m", "2").stdout)["versions_changed"] == [1, 2, 3]
    flags = "--id-column", "key", "--no-activate", "--kind", "multinomial"  # a named kind may have one class
    assert as_json(store, "train", "m", rows, *flags)["classes"] == ["fruit"]
    run(store, "models", "export", "m", tmp_path)
    run(store, "backup", tmp_path / "backup")
    run(tmp_path / "restored", "restore", tmp_path / "backup")
    run(tmp_path / "restored", "models", "import", "copy", tmp_path / "m.safetensors")
    listed = as_json(tmp_path / "restored", "models", "list")["models"]
    assert [(model["name"], model["classes"]) for model in listed] == [
        (name, ["animal", "fruit"]) for name in ("copy", "m")
    ]


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        ("a,b,label\n1,2,x\n3,-4,y\n", ["--kind", "multinomial"], "rows.csv line 3: column 'b' is -4"),
        ("text,label\nripe apple,x\n", ["--kind", "gaussian"], "gaussian cannot read text"),
        ("text,label\n", [], "no examples"),
    ],
)
def test_a_failed_run_says_why_and_stores_nothing(tmp_path, content, flags, said):
    (tmp_path / "rows.csv").write_text(content)
    failed = run(tmp_path, "train", "m", tmp_path / "rows.csv", *flags, check=False)
    assert failed.returncode == 1 and said in failed.stderr
    assert as_json(tmp_path, "models", "list") == {"models": [], "next": None}


def test_a_mistaken_backup_destroys_nothing(tmp_path):
    store, good = tmp_path / "store", tmp_path / "good"
    run(store, "predict", "spam", "hello")
    run(store, "backup", good)
    kept = good.read_bytes()
    assert "there is no store" in run(tmp_path / "typo", "backup", good, check=False).stderr
    assert "the store's own files" in run(store, "backup", store / "bayeskeep.db", check=False).stderr
    assert good.read_bytes() == kept
