"""Where the public data sets are, for the tests that use them."""

import gzip
import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("BAYESKEEP_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    """Skip a test that lacks data or a program. CI has them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def dataset(relative):
    path = DATA / relative
    if not path.exists():
        missing(f"{path} is absent: set BAYESKEEP_TEST_DATA to the folder of public data sets")
    return path


def texts_and_labels(relative):
    with gzip.open(dataset(relative)) as lines:
        rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["label"] for row in rows]
