"""Kept examples over HTTP: keys, refusals, exports, and what the metrics and the log show."""

import base64
import csv
import io
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bayeskeep import limits
from tests.servers import Server, run, wait_until

ROLES = ("read", "teach", "admin")
TEXTS = ["=SUM(A1) refund", 'où est ma carte, "svp"\nmerci', "我的卡还没到", "refund me now"]
LABELS = ["billing", "card", "card", "billing"]
MAIL = [b"From: a@example.org\nSubject: caf\xe9\n\nlunch \xff", b"From: b@example.org\nSubject: win\n\nprize"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    keys = {f"{role}_key": role for role in ROLES}
    with Server(tmp_path_factory.mktemp("store"), "--workers", 2, log_level="debug", **keys) as running:
        yield running


def taught(server, name, input="text", inputs=TEXTS, labels=LABELS):
    server.post("/models", name=name, input=input, keep_examples=True)
    return server.post("/partial_fit", model=name, inputs=inputs, labels=labels)["ids"]


def samples(server, metric, model, by):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    found = (s for family in families for s in family.samples if s.name == metric)
    return {s.labels.get(by): s.value for s in found if s.labels["model"] == model}


@pytest.mark.parametrize(
    ("role", "method", "path", "body"),
    [
        ("teach", "GET", "/models/{}/examples", None),
        ("teach", "POST", "/models/{}/examples", {"inputs": "hello"}),
        ("teach", "POST", "/models/{}/relabel", {"ids": "none", "label": "card"}),
        ("teach", "POST", "/similar", {"inputs": "refund"}),
        ("admin", "GET", "/models/{}/export", None),
        ("admin", "POST", "/models/{}/drop_class", {"label": "card"}),
        ("admin", "POST", "/models/{}/rebuild", {"activate": False}),
        ("read", "GET", "/jobs", None),
    ],
)
def test_each_route_needs_its_key(server, name, role, method, path, body):
    taught(server, name)
    body = body | {"model": name} if path == "/similar" else body
    statuses = [
        server.http.request(
            method, path.format(name), json=body, headers={"Authorization": f"Bearer {key}"}
        ).status_code
        for key in ("wrong", *ROLES[: ROLES.index(role) + 1])
    ]
    assert statuses[:-1] == [401, *[403] * ROLES.index(role)] and statuses[-1] in (200, 202)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "said"),
    [
        ("GET", "examples?order=best", None, 422, "order"),
        ("GET", f"examples?limit={limits.PAGE + 1}", None, 422, "limit"),
        ("GET", "examples?cursor=-1", None, 422, "cursor"),
        ("GET", "examples?lable=card", None, 422, "lable"),
        ("GET", "examples/none", None, 404, "no example"),
        ("GET", "export?format=xlsx", None, 422, "format"),
        ("GET", "export?q=" + "a" * 501, None, 422, "500"),
        ("POST", "examples", {"inputs": ["a", 3]}, 422, "inputs[1]"),
        ("POST", "examples", {"inputs": ["a", "b"], "ids": ["one"]}, 422, "ids"),
        ("POST", "relabel", {"ids": ["a"]}, 422, "label"),
        ("POST", "drop_class", {"label": "none"}, None, "none"),
        ("POST", "rebuild", {"kind": "gaussian"}, 422, "gaussian"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_changes_nothing(
    server, name, method, path, body, status, said
):
    taught(server, name)
    before = server.get(f"/models/{name}")
    answer = server.http.request(method, f"/models/{name}/{path}", json=body)
    assert answer.status_code in ([status] if status else [404, 422]) and said in answer.json()["error"]
    assert server.get(f"/models/{name}") == before


def test_a_model_that_keeps_nothing_exports_nothing(server, name):
    server.post("/models", name=name, input="text", keep_examples=False)
    assert server.get(f"/models/{name}/export", 409)["code"] == "examples_not_kept"
    server.get("/models/absent/export", 404)


def test_an_export_is_filtered_and_holds_no_formula(server, name):
    ids = taught(server, name)
    lines = server.http.get(f"/models/{name}/export?label=card").text.splitlines()
    assert [*map(json.loads, lines)] == [{"id": ids[i], "text": TEXTS[i], "label": "card"} for i in (1, 2)]
    table = server.http.get(f"/models/{name}/export?format=csv&q=refund").content.decode("utf-8-sig")
    assert [row["text"] for row in csv.DictReader(io.StringIO(table))] == [f"'{TEXTS[0]}", TEXTS[3]]


@pytest.mark.parametrize("format", ["jsonl", "csv"])
@pytest.mark.parametrize(
    ("input", "inputs", "labels"),
    [
        ("text", TEXTS[1:], LABELS[1:]),
        (
            "table",
            [{"age": 31, "town": "Oslo"}, {"Age": -4.5, "town": None}, {"age": 2, "town": "Oslo"}],
            [1, 0, 1],
        ),
        ("numbers", [[1.5, 2], [-3, None], [2, 2]], ["a", "b", "a"]),
        ("mail", [{"base64": base64.b64encode(each).decode()} for each in MAIL], ["ham", "spam"]),
    ],
)
def test_an_export_trains_again_with_no_flags(server, name, tmp_path, format, input, inputs, labels):
    taught(server, name, input, inputs, labels)
    file = tmp_path / f"examples.{format}"
    file.write_bytes(server.http.get(f"/models/{name}/export?format={format}").content)
    made = json.loads(run(tmp_path, "train", "copy", file, "--json").stdout)
    assert made["input"] == ("table" if (input, format) == ("numbers", "csv") else input)
    assert (made["examples"], [*map(str, made["classes"])]) == (len(labels), sorted({*map(str, labels)}))


def test_predicted_classes_and_confidence_are_summed_over_workers_and_transports(server, name):
    taught(server, name)
    asked, close = {"model": name, "inputs": ["refund", "carte", "refund me"]}, {"Connection": "close"}
    rows = [server.http.post("/predict_proba", json=asked, headers=close).json() for _ in range(8)]
    server.post("/explain", **asked)
    tensor = {"name": "text", "datatype": "BYTES", "shape": [3], "data": asked["inputs"]}
    server.post(f"/v2/models/{name}/infer", inputs=[tensor])
    server.post("/predict", model=name, inputs=asked["inputs"] * 1000)
    expected = {"billing": 2020, "card": 1010}
    wait_until(lambda: samples(server, "bayeskeep_predicted_total", name, "class") == expected, 20)
    best = [*map(max, rows[0]["probabilities"])]
    buckets = samples(server, "bayeskeep_confidence_bucket", name, "le")
    assert buckets == {edge: 1010 * sum(each <= float(edge) for each in best) for edge in buckets}
    assert samples(server, "bayeskeep_confidence_sum", name, "le") == {None: pytest.approx(1010 * sum(best))}


def test_mail_is_counted_too(server):
    server.http.delete("/models/mail")
    taught(server, "mail", "mail", [each.decode("latin-1") for each in MAIL], ["ham", "spam"])
    assert server.http.post("/checkv2", content=MAIL[1]).is_success
    wait_until(lambda: sum(samples(server, "bayeskeep_predicted_total", "mail", "class").values()) == 1, 20)


def test_a_model_of_many_classes_has_a_bounded_number_of_series(server, name):
    words = [f"word{number}" for number in range(limits.METERED_CLASSES + 50)]
    taught(server, name, inputs=words, labels=words)
    server.post("/predict", model=name, inputs=words)
    series = samples(server, "bayeskeep_predicted_total", name, "class")
    assert (len(series), series["(other)"]) == (limits.METERED_CLASSES + 1, 50)


def test_no_input_enters_the_log_or_the_metrics(server, name):
    secret = "zebrafinch"
    [id, _] = taught(server, name, inputs=[secret, "other"], labels=["a", "b"])
    server.post(f"/models/{name}/examples", inputs=f"{secret} waits", ids=secret)
    server.post("/similar", model=name, inputs=secret)
    server.post("/predict", model=name, inputs=secret)
    server.post(f"/models/{name}/relabel", ids=id, label="b")
    for path in (
        f"examples?q={secret}",
        f"export?q={secret}",
        f"examples/{secret}",
        f"export?format={secret}",
    ):
        server.http.get(f"/models/{name}/{path}")
    assert "/models/{name}/export" in server.log
    assert secret not in server.log + server.http.get("/metrics").text
