"""How often the report's tests reject and its intervals cover, on simulated arms.

Scores are normal, and unless a row says otherwise one run in five is null.
Usage: python benchmarks/report_calibration.py [TRIALS]
"""

import sys

import numpy as np

from harness.analysis import ranks
from harness.analysis.contrasts import interaction, main_effect
from harness.analysis.stats import ALPHA, fisher, welch

# Tasks, seeds, and the arm's mean and standard deviation; the baseline's are 0 and 1.
DESIGNS = [(2, 3, 0, 1), (5, 5, 0, 1), (9, 10, 0, 1), (5, 5, 1, 1), (5, 3, 0, 5)]
HEADINGS = ["Welch rejects", "Welch covers", "Rate test rejects", "Fisher rejects"]
HEADINGS += ["Permutation rejects", "P(better) covers", "IQM covers"]


# Two agents × two variants. The first agent is much the better, which is no interaction.
# Tasks, seeds, the share of null runs, whether scores tie, the variant's SD, and its gain with each agent.
CROSSED = [
    (3, 3, 0, False, 1, (0, 0)),
    (3, 5, 0, False, 1, (0, 0)),
    (3, 5, 0.2, False, 1, (0, 0)),
    (3, 5, 0.2, True, 1, (0, 0)),
    (3, 5, 0, False, 5, (0, 0)),
    (3, 3, 0.2, True, 5, (0, 0)),
    (9, 10, 0.2, True, 5, (0, 0)),
    (3, 5, 0.2, False, 1, (1, 1)),
    (3, 5, 0, False, 1, (2.5, 2.5)),
    (3, 5, 0.2, False, 1, (1, -1)),
]
CROSSED_HEADINGS = ["Main effect rejects", "Covers", "Interaction rejects", "Covers"]


def draw(rng: np.random.Generator, size: int, mean: float, std: float) -> list[np.ndarray]:
    arms = rng.normal([[mean], [0]], [[std], [1]], (2, size))
    return list(np.where(rng.random(arms.shape) < 0.2, -np.inf, arms))


def simulate(tasks: int, seeds: int, mean: float, std: float, trials: int) -> list[float]:
    rng = np.random.default_rng(0)
    population = ranks._ranked([draw(rng, 1_000_000, mean, std)])
    true_chance, middle = ranks._wins(population), ranks._middle_means(population)[0]
    per_task, across = [], []
    for _ in range(trials):
        strata = [draw(rng, seeds, mean, std) for _ in range(tasks)]
        tests = [welch(*(arm[np.isfinite(arm)] for arm in stratum)) for stratum in strata]
        per_task += [(t.p_value < ALPHA, t.ci_low <= mean <= t.ci_high) for t in tests if t.p_value >= 0]
        found, iqm = ranks.improvement(strata, rng), ranks.interquartile_means(strata, rng)[0]
        covers = found.p_improvement_low <= true_chance <= found.p_improvement_high
        valid = np.isfinite(strata).swapaxes(0, 1)  # arms × tasks × seeds
        p_values = welch(*valid.mean(axis=1)).p_value, fisher(zip(*valid, strict=True)), found.p_value
        across.append((*(p < ALPHA for p in p_values), covers, iqm.low <= middle <= iqm.high))
    return [*np.mean(per_task, axis=0), *np.mean(across, axis=0)]


def simulate_crossed(
    tasks: int, seeds: int, nulls: float, ties: bool, std: float, gains: tuple[float, float], trials: int
) -> list[float]:
    rng = np.random.default_rng(0)

    def merits(studies: int, size: int) -> np.ndarray:
        """Studies × agents × tasks × variants × seeds."""
        means = np.array([[gains[0] + 10, 10], [gains[1], 0]])[:, None, :, None]
        scores = rng.normal(means, [[std], [1]], (studies, 2, tasks, 2, size))
        return np.where(rng.random(scores.shape) < nulls, -np.inf, scores.round() if ties else scores)

    population = merits(1, 300_000)[0]
    first, second = (
        np.mean(np.sign(np.nan_to_num(agent[:, 0] - agent[:, 1]))) / 2 + 0.5 for agent in population
    )
    outcomes = []
    for here, there in merits(trials, seeds):
        main, crossing = main_effect([*here, *there]), interaction(here, there)
        covers = (
            main.low <= (first + second) / 2 <= main.high,
            crossing.low <= first - second <= crossing.high,
        )
        outcomes.append((main.p_value < ALPHA, covers[0], crossing.p_value < ALPHA, covers[1]))
    return list(np.mean(outcomes, axis=0))


def show(design: tuple, shares: list[float]) -> None:
    print(*design, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("Tasks", "Seeds", "Nulls", "Ties", "SD", "Gains", *CROSSED_HEADINGS, sep=" | ")
    with np.errstate(invalid="ignore"):  # Two null runs tie.
        for crossed in CROSSED:
            show(crossed, simulate_crossed(*crossed, trials=4 * trials))
    print("\nTasks", "Seeds", "Mean", "SD", *HEADINGS, sep=" | ")
    for design in DESIGNS:
        show(design, simulate(*design, trials=trials))
