"""Whether a column, or an order of the rows, tells a target more than chance would."""

import numpy as np
import pandas as pd

from harness.tasks.tabular.cells.spelling import NO_VALUE, NUMBER

BY_CHANCE = 1e-6  # for a column, which is then left out
FALSE_ALARMS = 1e-4  # for an order, which is only replaced
STANDARD_ERRORS = 3.7  # the same chance
LEAST_CORRELATION = 0.05  # A weaker order is harmless, however sure it is.
SAMPLE_ROWS = 1000
COMMON = 0.8  # as a class's share of the rows
ROWS_PER_CLASS = 10  # With fewer, the target may be an amount, which any distinct values pair off with.
MOST_CLASSES, LEAST_OF_A_CLASS = 10, 5


def gives_away(column: pd.Series, target: pd.Series) -> str | None:
    """How the column holds the target, as the end of a sentence about it."""
    if _equal(column.head(SAMPLE_ROWS), target.head(SAMPLE_ROWS)) and _equal(column, target):
        return f"is a copy of {target.name!r}"
    empty = column.isna()
    if pd.api.types.is_string_dtype(column):
        empty |= column.isin(NO_VALUE)
    if empty.any() and not empty.all():
        for state, rows in (("filled", ~empty), ("empty", empty)):
            if _are_one_class(rows, target):
                return f"is {state} only when {target.name!r} is {target[rows].iloc[0]}"
    if _relabels(column, target):
        return f"is a copy of {target.name!r} with other labels"
    for usual in column.head(SAMPLE_ROWS).mode().head(1):
        if _relabels(column == usual, target):
            return f"is {usual!r} for one class of {target.name!r}, and never for the other"
    return None


def _are_one_class(rows: pd.Series, target: pd.Series) -> bool:
    """That some rows all have a class that nearly every row has says little, unless they are most of it."""
    same = target == target[rows].iloc[0]
    is_telling = same.mean() < COMMON or rows.sum() > same.sum() / 2
    return bool(same[rows].all() and is_telling and same.mean() ** rows.sum() < BY_CHANCE)


def _equal(column: pd.Series, target: pd.Series) -> bool:
    """5.0 equals 5, and a copy with gaps is still a copy."""
    ours, theirs = column.astype(str), target.astype(str)
    filled = column.notna() & ~ours.isin(NO_VALUE)
    if ours.equals(theirs):
        return True
    ours, theirs = ours[filled], theirs[filled]
    if theirs.nunique() < 2 or len(theirs) < 2 * ROWS_PER_CLASS:
        return False
    if ours.str.fullmatch(NUMBER).all() and theirs.str.fullmatch(NUMBER).all():
        ours, theirs = ours.astype(float), theirs.astype(float)
    commonest = theirs.value_counts(normalize=True).iloc[0]
    return bool(ours.equals(theirs) and commonest ** len(theirs) < BY_CHANCE)


def _relabels(column: pd.Series, target: pd.Series) -> bool:
    """Whether each class has one value of its own in the column, as 1 and 0 may stand for Yes and No."""
    for rows in (SAMPLE_ROWS, len(target)):
        ours = pd.factorize(column.head(rows), use_na_sentinel=False)[0]
        classes = pd.factorize(target.head(rows), use_na_sentinel=False)[0]
        if not np.array_equal(ours, classes):
            return False
    sizes = np.bincount(classes)
    by_chance = (sizes.max() / len(target)) ** (len(target) - len(sizes))
    return bool(len(sizes) * ROWS_PER_CLASS <= len(target) and by_chance < BY_CHANCE)


def is_rescaled(column: pd.Series, target: pd.Series) -> bool:
    """Whether it is the same amount in another unit."""
    pairs = pd.concat([column, target], axis=1).apply(pd.to_numeric, errors="coerce").dropna()
    return bool(pairs.nunique().min() > MOST_CLASSES and abs(pairs.corr().iloc[0, 1]) > 1 - BY_CHANCE)


def signals(target: pd.Series, numeric: bool) -> list[np.ndarray]:
    """The target as numbers: its ranks, or a 0 or 1 for each of its commonest classes."""
    if numeric:
        return [target.astype(float).rank().to_numpy()]
    codes = pd.factorize(target, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    commonest = np.argsort(-sizes)[: min(len(sizes) - 1, MOST_CLASSES)]
    return [(codes == code).astype(float) for code in commonest if sizes[code] >= LEAST_OF_A_CLASS]


def has_pattern(values: np.ndarray, caution: float = 1) -> bool:
    """Whether neighbours are alike, or the values follow a trend or a cycle of any length."""
    count = len(values)
    if count < 2 or np.ptp(values) < 1e-9:
        return False
    scaled = (values - values.mean()) / values.std()
    likeness = np.mean(scaled[1:] * scaled[:-1])
    strongest_wave = np.max(np.abs(np.fft.rfft(scaled)) ** 2) / count
    wave_by_chance = max(np.log(count / 2 / FALSE_ALARMS), count * LEAST_CORRELATION**2)
    return bool(likeness > _least_telling(count) or strongest_wave > caution * wave_by_chance)


def has_pattern_within(values: np.ndarray, blocks: np.ndarray) -> bool:
    """Whether a row's place in its block says how it differs from the block's other rows."""
    rows = pd.DataFrame({"block": blocks, "value": values}).sort_values("block", kind="stable")
    rows = rows[rows["block"].duplicated(keep=False)]
    rows["value"] -= rows.groupby("block")["value"].transform("mean")
    spread = rows["value"].std()
    for end in ("first", "last"):
        ends = rows.groupby("block")["value"].agg(end)
        is_testable = spread > 1e-9 and len(ends) >= ROWS_PER_CLASS
        if is_testable and abs(ends.mean()) > spread * _least_telling(len(ends)):
            return True
    return has_pattern(rows["value"].to_numpy(), caution=2)  # Pairs that sum to 0 double a wave by chance.


def _least_telling(count: int) -> float:
    return max(LEAST_CORRELATION, STANDARD_ERRORS / count**0.5)
