"""A stopping rule's decisions, in the report's terms."""

import pandas as pd

from harness.analysis.arms import pairings

SEQUENTIAL = ["p_improvement", "p_improvement_low", "p_improvement_high", "p_holm"]


def stopping(runs: pd.DataFrame, decisions: pd.DataFrame | None) -> pd.DataFrame:
    """A decision names its arm and its control by the index of one run of each.

    It is `whole` if the report compares the two on the rule's runs: all of them, and no others.
    """
    if decisions is None or decisions.empty:
        return pd.DataFrame()
    table = decisions.assign(arm=decisions.arm.map(runs.arm), baseline=decisions.baseline.map(runs.arm))
    whole = []
    for row in table.itertuples():
        compared: set[int] = set()
        for pairing in pairings(runs, {row.arm: row.baseline}):
            compared.update(pairing.ours.index, pairing.theirs.index)
        whole.append(None not in row.members and compared <= row.members)
    return table.drop(columns="members").assign(whole=whole)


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
