"""A stopping rule's decisions, in the report's terms."""

import pandas as pd

SEQUENTIAL = ["p_improvement", "p_improvement_low", "p_improvement_high", "p_holm"]


def stopping(runs: pd.DataFrame, decisions: pd.DataFrame | None) -> pd.DataFrame:
    """A decision names its arm and its control by the index of one run of each."""
    if decisions is None or decisions.empty:
        return pd.DataFrame()
    return decisions.assign(arm=decisions.arm.map(runs.arm), baseline=decisions.baseline.map(runs.arm))


def with_sequential_verdicts(comparisons: pd.DataFrame, stopped: pd.DataFrame) -> pd.DataFrame:
    """A test for a fixed number of seeds is not valid after a stop, so the rule's figures replace its own."""
    if comparisons.empty or stopped.empty:
        return comparisons
    table = comparisons.set_index(["arm", "baseline"])
    decided = stopped[stopped.whole].drop_duplicates(["arm", "baseline"]).set_index(["arm", "baseline"])
    ruled = table.index.intersection(decided.index)
    ending = decided.ending[ruled]
    table.loc[ruled, SEQUENTIAL] = decided.loc[ruled, SEQUENTIAL]
    table.loc[ruled, ["p_value", "seeds_needed"]] = float("nan")
    table.loc[ruled, "verdict"] = ending.where(ending.isin(["better", "worse"]), "unclear")
    return table.assign(ending=ending).reset_index()
