"""Whatever is stored comes back as it was, or is called damaged."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeskeep.errors import Damaged
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.formats import changes, entries, seal, unseal
from bayeskeep.model.formats import holdings as sidecars
from bayeskeep.model.holdings import LAST_SERIAL, Held, Holdings, is_example, is_kept, key_of
from bayeskeep.model.model import Model
from tests.core.cases import CASES, counts_of, pick

seeded = settings(max_examples=60, deadline=None, derandomize=True)

LABELS = st.text(max_size=5) | st.integers(-(2**63), 2**63 - 1) | st.booleans()
MAYBE = st.none() | LABELS
HASHES = st.integers(-(2**63), 2**63 - 1)
STATES = st.builds(
    Held, MAYBE, st.integers(1, 1024), st.booleans(), st.integers(0, 2), MAYBE, st.booleans(), features=HASHES
)
KEYS = st.builds(key_of, st.sampled_from([0, 1, 2**32 - 1]), st.integers(1, 12) | st.just(LAST_SERIAL))
ANY_TEXT = st.text(st.characters(), max_size=20)  # with lone surrogates
CELLS = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(allow_nan=False) | ANY_TEXT
INPUTS = ANY_TEXT | st.binary() | st.lists(CELLS, max_size=4) | st.dictionaries(st.text(), CELLS, max_size=4)
PLACES = st.lists(st.text() | st.integers() | st.binary(), max_size=4)


@seeded
@given(st.binary(), PLACES, PLACES, st.integers(0))
def test_a_seal_notices_any_flipped_bit_cut_or_other_row(payload, place, other, at):
    sealed = seal(payload, *place)
    assert unseal(sealed, "it", *place) == payload
    flipped = (int.from_bytes(sealed) ^ 1 << at % (8 * len(sealed))).to_bytes(len(sealed))
    wrong = [(flipped, place), (sealed[: at % len(sealed)], place), (None, place), (sealed + b"\0", place)]
    for data, where in [*wrong, *[(sealed, other)] * (other != place)]:
        with pytest.raises(Damaged):
            unseal(data, "it", *where)


@seeded
@given(st.text(min_size=1), LABELS, st.floats(1e-9, 1e9), st.booleans(), INPUTS, st.sampled_from([1, 300]))
def test_a_kept_example_comes_back(id, label, weight, corrected, input, times):
    input = dict(sorted(input.items())) if isinstance(input, dict) else input * times
    entry = Entry(7, id, Held(label, kept=True, corrected=corrected), weight, 3, -5, input)
    back = entries.decode(entries.encode(entry), 7, 3, -5)
    assert (back, repr(back.held)) == (entry, repr(entry.held))


@seeded
@given(st.lists(st.dictionaries(KEYS, STATES, max_size=8), max_size=8), KEYS, st.integers(1, 5))
def test_holdings_behave_as_a_dictionary_through_storing(steps, after, limit):
    holdings, expected = Holdings(), {}
    for number, step in enumerate(steps):
        gone, new = sorted(step.keys() & expected.keys()), step.items() if number % 2 else ()
        new = list(new) or [(key, way) for key, way in step.items() if key not in expected]
        change = changes.decode(changes.encode(Change(held=new, released=gone)))
        holdings.release(change.released)
        holdings.hold(change.held)
        expected = {key: way for key, way in expected.items() if key not in gone} | dict(new)
        if number % 3 == 2:
            holdings = sidecars.decode(sidecars.encode(holdings, None, None)).holdings
        keys, asked = sorted(expected), [*step, after]
        assert holdings.keys().tolist() == keys
        assert [way and repr(way.label) for way in holdings.find(keys)] == [
            repr(expected[k].label) for k in keys
        ]
        assert holdings.find(np.array(asked)) == [expected.get(key) for key in asked]
        assert holdings.count(is_kept) == sum(map(is_kept, expected.values()))
        examples = [key for key in keys if is_example(expected[key])]
        assert holdings.page(is_example, after, False, limit) == [k for k in examples if k > after][:limit]
        assert (
            holdings.page(is_example, after, True, limit) == [k for k in examples[::-1] if k < after][:limit]
        )
        assert holdings.older_than(1).tolist() == [key for key in keys if key < key_of(1, 0)]


def test_holdings_stay_right_when_released_keys_are_cleared_away():
    holdings = Holdings()
    holdings.hold((key, Held(key % 2)) for key in range(1, 5001))
    holdings.release(range(2, 5000))
    holdings.hold([(3, Held(7))])
    assert holdings.find([1, 2, 3, 5000]) == [Held(1), None, Held(7), Held(0)]
    assert holdings.count() == 3


@pytest.mark.parametrize("name", CASES)
@settings(seeded, max_examples=5)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=12), st.floats(1e-3, 1e3))
def test_any_counts_come_back_from_a_change_its_undoing_and_a_model_file(name, chosen, weight):
    case = CASES[name]
    model, replica = Model(case.spec), Model(case.spec)
    weights = None if case.spec.traits.adaptive else [weight] * len(chosen)
    model.learn(pick(case.inputs, chosen), pick(case.labels, chosen), weights)
    tally = model.counts.tally()
    replica.apply(changes.decode(changes.encode(Change(tally))))
    assert counts_of(replica) == counts_of(file.load(file.dump(model))) == counts_of(model)
    replica.apply(changes.decode(changes.encode(Change(-tally))))
    assert counts_of(replica) == counts_of(Model(case.spec))
