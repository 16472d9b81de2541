"""Fitting the weights of an encoder's sources."""

import json
import random
import subprocess
import sys

import pytest

from bayeskeep.datasets import Example, ReadOptions, open_source
from bayeskeep.errors import Invalid
from bayeskeep.model.model import Model
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train
from tests.datasets import dataset, texts_and_labels
from tests.meaning.conftest import LABELS, QUESTIONS, TEXTS


def trained(path, encoder, rows=None, **reading):
    if rows:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with train(open_source([path], ReadOptions(**reading)), Recipe(encoder=encoder)) as done:
        return done.model


@pytest.mark.slow
def test_five_examples_a_class_go_much_further_than_with_words_alone(spec):
    rows = [*zip(*texts_and_labels("banking77/test.jsonl.gz"), strict=True)][::8]
    models = [trained(dataset("banking77/train_5.jsonl.gz"), encoder) for encoder in (None, spec.encoder)]
    words, meaning = evaluate(models, [Example(text, label, None, "") for text, label in rows])
    assert meaning["accuracy"] > max(words["accuracy"] + 0.1, 0.76)
    assert meaning["calibration_error"] < 0.08  # on so few rows, noise alone gives about 0.04


def test_tuning_a_table_leaves_every_example_counted_once(spec, tmp_path):
    chance = random.Random(0)
    rows = [
        {"title": text, "body": f"{text}, {end}", "size": chance.random(), "label": label}
        for text, label in zip(TEXTS, LABELS, strict=True)
        for end in ("if you please", "as soon as you can", "thank you", "thank you")
    ]
    model = trained(tmp_path / "rows.jsonl", spec.encoder, rows, text_column=("title", "body"))
    again = Model(model.spec)
    again.learn(
        [{key: row[key] for key in ("title", "body", "size")} for row in rows], [row["label"] for row in rows]
    )
    assert model.counts.vectors.rows.copies.sum() == len(rows)
    assert model.counts.tally().as_dict()["cells"] == again.counts.tally().as_dict()["cells"]
    assert model.score([{"title": text, "body": text} for text in QUESTIONS]).predictions() == [
        *QUESTIONS.values()
    ]


def test_a_table_without_text_is_refused(spec, tmp_path):
    rows = [{"colour": "red" if at % 2 else "blue", "size": at, "label": "ab"[at % 2]} for at in range(40)]
    with pytest.raises(Invalid, match="no column holds any"):
        trained(tmp_path / "rows.jsonl", spec.encoder, rows)


def test_a_server_imports_none_of_it_until_a_model_has_an_encoder():
    unwanted = {"onnxruntime", "tokenizers", "huggingface_hub", "bayeskeep.bayes.vector_sources"}
    check = (
        f"import sys, bayeskeep.server.worker, bayeskeep.cli; sys.exit(bool({unwanted} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
