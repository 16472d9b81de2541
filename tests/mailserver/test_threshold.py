"""A served mail model's own threshold."""

import re

import pytest

from tests.mailserver.messages import message, teach, teach_both, words, write_folder
from tests.servers import Server, run

FIXED = pytest.approx(0.989, abs=1e-4)


def described(server, model="mail"):
    found = server.get(f"/models/{model}")
    return found["verdicts"]["spam_above"], found["threshold"]


def allow(server, model="mail", **verdicts):
    return server.call("PATCH", f"/models/{model}", verdicts=verdicts)


@pytest.fixture
def seasoned(untaught):
    teach_both(untaught, "mail", 250)
    allow(untaught, max_ham_flagged=0.002)
    return untaught


def test_only_new_mail_models_choose_their_threshold_unasked(untaught):
    assert untaught.get("/models/mail")["verdicts"]["max_ham_flagged"] == 0.001
    assert described(untaught) == (FIXED, {"automatic": True, "ham_scored": 0, "ham_flagged": None})
    assert untaught.post("/models", name="comments", input="text")["verdicts"]["max_ham_flagged"] is None
    untaught.call("PATCH", "/models/mail", 422, verdicts={"max_ham_flagged": 0})


def test_verdicts_and_points_follow_the_threshold_until_one_is_set(seasoned):
    threshold, expected = described(seasoned)
    assert threshold < 0.97 and expected["ham_scored"] > 100 and expected["ham_flagged"] < 0.002
    mixes = [
        message("ham", 0, f"{words('spam', seed, 40)} {words('ham', seed, count)}")
        for seed in range(10)
        for count in range(1, 30)
    ]
    answer = seasoned.post("/predict", model="mail", inputs=[each.decode() for each in mixes])
    assert [each == "spam" for each in answer["verdicts"]] == [s > threshold for s in answer["spam_scores"]]
    between = next(m for m, s in zip(mixes, answer["spam_scores"], strict=True) if threshold < s < 0.989)

    def points():
        spamd = float(re.search(rb"; (\S+) / 5", seasoned.ask("CHECK", between))[1])
        assert seasoned.http.post("/checkv2", content=between).json()["score"] == pytest.approx(
            spamd, abs=0.06
        )
        return spamd

    assert points() > 5
    assert not allow(seasoned, spam_above=0.995)["threshold"]["automatic"] and points() < 5
    allow(seasoned, spam_above=None)
    assert described(seasoned) == (threshold, expected)
    allow(seasoned, max_ham_flagged=None)
    assert described(seasoned)[0] == FIXED and points() < 5


def test_replicas_versions_and_model_files_have_the_same_threshold(seasoned, tmp_path):
    with Server(seasoned.store, starters="off") as replica:
        teach(seasoned, "mail", "ham", [message("ham", f"later{seed}") for seed in range(30)])
        before = described(seasoned)
        assert described(replica) == before
    version = seasoned.post("/models/mail/versions")["version"]
    teach(seasoned, "mail", "ham", [message("ham", f"last{seed}") for seed in range(30)])
    assert described(seasoned)[0] < before[0]
    run(seasoned.store, "models", "activate", "mail", version)
    assert described(seasoned) == before
    run(seasoned.store, "models", "export", "mail", tmp_path / "mail.safetensors")
    run(seasoned.store, "models", "import", "copy", tmp_path / "mail.safetensors")
    allow(seasoned, "copy", max_ham_flagged=0.002)
    assert described(seasoned, "copy") == before


@pytest.mark.parametrize("mended_as", ["spam", None])
def test_a_wrong_label_that_is_taken_back_leaves_no_trace(seasoned, mended_as):
    wrong = [message("spam", f"wrong{seed}") for seed in range(2)]
    teach(seasoned, "mail", "ham", [*wrong, *(message("ham", f"later{seed}") for seed in range(30))])
    misled = described(seasoned)[1]
    for each in wrong:
        seasoned.tell(each, mended_as)
    mended = described(seasoned)[1]
    assert mended["ham_scored"] == misled["ham_scored"] - 2
    assert mended["ham_flagged"] < misled["ham_flagged"] / 10


def test_training_and_rebuilding_gather_scores(untaught, tmp_path):
    ham, spam = (write_folder(tmp_path / label, label, range(300)) for label in ("ham", "spam"))
    run(untaught.store, "train", "kept", "--ham", ham, "--spam", spam, "--keep-examples")
    assert described(untaught, "kept")[1]["ham_scored"] > 200
    run(untaught.store, "rebuild", "kept")
    assert described(untaught, "kept")[1]["ham_scored"] > 200
