import pytest

from bayeskeep.datasets import ReadOptions, open_source


@pytest.fixture
def source(tmp_path):
    """Save some content, by default under a name that says nothing, and open it."""

    def save_and_open(content, name="upload", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_source([path], ReadOptions(**options))

    return save_and_open


@pytest.fixture
def read(source):
    return lambda *args, **options: [(e.input, e.label) for e in source(*args, **options).examples()]
