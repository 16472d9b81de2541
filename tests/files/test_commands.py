"""What the readers and the vectorizers' versions look like from the command line."""

import pytest

from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from tests.files.test_exports import CSV
from tests.servers import run


def test_like_keeps_a_vectorizers_version_and_retraining_gives_the_newest(server, name, tmp_path):
    (data := tmp_path / "data.csv").write_text(CSV)
    old = Model(resolve("text", None, "standard/1"))
    assert server.http.put(f"/models/{name}/file", content=file.dump(old)).is_success
    run(server.store, "train", f"{name}-like", data, "--like", name)
    run(server.store, "train", name, data)
    found = [server.get(f"/models/{name}{ending}")["vectorizer"]["name"] for ending in ("-like", "")]
    assert found == ["standard/1", "standard/2"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_blank_labels_are_skipped_on_a_server_and_predictions_follow_the_mark(server, name, tmp_path, mark):
    (data := tmp_path / "data.csv").write_text(f"{mark}{CSV}'one, two',\n", "utf-8")
    run(server.store, "train", name, data, "--url", server.url, "--skip-unlabelled", "--quote", "single")
    assert server.get(f"/models/{name}")["examples"] == 3
    run(server.store, "predict", name, "-f", data, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").startswith(f"{mark}text,label,")
