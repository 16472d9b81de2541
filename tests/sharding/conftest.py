import json

import pytest

from tests.python.samples import LABELS, TEXTS


@pytest.fixture
def texts(tmp_path):
    """A JSON Lines file."""
    rows = [
        {"id": i, "text": text, "label": label}
        for i, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
