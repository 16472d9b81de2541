"""Models, files and uploads over HTTP."""

import gc
import tracemalloc

import pytest

from tests.servers import wait_until
from tests.service.conftest import SPEC, service_on
from tests.service.helpers import teach

CSV = "Text;Label\n" + "".join(
    f"ripe apple number {n};fruit\nfast car number {n};vehicle\n" for n in range(20)
)


def finished(server, response):
    assert response.status_code == 202, response.text
    url = response.json()["status_url"]
    return wait_until(lambda: (job := server.get(url))["state"] in ("done", "failed") and job)


def test_a_downloaded_model_uploads_as_a_version(server, name):
    data = server.http.get("/models/iris/file", params={"version": 1}).content
    assert server.http.put(f"/models/{name}/file", content=data).json()["version"] == 1
    assert server.post("/predict", model=name, inputs=[6.9, 3.1, 5.8, 2.2])["predictions"] == ["virginica"]
    refused = server.http.put(f"/models/{name}/file", content=data[:-9])
    assert (refused.status_code, refused.json()["code"]) == (422, "bad_model_file")
    assert server.get(f"/models/{name}")["versions"] == [1]


@pytest.mark.parametrize("bad", ["../up", "a/b", ".hidden", "", "a\0", "a\n", "x" * 65])
def test_a_name_is_only_a_name(server, bad):
    assert "cannot name a model" in server.post("/models", 422, name=bad, input="text")["error"]
    server.post("/predict", 404, model=bad, inputs="hi")


def test_an_upload_retrains_or_adds_and_a_bad_one_changes_nothing(server, name):
    def upload(text, **query):
        return server.http.post(
            f"/models/{name}/train", content=text.encode("utf-16"), params={"filename": "a.csv", **query}
        )

    assert "mode" in upload(CSV).json()["error"]
    result = finished(server, upload(CSV, mode="retrain", test_size=0.25, seed=1))["result"]
    assert (result["version"], result["examples"], result["held_out"]["accuracy"]) == (1, 30, 1)
    assert finished(server, upload(CSV, mode="add"))["result"]["learned"] == 10
    for mode in ("add", "retrain"):
        assert "line 42" in finished(server, upload(CSV + "no label here;\n", mode=mode))["error"]
    model = server.get(f"/models/{name}")
    assert (model["examples"], model["versions"]) == (40, [1])
    compared = server.http.post(
        f"/models/{name}/evaluate_file",
        content=CSV,
        params={"versions": ["live", 1], "include_learned": True},
    ).json()
    assert [(each["version"], each["right"]) for each in compared["results"]] == [(None, 40), (1, 40)]


def test_a_preview_shows_the_rows_even_when_the_columns_are_unclear(server):
    seen = server.http.post("/preview", content=CSV).json()
    assert (seen["input"], seen["rows"][0], seen["problem"]) == (
        "text",
        ["ripe apple number 0", "fruit"],
        None,
    )
    seen = server.http.post("/preview", content="p,q,r\n1,x,y\n2,y,x\n3,x,x\n").json()
    assert seen["columns"] == ["p", "q", "r"] and seen["fields"]["options"] == {"label_column": None}


def test_evaluating_learns_nothing(server):
    before = server.get("/models/iris")
    report = server.post(
        "/models/iris/evaluate", inputs=[[5, 3.5, 1.4, 0.2]] * 2, labels=["setosa", "virginica"]
    )["results"][0]
    assert (report["accuracy"], report["mistakes"][0]["where"]) == (0.5, "inputs[1]")
    assert report["per_class"]["setosa"] == {
        "precision": 0.5,
        "recall": 1,
        "f1": pytest.approx(2 / 3),
        "support": 1,
    }
    assert server.get("/models/iris") == before


@pytest.mark.slow
def test_creating_and_deleting_models_leaves_memory_flat(tmp_path):
    def cycles(count):
        for _ in range(count):
            service.models.create("m", SPEC)
            teach(service, ("red apple", "fruit"))
            service.target("m", service.versions.freeze("m").version)
            service.models.delete("m")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with service_on(str(tmp_path)) as service:
        cycles(20)
        tracemalloc.start()
        try:
            before = cycles(20)
            assert cycles(150) - before < 50_000
        finally:
            tracemalloc.stop()
