import numpy as np
import pytest
from scipy import stats
from sequential import play, published

from harness.analysis.sequential import Looks, looks, verdicts
from harness.record.rule import Boundary


def test_a_look_is_the_rank_sum_test_with_null_runs_last():
    arm, control = np.array([[3, 5, -np.inf, 5, 9]]).T, np.array([[1, 2, 3, -np.inf, 4]]).T
    expected = stats.mannwhitneyu(arm[:, 0], control[:, 0], method="asymptotic", use_continuity=False)
    found = looks(arm, control)
    assert found.p_improvement[-1] == pytest.approx(expected.statistic / 25)
    assert 2 * stats.norm.sf(found.z[-1]) == pytest.approx(expected.pvalue)


def test_the_papers_scores_are_decided_early():
    scores = published()
    endings, seeds = play(
        [looks(scores[name, "debug"], scores[name, "baseline"]) for name in ("aide", "ml_master")]
    )
    assert endings == ["better", "better"] and max(seeds) < 10


@pytest.mark.parametrize(("tasks", "seeds"), [(1, 8), (6, 5)])
def test_false_alarms_are_rare_also_with_ties_and_null_runs(tasks, seeds):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(300):
        arm, control = rng.choice([-np.inf, 0, 1, 2, 3], (2, seeds, tasks))
        alarms += verdicts([looks(arm, control)], Boundary(seeds=seeds))[0].ending in ("better", "worse")
    assert alarms <= stats.binom.isf(0.01, 300, 0.05)


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_finish_after_a_stop_change_no_ending(seed):
    rng = np.random.default_rng(seed)
    whole = looks(rng.normal(rng.uniform(-1, 1), size=(10, 5)), rng.normal(size=(10, 5)))
    found = [
        verdicts([Looks(*(part[:count] for part in whole))], Boundary(seeds=10))[0] for count in range(11)
    ]
    ended = [verdict for verdict in found if verdict.ending != "open"]
    assert len({verdict.ending for verdict in ended}) == 1 and ended[-1] is found[-1]
    for verdict in ended:
        assert (verdict.low > 0.5 or verdict.high < 0.5) == (verdict.ending in ("better", "worse"))


def test_arms_that_are_always_tied_are_hopeless():
    (verdict,) = verdicts([looks(np.ones((6, 3)), np.ones((6, 3)))], Boundary(seeds=10))
    assert verdict.ending == "hopeless" and np.isnan(verdict.low)


def test_one_seed_makes_no_comparison_hopeless():
    split = looks(np.array([[1.0, 0.0]]), np.array([[0.0, 1.0]]))
    assert verdicts([split], Boundary(seeds=3, alpha=0.01))[0].ending == "open"
