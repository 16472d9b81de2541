from bayeskeep.model.model import Model
from bayeskeep.service.writing.planning import Lesson
from tests.core.cases import counts_of
from tests.service.conftest import SPEC


def teach(service, *examples, **more):
    """Each example is a text and a label, with an id after them if it has one."""
    texts, labels, *ids = zip(*examples, strict=True)
    return service.teach(Lesson("m", list(texts), list(labels), ids=ids[0] if ids else None, **more))


def forget(service, *ids):
    return service.teach(Lesson("m", ids=ids, unlearn=True))


def fit(*examples):
    model = Model(SPEC)
    model.learn([example[0] for example in examples], [example[1] for example in examples])
    return model


def held(service, version=None):
    return counts_of(service.target("m", version).model)


def fresh(*examples):
    return counts_of(fit(*examples))
