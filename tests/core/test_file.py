"""A model file is data from outside."""

import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep.errors import Invalid
from bayeskeep.model import file
from tests.core.cases import CASES, counts_of
from tests.core.test_kinds import fitted

MODEL = fitted(CASES["mixed"])
DATA = file.dump(MODEL)


def rewritten(change):
    """A file changed on purpose, with a checksum to match."""
    header = json.loads(
        json.loads(DATA[8 : 8 + int.from_bytes(DATA[:8], "little")])["__metadata__"]["bayeskeep"]
    )
    arrays = safetensors.numpy.load(DATA)
    change(header, arrays)
    header["checksum"] = file._checksum(header["model"], arrays)
    return safetensors.numpy.save(arrays, {"bayeskeep": json.dumps(header)})


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(0, len(DATA) - 1), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(place, flip, cut):
    damaged = DATA[:place] if cut else DATA[:place] + bytes([DATA[place] ^ flip]) + DATA[place + 1 :]
    try:
        assert counts_of(file.load(damaged)) == counts_of(MODEL)
    except Invalid as error:
        assert "model file" in str(error)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda header, arrays: header.update(format=99), "format 99.*upgrade"),
        (lambda header, arrays: arrays["rows"].fill(10**9), "cell indexes"),
        (lambda header, arrays: arrays["classes"].fill(3), "cell indexes"),
        (lambda header, arrays: arrays["lengths"].fill(2**31), "feature lengths"),
        (lambda header, arrays: arrays["amounts"].fill(-1), "counts"),
        (lambda header, arrays: arrays["amounts"].fill(2**62), "count would pass"),
        (lambda header, arrays: arrays.update(rows=arrays["rows"].astype(np.int64)), "array types"),
        (lambda header, arrays: header["model"]["totals"].update(labels=["a", "b", 1]), "one type"),
        (lambda header, arrays: header["model"].update(totals=[["labels", []]]), "damaged.*totals"),
        (
            lambda header, arrays: header["model"]["spec"]["vectorizer"].update(name="standard/9"),
            "vectorizer",
        ),
    ],
)
def test_a_file_that_breaks_the_rules_is_refused_with_the_reason(change, reason):
    with pytest.raises(Invalid, match=reason):
        file.load(rewritten(change))
