from contextlib import contextmanager

import pytest

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.errors import BayeskeepError
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train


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


@contextmanager
def refused(said, *options, error=BayeskeepError):
    """The fault is named, with the options that would mend it, and with no flag in its words."""
    with pytest.raises(error, match=said) as caught:
        yield
    assert [*caught.value.fields.get("options", ())] == [*options]
    assert " --" not in str(caught.value)


def trained(source, **recipe):
    with train(source, Recipe(**recipe)) as result:
        return result.model
