"""Calibration, running accuracy and verdicts of models that are only taught."""

import numpy as np
import pytest

from tests.datasets import texts_and_labels
from tests.servers import Server


@pytest.mark.slow
def test_a_taught_model_calibrates_itself_alike_on_every_replica(server, name):
    (texts, labels), (tests, truth) = (texts_and_labels(f"thucnews/{x}.jsonl.gz") for x in ("train", "test"))
    server.post("/models", name=name, input="text")
    for at in range(0, len(texts), 50):
        server.post("/partial_fit", model=name, inputs=texts[at : at + 50], labels=labels[at : at + 50])
    report = server.post(f"/models/{name}/evaluate", inputs=tests, labels=truth)["results"][0]
    assert report["calibration_error"] < 0.03
    described = server.get(f"/models/{name}")
    assert described["calibration"]["examples"] > 1000
    assert abs(described["quality"]["recent"]["accuracy"] - report["accuracy"]) < 0.05

    asked = {"model": name, "inputs": tests[:500]}
    calibrated, raw = server.post("/predict_proba", **asked), server.post("/predict_proba", **asked, raw=True)
    assert calibrated["probabilities"] != raw["probabilities"]
    assert (np.argmax(calibrated["probabilities"], 1) == np.argmax(raw["probabilities"], 1)).all()
    with Server(server.store) as other:
        np.testing.assert_allclose(
            other.post("/predict_proba", **asked)["probabilities"], calibrated["probabilities"], atol=1e-12
        )


def messages(part, label):
    return [
        text for text, its in zip(*texts_and_labels(f"sms-spam/{part}.jsonl.gz"), strict=True) if its == label
    ]


def taught(server, name, kind, ham, spam):
    server.post("/models", name=name, input="text", kind=kind)
    inputs = messages("train", "ham")[:ham] + messages("train", "spam")[:spam]
    server.post("/partial_fit", model=name, inputs=inputs, labels=["ham"] * ham + ["spam"] * spam)
    return server.post("/predict", model=name, inputs=messages("test", "ham"))


def test_verdicts_are_unsure_until_there_is_enough_of_both(server, name):
    answer = taught(server, name, None, ham=5, spam=50)
    assert set(answer["verdicts"]) == {"unsure"}
    assert any("5 more ham" in warning for warning in answer["warnings"])


@pytest.mark.parametrize("kind", [None, "multinomial"])
@pytest.mark.parametrize(("ham", "spam"), [(12, 450), (3000, 12), (400, 400)])
@pytest.mark.slow
def test_lopsided_teaching_blocks_next_to_no_good_message(server, name, kind, ham, spam):
    verdicts = taught(server, name, kind, ham, spam)["verdicts"]
    assert verdicts.count("spam") <= 0.005 * len(verdicts)


def test_thresholds_can_be_set(server, name):
    taught(server, name, None, ham=400, spam=400)

    def blocked():
        return server.post("/predict", model=name, inputs=messages("test", "spam"))["verdicts"].count("spam")

    usual = blocked()
    server.call("PATCH", f"/models/{name}", verdicts={"spam_above": 0.99999})
    assert blocked() < usual and usual > 0.7 * len(messages("test", "spam"))
