"""Encoders in the store, and models that have one, through every way in which examples move."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import hf_hub_download

from bayeskeep.api import create_app
from bayeskeep.config import Config
from bayeskeep.encoders import loading
from bayeskeep.encoders.fetching import fetch
from bayeskeep.errors import Conflict
from bayeskeep.service.lessons.requests import Lesson, Relabelling
from bayeskeep.service.maintenance import checking
from bayeskeep.store import encoders
from tests.in_process import serving
from tests.meaning.conftest import ENCODER, LABELS, QUESTIONS, TEXTS, add_to
from tests.servers import run, wait_until
from tests.service.conftest import service_on
from tests.service.helpers import export, forget, held, listed, rebuild, teach, upload, write_rows


def taught(service, downloaded, spec):
    add_to(service, downloaded)
    service.models.create("m", spec)
    service.teach(Lesson("m", TEXTS, LABELS, ids=TEXTS))
    return service


@pytest.fixture
def service(tmp_path, downloaded, spec):
    with service_on(str(tmp_path / "store")) as opened:
        yield taught(opened, downloaded, spec)


@pytest.fixture
def folder(tmp_path, downloaded):
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (tmp_path / "mini" / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(hf_hub_download(ENCODER, name), tmp_path / "mini" / name)
    return tmp_path / "mini"


def predicted(service):
    return service.live("m").model.score(list(QUESTIONS)).predictions()


def test_a_replica_gets_the_encoder_from_the_store_and_takes_back_what_another_added(
    store, downloaded, spec, monkeypatch
):
    with service_on(store) as first, service_on(store) as second:
        before = held(taught(first, downloaded, spec))
        teach(first, ("jazz piano", "music", "a"), ("night bus", "travel", "b"))
        teach(first, ("spaghetti dinner", "weather", "c"), correct=True)
        monkeypatch.setattr(loading, "loaded", {})
        second.teach(Relabelling("m", labels=["food"], ids=["b"]))
        assert held(first) == held(second) != before
        assert listed(second, order="suspect")["examples"][0]["id"] in "abc"
        forget(second, "b", "c")
        second.models.change_class("m", "music", None)
        assert held(first) == held(second) == before
        assert not loading.loaded
        assert predicted(second) == list(QUESTIONS.values())


def test_erasing_removes_the_vector(service):
    before = held(service)
    teach(service, ("my private worry", "travel", "secret"))
    ((_, vector),) = (
        value for key, value in held(service)["vectors"].items() if key not in before["vectors"]
    )
    assert vector in export(service)
    service.erase("m", ["secret"], delete_versions=True)
    assert held(service) == before
    with service.store.read() as tx:
        rows = [*tx.rows("SELECT data FROM blobs WHERE model = 'm'"), *tx.rows("SELECT change FROM journal")]
    assert not any(vector in data for (data,) in rows)


def test_rebuilding_keeps_the_encoder_or_takes_it_away_or_adds_it(service):
    teach(service, ("lentil stew", "food", "stew"))
    before = held(service)["vectors"]
    rebuild(service, {})
    assert held(service)["vectors"] == before
    forget(service, "stew")
    assert service.describe("m")["encoder"]["name"] == ENCODER
    rebuild(service, {"encoder": None})
    assert "vectors" not in held(service)
    version = rebuild(service, {"encoder": "all-MiniLM-L6-v2"}, activate=False)["version"]
    teach(service, ("jazz piano", "music"))
    forget(service, "apple pie", "thick fog")
    service.versions.activate("m", version)
    assert len(held(service)["vectors"]) == len(TEXTS) - 1
    assert predicted(service) == list(QUESTIONS.values())


def test_an_encoder_needs_kept_examples_and_a_store_that_has_it(service, spec, tmp_path):
    with pytest.raises(Conflict, match="must keep its examples"):
        service.models.create("other", spec, keep_examples=False)
    with pytest.raises(Conflict, match="must keep its examples"):
        service.models.set_policy("m", {"keep_examples": False})
    with service_on(str(tmp_path / "empty")) as other, pytest.raises(Conflict, match="has its encoder"):
        upload(other, export(service))


def test_check_finds_a_damaged_encoder_and_adding_it_again_mends_it(service, downloaded):
    with service.store.write() as tx:
        tx.run("UPDATE blobs SET data = ? WHERE model = ? AND part = 3", b"spoiled bytes", encoders.OWNER)
    assert [[*finding.actions] for finding in checking.check(service.store)] == [["add_encoder"]]
    add_to(service, downloaded)
    assert (checking.check(service.store), len(service.encoders.all())) == ([], 1)


def test_the_command_line_trains_from_a_folder_and_a_backup_has_the_encoder(tmp_path, folder, monkeypatch):
    store, rows = tmp_path / "store", tmp_path / "rows.jsonl"
    write_rows(
        rows,
        *[
            (f"{text}{end}", label)
            for text, label in zip(TEXTS, LABELS, strict=True)
            for end in ("", " please", " now")
        ],
    )
    result = json.loads(run(store, "train", "m", rows, "--encoder", folder, "--json").stdout)
    assert result["expected_accuracy"] > 0.9
    run(store, "train", "m", rows)
    assert "is used by m" in run(store, "encoders", "delete", "mini", check=False).stderr
    run(store, "backup", tmp_path / "backup")
    shutil.rmtree(folder)
    monkeypatch.setattr(loading, "loaded", {})
    run(store := tmp_path / "restored", "restore", tmp_path / "backup")
    assert run(store, "evaluate", "m", rows, "--min-accuracy", 0.9, "--include-learned").returncode == 0
    assert "weather" in run(store, "predict", "m", "thunderstorm forecast").stdout
    assert "like travel  a train to Rome" in run(store, "explain", "m", "a railway to Italy").stdout
    run(store, "models", "delete", "m", input="y\n")
    run(store, "encoders", "delete", "mini")
    assert json.loads(run(store, "encoders", "list", "--json").stdout) == {"encoders": []}


def test_a_folder_is_used_with_its_own_pooling_and_length_or_refused_with_the_reason(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true, "include_prompt": true}')
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    bundle = fetch(str(folder))[0]
    assert (bundle.usage.pooling, bundle.usage.max_tokens) == ("cls", 4)
    first, second = loading.started(bundle)(["apple pie today", "apple pie tomorrow"])
    assert (first == second).all()
    (folder / "onnx/model_quantized.onnx").write_text("not a network")
    with pytest.raises(ValueError, match="cannot use the encoder"):
        fetch(str(folder))
    shutil.rmtree(folder / "onnx")
    with pytest.raises(ValueError, match=r"has no onnx/model\.onnx"):
        fetch(str(folder))


@pytest.fixture
def http(service):
    config = Config(
        store=service.config.store,
        import_dir=service.config.import_dir,
        keys={"admin": ("k",), "read": ("r",)},
    )
    with serving(create_app(config)) as client:
        yield client


def test_neighbours_are_shown_to_keys_that_may_read_them(http):
    asked = {"model": "m", "inputs": ["a railway to Italy"]}
    nearest = http.post("/explain", json=asked).json()["explanations"][0]["neighbours"][0]
    assert nearest["id"] == nearest["input"] == "a train to Rome"
    similar = http.post("/similar", json=asked).json()["similar"][0][0]
    assert (similar["id"], similar["similarity"]) == (nearest["id"], nearest["similarity"])
    read = http.post("/explain", json=asked, headers={"Authorization": "Bearer r"}).json()
    assert {key for each in read["explanations"][0]["neighbours"] for key in each} == {"label", "similarity"}
    as_tenant = http.post("/explain", json=asked | {"tenant": "ann"}).json()["explanations"][0]["neighbours"]
    assert as_tenant and not any("input" in each for each in as_tenant)
    new = {"name": "new", "input": "text"}
    assert http.post("/models", json=new | {"encoder": "some/other"}).json()["code"] == "encoder_not_found"
    assert http.post("/models", json=new | {"encoder": ENCODER}).json()["encoder"]["dimensions"] == 384


def test_requests_share_a_batch_and_other_models_answer_meanwhile(http, spec, monkeypatch):
    runtime, sizes, go = loading.runtime_of(spec.encoder), [], threading.Event()

    def slow(texts):
        sizes.append(len(texts))
        go.wait(60)
        return runtime(texts)

    def ask(text, model="m"):
        return http.post("/predict", json={"model": model, "inputs": [text]})

    monkeypatch.setattr("bayeskeep.model.encoding.runtime_of", lambda _: slow)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(ask, "soup")
        wait_until(lambda: sizes)
        others = [pool.submit(ask, text) for text in QUESTIONS]
        wait_until(lambda: len(http.server.server_state.tasks) == 4)
        assert ask("Lunch at noon?", "spam").json()["predictions"] == ["ham"]
        go.set()
        assert [each.result().json()["predictions"][0] for each in (first, *others)] == [
            "food",
            *QUESTIONS.values(),
        ]
    assert sizes == [1, 3]


def test_a_worker_without_the_extra_says_so_and_can_still_erase(http, monkeypatch):
    monkeypatch.setattr(loading, "loaded", {})
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    refused = http.post("/predict", json={"model": "m", "inputs": ["soup"]})
    assert (refused.status_code, refused.json()["code"]) == (409, "extra_missing")
    assert "bayeskeep[meaning]" in http.get("/models/m").json()["warnings"][0]
    assert http.post("/predict", json={"model": "spam", "inputs": ["soup"]}).status_code == 200
    assert http.post("/models/m/erase", json={"ids": ["apple pie"]}).json()["erased"] == 1
