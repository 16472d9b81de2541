import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from bayeskeep.config import Config
from bayeskeep.service.service import Service
from bayeskeep.spec import resolve

SPEC = resolve("text", "multinomial", "classic")


def service_on(store, **settings):
    return Service(Config(**{"store": store, "import_dir": Path(os.devnull), "starters": False, **settings}))


@pytest.fixture
def open_service(store):
    """Each call is another worker on the same store."""
    with ExitStack() as stack:
        yield lambda at=store, **settings: stack.enter_context(service_on(at, **settings))


@pytest.fixture
def service(open_service):
    """With an empty text model `m`, which keeps its examples."""
    opened = open_service()
    opened.models.create("m", SPEC, named={"kind": "multinomial", "vectorizer": {"name": "classic"}})
    return opened


@pytest.fixture
def forgetful(open_service):
    """The same with a model that does not."""
    opened = open_service(keep_examples=False)
    opened.models.create("m", SPEC)
    return opened


@pytest.fixture(params=["service", "forgetful"], ids=["kept", "not kept"])
def either(request, store):
    return request.getfixturevalue(request.param)
