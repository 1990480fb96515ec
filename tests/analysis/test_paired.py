from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from bakeoff.analysis.paired import adjust, exact_mcnemar, lead_needed, sign_flip


def enumerated(differences):
    signs = np.array(list(product((-1, 1), repeat=len(differences))))
    return np.mean(np.abs(signs @ differences) >= abs(sum(differences)) - 1e-9)


@given(st.integers(0, 300), st.integers(1, 300))
def test_mcnemar_is_the_binomial_test(a, b):
    assert exact_mcnemar(a, b) == pytest.approx(stats.binomtest(a, a + b).pvalue, rel=1e-9)


@given(st.lists(st.integers(-12, 12), min_size=1, max_size=11), st.sampled_from([1, 2, 3, 6, 7]))
def test_sign_flip_equals_enumeration(steps, repeats):
    differences = (np.array(steps) / repeats).round(11)
    assert sign_flip(differences) == pytest.approx(enumerated(differences))


def test_sign_flip_of_irregular_scores_is_near_enumeration_and_seeded():
    differences = np.random.default_rng(1).normal(0.2, 0.4, 14)
    assert sign_flip(differences) == pytest.approx(enumerated(differences), abs=0.01)
    assert sign_flip(differences) == sign_flip(differences)


def test_sign_flip_stays_exact_for_thousands_of_items():
    differences = np.repeat([1.0, -1.0, 0.0], [2600, 2400, 5000])
    assert sign_flip(differences) == pytest.approx(stats.binomtest(2600, 5000).pvalue)


def test_no_disagreement_is_no_evidence():
    assert exact_mcnemar(0, 0) == sign_flip(np.zeros(9)) == 1


@pytest.mark.parametrize(("disagreements", "lead"), [(0, None), (5, None), (6, 6), (10, 8), (25, 11)])
def test_the_lead_needed_follows_the_sign_tests_table(disagreements, lead):
    assert lead_needed(disagreements, 0.05) == lead


def test_corrections_match_a_calculation_by_hand():
    assert adjust([0.01, 0.04, 0.03, 0.005, 1], "bonferroni") == pytest.approx([0.05, 0.2, 0.15, 0.025, 1])
    assert adjust([0.01, 0.04, 0.03, 0.005, 1], "holm") == pytest.approx([0.04, 0.09, 0.09, 0.025, 1])


@pytest.mark.parametrize("correction", ["bonferroni", "holm"])
def test_corrections_match_statsmodels(correction):
    draws = np.random.default_rng(0)
    for count in range(1, 12):
        p_values = (draws.random(count) ** 3).round(2).tolist()
        assert adjust(p_values, correction) == pytest.approx(multipletests(p_values, method=correction)[1])
    assert adjust([], correction) == []
