import itertools
import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower

from harness.analysis.stats import fisher, holm, pass_at, pooled_correlation, seeds_needed, spread, welch


def test_spread_is_the_sample_deviation_and_its_standard_error():
    assert spread([10, 20, math.nan, 30]) == pytest.approx((3, 20, 10, 5.7735), abs=1e-4)


@pytest.mark.parametrize(
    ("sample", "control"),
    [([1], [2, 3]), ([], [1, 2]), ([0.1] * 3, [0.7] * 7), ([0.1 + 0.2, 0.3], [0.3, 0.3]), ([0, 0], [0, 0])],
)
def test_no_test_without_two_values_and_some_variance(sample, control):
    assert math.isnan(welch(sample, control).p_value)


def test_welch_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(100):
        a, b = (rng.normal(rng.normal(), rng.uniform(0.1, 3), rng.integers(2, 12)) for _ in range(2))
        ours, theirs = welch(a, b), stats.ttest_ind(a, b, equal_var=False)
        assert ours.p_value == pytest.approx(theirs.pvalue)
        assert (ours.ci_low, ours.ci_high) == pytest.approx(tuple(theirs.confidence_interval()))


def test_hedges_g():
    assert welch([2, 3, 4], [0, 1, 2]).hedges_g == pytest.approx(2 * 0.8)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_welch_rejects_equal_arms_about_one_time_in_twenty(seeds):
    tests = [welch(*pair) for pair in np.random.default_rng(seeds).normal(size=(1500, 2, seeds))]
    assert 0.025 < np.mean([test.p_value < 0.05 for test in tests]) < 0.065
    assert 0.935 < np.mean([test.ci_low < 0 < test.ci_high for test in tests]) < 0.975


def test_holm_agrees_with_statsmodels_and_skips_tests_that_were_not_made():
    rng = np.random.default_rng(0)
    for size in (1, 2, 9, 30):
        p = rng.uniform(size=size).round(2) ** 2
        adjusted = holm(np.insert(p, 1, np.nan))
        assert np.isnan(adjusted[1])
        assert np.delete(adjusted, 1) == pytest.approx(multipletests(p, method="holm")[1])


def test_fisher_on_the_tea_tasting():
    assert fisher([([1, 1, 1, 1], [0, 0, 0, 0])]) == pytest.approx(2 / 70)
    assert math.isnan(fisher([([], [1])]))


def test_fisher_on_one_task_is_scipys():
    rng = np.random.default_rng(0)
    for _ in range(100):
        ours, theirs = (rng.random(rng.integers(1, 12)) < rng.random() for _ in range(2))
        table = [[side.sum(), (~side).sum()] for side in (ours, theirs)]
        assert fisher([(ours, theirs)]) == pytest.approx(stats.fisher_exact(table).pvalue)


def test_fisher_finds_nothing_in_more_runs_of_an_easy_task():
    assert fisher([([1] * 10, [1] * 3), ([0] * 3, [0] * 10)]) == pytest.approx(1)
    assert fisher([([1, 1], [0, 0])] * 2) == pytest.approx(2 / 36)


@pytest.mark.parametrize("effect", [0.02, 0.2, -0.5, 0.8, 1.5, 2.5])
def test_seeds_needed_agrees_with_statsmodels(effect):
    exact = TTestIndPower().solve_power(abs(effect), alpha=0.05, power=0.8)
    assert seeds_needed(effect) == pytest.approx(math.ceil(exact), rel=1e-3)


def test_seeds_needed_at_the_extremes():
    assert seeds_needed(1e6) == 2
    assert math.isnan(seeds_needed(0)) and math.isnan(seeds_needed(math.nan))


def test_pass_at_k_is_the_share_of_subsets_with_a_success():
    for successes, k in itertools.product(range(7), (1, 2, 3)):
        subsets = itertools.combinations([True] * successes + [False] * (6 - successes), k)
        assert pass_at(k, 6, successes) == pytest.approx(np.mean([any(subset) for subset in subsets]))


def test_pooled_correlation_is_pearsons_on_z_scores():
    rng = np.random.default_rng(0)
    groups = [tuple(rng.normal(5 * size, size, (2, size))) for size in (4, 7, 12)]
    x, y = (np.concatenate([stats.zscore(group[side], ddof=1) for group in groups]) for side in (0, 1))
    assert pooled_correlation([*groups, (np.ones(3), np.arange(3))])[:2] == pytest.approx(
        (23, np.corrcoef(x, y)[0, 1])
    )
    assert pooled_correlation(groups[:1])[1:] == pytest.approx(tuple(stats.pearsonr(*groups[0])))


def test_pooled_correlation_of_small_groups_keeps_its_level():
    trials = np.random.default_rng(0).normal(size=(600, 6, 2, 3))
    assert 0.025 < np.mean([pooled_correlation(list(groups))[2] < 0.05 for groups in trials]) < 0.075
