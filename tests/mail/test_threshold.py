"""The threshold that a model chooses, from scores whose distribution is known."""

import numpy as np
import pytest

from bayeskeep.model.ham_scores import WINDOW, HamScore, HamScores
from bayeskeep.model.verdicts import Thresholds, expectation, log_odds, thresholds_for, why_over
from bayeskeep.spec import resolve

MAIL, CAREFUL = resolve("mail"), 4.5


def ham(count, seed=0, centre=-9):
    """One in a thousand is above `centre + 11.7`."""
    return np.random.default_rng(seed).gumbel(centre, 1.7, count)


def having(odds, seen=None, spam=1000, marks=None):
    marks = marks or [1] * len(odds)
    scores = [HamScore.of(each, mark, spam) for each, mark in zip(odds, marks, strict=True)]
    return (HamScores.of() if seen is None else seen).plus(scores, spam)


def threshold(seen, share=0.001, **more):
    return log_odds(thresholds_for(MAIL, Thresholds(max_ham_flagged=share, **more), seen).spam_above)


@pytest.mark.parametrize(("share", "centre"), [(0.001, -9), (0.01, -7)])
def test_about_the_stated_share_of_fresh_ham_is_flagged(share, centre):
    fresh = ham(200_000, 99, centre)
    cuts = [threshold(having(ham(4000, seed, centre)), share) for seed in range(40)]
    assert np.mean([(fresh > cut).mean() for cut in cuts]) == pytest.approx(share, rel=0.3)


def test_it_starts_at_the_fixed_threshold_and_comes_down_as_scores_gather():
    cuts = [threshold(having(ham(count, centre=-20))) for count in (0, 130, 540, 1040, 2040, 9000)]
    assert cuts == pytest.approx([CAREFUL, CAREFUL, 3.2667, 2.0333, 0.8, 0.8], abs=1e-4)


def test_a_smaller_share_gives_a_higher_threshold():
    seen = having(ham(5000))
    cuts = [threshold(seen, share) for share in (0.5, 0.005, 0.001, 0.0001, 1e-6)]
    assert cuts == sorted(set(cuts)) and cuts[0] == 0 and cuts[-1] > 11


def test_chosen_thresholds_win():
    seen = having(ham(5000))
    assert threshold(seen, spam_above=0.99) == pytest.approx(log_odds(0.99))
    assert threshold(seen, None) == pytest.approx(CAREFUL)
    assert threshold(seen, ham_below=0.985) == pytest.approx(log_odds(0.985))


def test_the_size_of_lessons_makes_no_difference():
    odds, seen = ham(WINDOW + 500), None
    for lesson in np.array_split(odds, 700):
        seen = having(lesson, seen)
    assert seen.stored() == having(odds).stored() and len(seen) == WINDOW


def test_mistakes_alone_neither_count_nor_push_fair_scores_out():
    seen = having(ham(3000))
    after = having(np.linspace(-1, 9, 2 * WINDOW), seen, spam=9000)
    assert threshold(after) == pytest.approx(threshold(seen), abs=0.01)
    assert threshold(having(ham(100, centre=-20), after)) <= threshold(seen)


def test_wrong_labels_raise_it_no_higher_than_it_started_and_only_until_they_are_taken_back():
    odds, marks = ham(3000), [1] * 3000
    odds[50::100], marks[50::100] = 12, [2] * 30
    seen, chosen = having(odds, marks=marks), Thresholds(max_ham_flagged=0.001)
    assert threshold(seen) == pytest.approx(CAREFUL)
    assert "1.1% of what was taught as ham" in why_over(chosen, expectation(MAIL, chosen, seen))[0]
    mended = seen.without({2})
    assert threshold(mended) == pytest.approx(threshold(having(ham(3000))), abs=0.1)
    assert why_over(chosen, expectation(MAIL, chosen, mended)) == []


def test_scores_from_before_most_spam_was_known_are_dropped():
    early = having(ham(3000), spam=20)
    assert threshold(early) < 4 and threshold(having([], early, spam=3000)) == pytest.approx(CAREFUL)
