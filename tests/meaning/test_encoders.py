"""Fetching, storing and running encoders."""

import gc
import json
import socket
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from bayeskeep.encoders import loading, repositories
from bayeskeep.encoders.bundle import Bundle
from bayeskeep.encoders.fetching import fetch
from bayeskeep.errors import Damaged, Invalid
from tests.meaning.conftest import ENCODER, TEXTS
from tests.service.conftest import service_on

VECTORS = np.arange(4 * 64, dtype=np.float32).reshape(4, 64) % 7


def proto(*fields):
    """Protocol Buffers, for values below 2**14."""

    def varint(n):
        return bytes([n] if n < 128 else [n & 127 | 128, n >> 7])

    fields = [(number, value.encode() if isinstance(value, str) else value) for number, value in fields]
    return b"".join(
        varint(n << 3) + varint(v) if isinstance(v, int) else varint(n << 3 | 2) + varint(len(v)) + v
        for n, v in fields
    )


def network(weights_in):
    """ONNX that looks each token up in a table, which lies in another file."""
    place = proto((1, "location"), (2, weights_in))
    table = proto((1, 4), (1, 64), (2, 1), (8, "table"), (13, place), (14, 1))
    node = proto((1, "table"), (1, "input_ids"), (2, "states"), (4, "Gather"))
    ids, states = (
        proto((1, name), (2, proto((1, proto((1, type_))))))
        for name, type_ in (("input_ids", 7), ("states", 1))
    )
    graph = proto((1, node), (2, "lookup"), (5, table), (11, ids), (12, states))
    return proto((1, 8), (7, graph), (8, proto((2, 17))))


def publish(folder, name="onnx/model.onnx", weights_in="model.onnx.data", **settings):
    words = {"type": "WordLevel", "vocab": {"?": 0, "tea": 1, "query": 2, "cake": 3}, "unk_token": "?"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": words,
    }
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(network(weights_in))
    (path.parent / weights_in).write_bytes(VECTORS.tobytes())
    for file, content in {"tokenizer": tokenizer, **settings}.items():
        (folder / f"{file}.json").write_text(json.dumps(content))
    return str(folder)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in that serves the folders under it."""

    def model_info(name, timeout):
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file()]
        return SimpleNamespace(
            siblings=[SimpleNamespace(rfilename=str(path.relative_to(tmp_path / name))) for path in files]
        )

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: tmp_path / name / file)
    return tmp_path


def test_weights_in_a_second_file_are_stored_with_their_network(tmp_path):
    bundle = fetch(publish(tmp_path))[0]
    (tmp_path / "onnx/model.onnx.data").unlink()
    stored = Bundle.load(bundle.dump())
    assert stored.checksum == bundle.checksum != bundle._replace(weights={}).checksum
    assert loading.started(stored)(["tea"]).tolist() == [np.rint(VECTORS[1] / 6 * 127).tolist()]
    with pytest.raises(Damaged, match="without its network's weights"):
        Bundle.load(bundle._replace(weights={}).dump())
    with pytest.raises(Invalid, match=r"has no onnx/model\.onnx\.data"):
        fetch(str(tmp_path))


def test_a_network_cannot_name_a_file_outside_its_folder(tmp_path):
    with pytest.raises(Invalid, match=r"has no \.\./private"):
        fetch(publish(tmp_path / "model", weights_in="../../private"))


def test_a_copy_on_the_hub_is_used_as_its_original_says(hub):
    modules = [{"type": "sentence_transformers.models.Transformer", "path": ""}]
    publish(hub / "maker/e5-small", modules=modules, sentence_bert_config={"max_seq_length": 300})
    publish(hub / "copier/copy", "onnx/model_quint8_avx2.onnx", config={"_name_or_path": "maker/e5-small"})
    (hub / "copier/copy/onnx/model_O3.onnx").write_text("another form")
    for network in (None, "model_quint8_avx2.onnx"):
        usage = fetch("copier/copy", network)[0].usage
        assert (usage.max_tokens, usage.prefix) == (300, "query: ")
    assert fetch("copier/copy", usage={"prefix": ""})[0].usage.prefix == ""


def test_a_silent_hub_is_given_up(monkeypatch):
    monkeypatch.setattr(repositories, "_TIMEOUT", 0.2)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setattr(huggingface_hub, "model_info", api.model_info)
        with pytest.raises(Invalid, match="timed out") as caught:
            fetch("maker/unheard-of")
    assert caught.value.code == "hub_unreachable"


def test_the_recommended_encoder_reads_its_own_length_also_offline(downloaded, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    bundle = fetch(ENCODER)[0]
    assert (bundle.checksum, bundle.usage.max_tokens) == (downloaded[1].checksum, 256)
    folder = Path(huggingface_hub.try_to_load_from_cache(ENCODER, "tokenizer.json")).parent
    assert fetch(str(folder))[0].checksum == bundle.checksum
    # What release 0.2.0 made of it, which its model files name.
    assert fetch(ENCODER, usage={"max_tokens": 128})[0].checksum.startswith("deeaff9b901f")


def test_a_text_has_one_vector_whatever_is_asked_with_it(downloaded):
    runtime = loading.runtime_of(downloaded[1])
    assert np.array_equal(runtime(TEXTS), [runtime([text])[0] for text in TEXTS])


def test_an_encoder_leaves_memory_when_others_need_the_room_and_comes_back(tmp_path):
    with service_on(str(tmp_path / "store")) as service:
        encoder, memory = service.encoders.add(str(publish(tmp_path)), "small"), service.registry.memory
        vector = loading.runtime_of(encoder)(["cat"])
        assert memory.used > VECTORS.nbytes
        memory.put("a large model", None, memory.budget)
        gc.collect()
        assert encoder.checksum not in loading.loaded
        assert np.array_equal(loading.runtime_of(encoder)(["cat"]), vector)
