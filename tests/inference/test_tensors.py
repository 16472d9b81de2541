import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient.http import InferenceServerClient, InferInput
from tritonclient.utils import np_to_triton_dtype

from bayeskeep import Invalid, TooLarge
from bayeskeep.api.inference.tensors import decode

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
SHAPES = arrays.array_shapes(max_dims=2, min_side=0, max_side=4)
NUMBERS = st.sampled_from(["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
TENSORS = arrays.arrays(NUMBERS, SHAPES) | arrays.arrays(object, SHAPES, elements=st.binary(max_size=9))


def as_triton_sends(tensors):
    inputs = [
        InferInput(str(place), list(tensor.shape), np_to_triton_dtype(tensor.dtype)).set_data_from_numpy(
            tensor
        )
        for place, tensor in enumerate(tensors)
    ]
    body, length = InferenceServerClient.generate_request_body(inputs)
    return body, str(length or "")


@seeded
@given(st.lists(TENSORS, min_size=1, max_size=3))
def test_what_tritonclient_packs_comes_out_unchanged(tensors):
    _, found = decode(*as_triton_sends(tensors))
    for sent, read in zip(tensors, found.values(), strict=True):
        np.testing.assert_array_equal(read, sent, strict=True)


@seeded
@given(
    st.lists(TENSORS, min_size=1, max_size=2), st.integers(0, 400), st.integers(0, 5), st.binary(max_size=5)
)
def test_a_damaged_body_is_read_or_refused(tensors, place, removed, inserted):
    body, length = as_triton_sends(tensors)
    place = len(body) - place % len(body)
    with suppress(Invalid, TooLarge):
        asked, found = decode(body[:place] + inserted + body[place + removed :], length)
        assert [list(tensor.shape) for tensor in found.values()] == [each.shape for each in asked.inputs]


def read(**tensor):
    return decode(json.dumps({"inputs": [{"name": "x", **tensor}]}).encode(), "")[1]["x"]


@pytest.mark.parametrize("data", [[1, 0.1, None, 4], [[1, 0.1], [None, 4]]])
def test_json_data_may_be_flat_or_nested(data):
    np.testing.assert_array_equal(read(shape=[2, 2], datatype="FP32", data=data), [[1, 0.1], [np.nan, 4]])


@pytest.mark.parametrize(
    ("tensor", "said"),
    [
        ({"shape": [3], "datatype": "FP64", "data": [1, 2]}, "do not fill its shape"),
        ({"shape": [2, 2], "datatype": "FP64", "data": [[1], [2, 3, 4]]}, "rows that do not match"),
        ({"shape": [1], "datatype": "INT8", "data": [300]}, "not INT8"),
        ({"shape": [1], "datatype": "INT64", "data": [1.5]}, "not INT64"),
        ({"shape": [1], "datatype": "BYTES", "data": [1]}, "not BYTES"),
        ({"shape": [1], "datatype": "BYTES"}, "needs either"),
        ({"shape": [-1], "datatype": "BYTES", "data": []}, "shape"),
        ({"shape": [10**6, 10**6], "datatype": "FP64", "data": []}, "send fewer"),
    ],
)
def test_a_wrong_tensor_is_named(tensor, said):
    with pytest.raises((Invalid, TooLarge), match=said):
        read(**tensor)
