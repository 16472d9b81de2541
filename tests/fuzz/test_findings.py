"""What fuzzing has found."""

import json

import pytest

from bayeskeep.api.inference import signature
from bayeskeep.api.inference.tensors import decode
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.errors import Invalid
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from tests import bombs

TREE = bombs.zipped({"a/1.txt": "one", "b/é.txt": "two"})
_VERSION = TREE.index(b"PK\x01\x02") + 6


@pytest.mark.parametrize(
    "content",
    [TREE.replace("é".encode(), b'\xc3"', 1), TREE[:_VERSION] + b"\xf6" + TREE[_VERSION + 1 :]],
    ids=["a name that is not UTF-8", "an unknown version"],
)
def test_a_damaged_zip_is_called_damaged(tmp_path, content):
    (path := tmp_path / "upload").write_bytes(content)
    with pytest.raises(Invalid, match="damaged"):
        list(open_source([path], ReadOptions()).examples())


def test_a_signalling_nan_in_a_tensor_is_a_missing_value():
    model = Model(resolve("numbers", "gaussian"))
    model.learn([[1, 0], [0, 3]], ["a", "b"])
    given = {"name": "x", "datatype": "FP16", "shape": [1, 2], "parameters": {"binary_data_size": 4}}
    head = json.dumps({"inputs": [given]}).encode()
    _, tensors = decode(head + b"\x01\x7c\0\0", str(len(head)))
    scores = model.score(signature._inputs(model, tensors))
    assert scores.likelihoods.tolist() == model.score([[None, 0]]).likelihoods.tolist()
