"""A release's model files, pickles and vectorizers give the same answers today."""

import pickle
from base64 import b64decode

import pytest

from bayeskeep import NaiveBayes
from tests.release.answers import differences, replay
from tests.release.stores import RELEASES, pinned_json
from tests.servers import Server


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def empty(release, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), starters="off") as server:
        yield server


def test_model_files_of_every_kind_answer_as_they_did(empty, release):
    for name, file in pinned_json("files", release).items():
        uploaded = empty.http.put(f"/models/file-{name}/file", content=b64decode(file["base64"]))
        assert uploaded.status_code == 201, (name, uploaded.text)
        assert replay(empty, file["exchanges"]) == []


def test_a_vectorizer_version_never_changes_its_features(empty, release):
    for exchanges in pinned_json("features", release).values():
        assert replay(empty, exchanges) == []


@pytest.mark.parametrize("form", ["pickle", "file"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_saved_estimator_predicts_and_learns_as_it_did(release, form, tmp_path):
    for name, then in pinned_json("estimators", release).items():
        (path := tmp_path / name).write_bytes(b64decode(then[form]))
        model = pickle.loads(path.read_bytes()) if form == "pickle" else NaiveBayes.load(path)
        inputs = then["inputs"]
        now = {
            "classes": model.classes_.tolist(),
            "probabilities": model.predict_proba(inputs).tolist(),
            "after_learning": model.partial_fit(inputs, then["labels"]).predict_proba(inputs).tolist(),
        }
        assert list(differences({key: then[key] for key in now}, now, name)) == []


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"revision": 1}, {}),
        ({"revision": 1}, {"revision": 2}),
        ({"label": 1}, {"label": True}),
        ({"probabilities": [0.5]}, {"probabilities": [0.5 + 1e-8]}),
        ({"versions": [1]}, {"versions": [1, 2]}),
        ({"features": {"a": 1.0}}, {"features": {"a": 1.0, "b": 1.0}}),
        ({"warnings": ["few examples"]}, {"warnings": []}),
    ],
)
def test_the_comparison_notices_a_change_but_allows_a_new_field(then, now):
    assert list(differences(then, now))
    assert not list(differences(then, then | {"new": 1}))
