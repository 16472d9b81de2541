import pytest

from tests.accuracy.served import Served
from tests.service.conftest import service_on


@pytest.fixture
def served(tmp_path):
    """A name that has no model yet, in an empty store."""
    with service_on(str(tmp_path / "store")) as service:
        yield Served(service)
