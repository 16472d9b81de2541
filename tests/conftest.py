import gc
import itertools
from pathlib import Path

import pytest

from tests.datasets import missing
from tests.servers import Postgres, Server

_numbers = itertools.count()
# Every test in these needs a browser, or a wheel with kernels of its own.
_SLOW_FOLDERS = {Path(__file__).parent / name for name in ("console", "packaging")}


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent in _SLOW_FOLDERS:
            item.add_marker(pytest.mark.slow)


def pytest_configure():
    Server.forks = True
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # or every collection would walk all the libraries


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with the starters and no keys, for tests that leave its other models alone."""
    with Server(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture
def name():
    """A model name that no other test has."""
    return f"model-{next(_numbers)}"


@pytest.fixture(scope="session")
def postgres():
    database = Postgres()
    if database.programs is None:
        missing("PostgreSQL is not installed")
    with database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """An empty store of each kind."""
    return (
        str(tmp_path / "store")
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )
