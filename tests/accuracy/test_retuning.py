"""A model tunes itself as it grows."""

import os
import signal

import psutil
import pytest

from bayeskeep.errors import BayeskeepError
from bayeskeep.service.lessons.requests import Unlearning
from bayeskeep.service.versions import retuning
from bayeskeep.training.tuning import retuning as rules
from tests.accuracy.made_up import SORTS, empty, examples
from tests.accuracy.served import Served
from tests.core.cases import counts_of
from tests.servers import Server, run, wait_until
from tests.service.conftest import service_on


@pytest.fixture
def grown(served, monkeypatch):
    """It has never been tuned, and any candidate will replace it."""
    monkeypatch.setattr(rules, "compare", lambda *_: (True, None))
    served.create().teach(examples("text", 200), ids=[*map(str, range(200))])
    return served


def counted_afresh(model, rows):
    fresh = type(model)(model.spec)
    fresh.learn(*map(list, zip(*rows, strict=True)))
    return counts_of(fresh)


def meanwhile(monkeypatch, act):
    """Do something while a candidate is being judged."""
    monkeypatch.setattr(rules, "compare", lambda *_: act() or (True, None))


@pytest.mark.parametrize("sort", SORTS)
def test_a_growing_model_tunes_itself_a_few_times_and_makes_no_version(served, sort):
    rows, results = examples(sort, 500), []
    empty(served, sort)
    for start in range(0, len(rows), 25):
        served.teach(rows[start : start + 25])
        results.append(served.retune())
    described = served.describe()
    assert 2 <= len([*filter(None, results)]) <= 9
    assert described["tuned_on"] >= 100 and described["retuned"] and described["versions"] == []
    assert described["examples"] == described["kept_examples"] == 500
    assert described["quality"]["all_time"]["scored"] >= 475
    assert served.answer(examples(sort, 500, seed=1))[1].mean() > 0.85


def test_a_candidate_that_is_worse_changes_nothing_and_is_not_tried_again_at_once(grown, monkeypatch):
    monkeypatch.undo()
    build = retuning.rebuilding.rebuilt

    def spoiled(*arguments):
        model, *rest = build(*arguments)
        model.learn(*map(list, zip(*examples("text", 3000, noise=1), strict=True)), weights=[100] * 3000)
        return model, *rest

    monkeypatch.setattr(retuning.rebuilding, "rebuilt", spoiled)
    before = grown.describe()
    assert grown.retune()["replaced"] is False
    assert grown.describe() == before and grown.retune() is None


def test_what_is_taught_meanwhile_is_kept(grown, monkeypatch):
    rows, later = examples("text", 200), examples("text", 10, seed=1)

    def act():
        grown.teach(later)
        grown.teach([(rows[0][0], "other")], ids=["0"])
        grown.service.teach(Unlearning("m", ids=["1", "198", "199"]))

    meanwhile(monkeypatch, act)
    assert grown.retune()["replaced"]
    assert counts_of(grown.model) == counted_afresh(
        grown.model, [(rows[0][0], "other"), *rows[2:198], *later]
    )


@pytest.mark.parametrize("policy", [{"retune": False}, {"learning": False}, {"keep_examples": False}])
def test_a_policy_stops_it_even_midway(grown, monkeypatch, policy):
    meanwhile(monkeypatch, lambda: grown.service.models.set_policy("m", policy))
    with pytest.raises(BayeskeepError):
        grown.retune()
    assert grown.retune() is None and grown.describe()["tuned_on"] == 0


def test_a_named_kind_is_never_tuned(served):
    served.create(kind="multinomial").teach(examples("text", 500))
    assert served.retune() is None


def test_a_named_setting_is_kept(served, tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "compare", lambda *_: (True, None))
    served.train(tmp_path / "rows.jsonl", examples("text", 100), settings={"alpha": 0.7})
    assert served.retune() is None
    served.teach(examples("text", 100, seed=1))
    assert served.retune()["replaced"] and served.model.spec.settings.alpha == 0.7


def test_a_version_that_a_user_goes_back_to_stays_as_it_is(grown):
    version = grown.service.versions.freeze("m").version
    grown.teach(examples("text", 5, seed=1))
    assert grown.retune()["replaced"]
    grown.service.versions.activate("m", version, keep_lessons=True)
    assert grown.retune() is None and grown.describe()["tuned_on"] == 0


def test_a_new_class_calls_for_it_sooner(served, tmp_path):
    served.train(tmp_path / "rows.jsonl", examples("text", 400))
    served.teach(examples("text", 60, seed=1))
    assert served.retune() is None
    served.teach(examples("text", 10, topics=[4]))
    assert served.retune() is not None


def test_it_takes_a_bounded_share_of_the_time():
    allowance, now, spent = retuning.Allowance(), 0.0, 0.0
    for _ in range(5000):
        now += allowance.wait(now)
        allowance.spend(now, now := now + 7)
        spent += 7
    assert 0.1 * now <= spent <= 0.1 * now + 310


def test_a_server_does_it_unasked_and_a_killed_one_changes_nothing(store):
    rows = examples("text", 1500)
    with Server(store, retune="on", starters="off") as server, service_on(store) as service:
        server.post("/models", name="m", input="text")
        inputs, labels = zip(*rows[:1000], strict=True)
        server.post("/partial_fit", model="m", inputs=inputs, labels=labels)
        before = counts_of((served := Served(service)).model)
        for child in wait_until(psutil.Process(server.process.pid).children):
            os.kill(child.pid, signal.SIGKILL)
        wait_until(lambda: [job["state"] for job in server.get("/jobs")["jobs"]] == ["failed"])
        assert counts_of(served.model) == before and served.describe()["retuned"] is None

        inputs, labels = zip(*rows[1000:], strict=True)
        server.post("/partial_fit", model="m", inputs=inputs, labels=labels)
        wait_until(lambda: server.get("/jobs")["jobs"][0]["state"] == "done")
        assert server.get("/jobs")["jobs"][0]["mode"] == "retune"
        assert counts_of(served.model) == counted_afresh(served.model, rows)
    run(store, "check")
