from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.inference.test_tensors import TENSORS, as_triton_sends
from tests.servers import Server

TEXTS = ["Claim your free prize now!", "Déjeuner à midi ?"]
ROWS = [[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.2, 2.3]]


def connect(server):
    return closing(InferenceServerClient(f"127.0.0.1:{server.port}"))


@pytest.fixture
def triton(server):
    with connect(server) as client:
        yield client


def tensor(name, values, dtype=None, binary=True):
    array = np.array(values, dtype)
    made = InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary)


@pytest.fixture(scope="module")
def models(server):
    """One of each input."""
    server.post("/models", name="v2-table", input="table")
    rows = [{"0": 20, "plan": "free"}, {"0": 25, "plan": "free"}, {"0": 60, "plan": "pro"}, {"0": 70}]
    server.post("/partial_fit", model="v2-table", inputs=rows, labels=[False, False, True, True])
    server.post("/models", name="v2-mail", input="mail")
    server.post(
        "/partial_fit",
        model="v2-mail",
        inputs=["Subject: pills\n\nbuy", "Subject: hi\n\nlunch"],
        labels=["spam", "ham"],
    )
    for kind in ("multinomial", "mixed"):
        server.post("/models", name=f"v2-{kind}", input="numbers", kind=kind)
        server.post("/partial_fit", model=f"v2-{kind}", inputs=[[9, 1], [1, 9]], labels=[3, 4])
    return ["spam", "iris", "v2-table", "v2-mail", "v2-multinomial", "v2-mixed"]


def test_health_metadata_and_the_index(triton, server, name):
    server.post("/models", name=name, input="text")
    assert triton.is_server_live() and triton.is_server_ready()
    assert "binary_tensor_data" in triton.get_server_metadata()["extensions"]
    assert triton.is_model_ready("iris") and triton.is_model_ready("iris", "1")
    assert not any(
        [triton.is_model_ready(name), triton.is_model_ready("absent"), triton.is_model_ready("iris", "99")]
    )
    metadata = triton.get_model_metadata("iris", "1")
    assert metadata["inputs"] == [{"name": "input", "datatype": "FP64", "shape": [-1, 4]}]
    assert "1" in metadata["versions"]
    states = {each["name"]: each["state"] for each in triton.get_model_repository_index()}
    assert (states["iris"], states[name]) == ("READY", "UNAVAILABLE")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("model", "inputs", "dtype"), [("spam", TEXTS, object), ("iris", ROWS, float)])
def test_inference_gives_the_native_routes_answers(triton, server, model, inputs, dtype, binary):
    native = server.post("/predict_proba", model=model, inputs=inputs)
    result = triton.infer(model, [tensor("anything", inputs, dtype, binary)], request_id="r-1")
    assert result.get_response()["id"] == "r-1"
    assert result.as_numpy("predict_proba").tolist() == native["probabilities"]
    for output, field in (("predict", "predictions"), ("classes", "classes")):
        assert [label.decode() for label in result.as_numpy(output)] == native[field]
    described = [each["name"] for each in triton.get_model_metadata(model)["outputs"]]
    assert described == [each["name"] for each in result.get_response()["outputs"]]


def test_tables_mail_and_labels_of_every_type(triton, models):
    columns = [tensor("0", [22, 65], np.int32), tensor("Plan", [["free"], [""]], object)]
    assert triton.infer("v2-table", columns).as_numpy("predict").tolist() == [False, True]
    mail = triton.infer("v2-mail", [tensor("input", [b"Subject: pills \xff\n\nbuy"], object)])
    assert (mail.as_numpy("predict")[0], mail.as_numpy("verdict")[0]) == (b"spam", b"unsure")
    assert triton.infer("v2-multinomial", [tensor("input", [1, 5], np.float32)]).as_numpy("predict") == [4]


def test_a_version_or_alias_answers_with_the_outputs_asked_for(triton, server, name):
    server.post("/models", name=name, input="text")
    server.post("/partial_fit", model=name, inputs="hello", labels="old")
    server.post(f"/models/{name}/versions")
    server.call("PUT", f"/models/{name}/aliases/stable", version=1)
    server.post("/partial_fit", model=name, inputs="hello", labels="new")
    wanted = [InferRequestedOutput("classes", binary_data=False)]
    answer = triton.infer(name, [tensor("input", ["hello"], object)], "stable", wanted).get_response()
    assert answer["model_version"] == "1"
    assert answer["outputs"] == [{"name": "classes", "datatype": "BYTES", "shape": [1], "data": ["old"]}]


@pytest.mark.parametrize(
    ("model", "values", "dtype", "said"),
    [
        ("absent", ["hi"], object, "absent"),
        ("spam", [1.0], float, "reads text"),
        ("spam", [b"\xff"], object, "UTF-8"),
        ("iris", [[1.0, 2.0]], float, "rows have 4"),
        ("v2-table", [1.0], float, "a tensor for each column"),
    ],
)
def test_a_refusal_reaches_the_client_with_its_reason(triton, models, model, values, dtype, said):
    with pytest.raises(InferenceServerException, match=said):
        triton.infer(model, [tensor("input", values, dtype)])


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(tensors=st.lists(TENSORS, min_size=1, max_size=2))
def test_no_tensors_make_any_model_fail(server, models, tensors):
    body, length = as_triton_sends(tensors)
    for model in models:
        headers = {"Inference-Header-Content-Length": length}
        response = server.http.post(f"/v2/models/{model}/infer", content=body, headers=headers)
        assert response.status_code in (200, 422), server.log[-3000:]


def test_only_the_health_routes_need_no_key(tmp_path):
    with Server(tmp_path, read_key="secret") as server, connect(server) as triton:
        assert triton.is_server_live() and triton.is_server_ready()
        assert not triton.is_model_ready("iris")
        with pytest.raises(InferenceServerException, match="needs a key"):
            triton.infer("iris", [tensor("input", ROWS)])
        result = triton.infer("iris", [tensor("input", ROWS)], headers={"Authorization": "Bearer secret"})
        assert result.as_numpy("predict")[0] == b"setosa"
