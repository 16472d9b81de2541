"""What a model keeps track of besides its counts."""

import tracemalloc

import pytest

from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.holdings import Held
from tests.core.cases import CASES
from tests.core.test_kinds import fitted


def test_a_change_of_holdings_alone_leaves_what_scoring_has_worked_out():
    model = fitted(CASES["default text"])
    before, generation = model.info, model.generation
    model.apply(Change(held=[(1, Held("c0"))]))
    assert (model.generation, model.info.revision) == (generation, before.revision + 1)
    assert model.info.log_prior is before.log_prior and model.holdings.count() == 1


@pytest.mark.parametrize("name", ["default text", "default table", "gaussian"])
def test_a_model_knows_about_how_much_memory_it_takes(name):
    case = CASES[name]
    data = file.dump(fitted(case))
    file.load(data).score(case.inputs[:1])
    tracemalloc.start()
    models = [file.load(data) for _ in range(10)]
    for model in models:
        model.score(case.inputs[:1])
    taken = tracemalloc.get_traced_memory()[0] / len(models)
    tracemalloc.stop()
    assert 0.6 * taken < models[0].memory < 1.6 * taken
