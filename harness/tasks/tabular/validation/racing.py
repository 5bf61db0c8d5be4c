"""Telling from a node's first folds that it cannot win, by comparing it with the leader on the same rows."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from harness.tasks.tabular.grading.scoring import Exam

BLOCKS = 8
SHARES = (0.15, 0.3, 0.5)  # of the blend, tried for a newcomer
LEAST_SHARE = 0.03

Statistic = Callable[[np.ndarray], float]  # of some rows


class Field:
    """What a node runs against: the leader's predictions and, if nodes are blended, those of the blend."""

    def __init__(self, exam: Exam, leader: pd.DataFrame, blend: Iterable[tuple[pd.DataFrame, float]]) -> None:
        self.exam, self.leader, self.blend = exam, leader, None
        members = list(blend)
        if members:
            encoded = [exam.mixer.encode(frame) for frame, _ in members]
            self.blend = exam.mixer.average(encoded, [weight for _, weight in members])

    def is_hopeless(self, predictions: pd.DataFrame, margin: float) -> bool:
        """Whether its first rows put it `margin` standard errors behind, with no clear gain for the blend."""

        def lead(rows: np.ndarray) -> float:
            exam = self.exam.on(rows)
            return exam.merit(predictions.iloc[rows]) - exam.merit(self.leader.iloc[rows])

        rows = np.arange(len(predictions))
        behind = -lead(rows)
        if not behind > 0 or self._helps_the_blend(predictions, margin):
            return False
        unseen = 1 - len(rows) / len(self.leader)
        return behind > margin * standard_error(lead, rows) * math.sqrt(unseen)

    def estimate(self, predictions: pd.DataFrame) -> float:
        """Its score on all rows: the leader's, plus their difference on the rows that both have predicted."""
        rows = np.arange(len(predictions))
        exam = self.exam.on(rows)
        return self.exam.score(self.leader) + exam.score(predictions) - exam.score(self.leader.iloc[rows])

    def is_led_by(self, predictions: pd.DataFrame) -> bool:
        return self.exam.merit(predictions) > self.exam.merit(self.leader)

    def share(self, predictions: pd.DataFrame) -> float:
        """How much of the blend it should get, which may be none."""
        rows = np.arange(len(predictions))
        gains = {share: self._gain(predictions, share)(rows) for share in (0.0, *SHARES)}
        return max(gains, key=gains.__getitem__)

    def _helps_the_blend(self, predictions: pd.DataFrame, margin: float) -> bool:
        """Bare labels cannot show that: any that differ soften a vote, and so improve its Brier score."""
        are_bare_labels = self.exam.votes is not None and predictions.shape[1] == self.exam.answers.shape[1]
        if are_bare_labels:
            return False
        gain, rows = self._gain(predictions, SHARES[0]), np.arange(len(predictions))
        gained = gain(rows)
        return gained > 0 and gained > margin * standard_error(gain, rows)

    def _gain(self, predictions: pd.DataFrame, share: float) -> Statistic:
        """What the blend gains on some rows by giving it this share."""
        if self.blend is None or not share:
            return lambda rows: 0.0
        before = self.blend[: len(predictions)]
        after = before + share * (self.exam.mixer.encode(predictions) - before)

        def on(rows: np.ndarray) -> float:
            exam = self.exam.on(rows)
            return exam.promise(after[rows]) - exam.promise(before[rows])

        return on


def standard_error(statistic: Statistic, rows: np.ndarray) -> float:
    """By the jackknife over blocks of rows, which serves any metric, and rows in time order too."""
    if len(rows) < 2 * BLOCKS:
        return math.inf
    without = [statistic(np.delete(rows, block)) for block in np.array_split(rows, BLOCKS)]
    return math.sqrt((BLOCKS - 1) * np.var(without))


def joined(blend: dict[int, float], member: int, share: float, leads: bool) -> dict[int, float]:
    """The running blend after a node. It only stands in for the final one, which is picked afresh."""
    share = max(share, SHARES[-1]) if leads else share
    if not blend:
        return {member: 1.0}
    weights = {other: weight * (1 - share) for other, weight in blend.items()} | {member: share}
    return {other: weight for other, weight in weights.items() if weight >= LEAST_SHARE}
