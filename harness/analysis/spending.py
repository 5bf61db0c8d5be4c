"""Tokens, money and time. One unknown amount makes the arm's amount unknown."""

import numpy as np
import pandas as pd

from harness.analysis.stats import percent, spread

AMOUNTS = ["prompt_tokens", "cached_tokens", "completion_tokens", "tokens", "cost_usd", "seconds"]


def costs(runs: pd.DataFrame) -> pd.DataFrame:
    """Means per run, null runs included."""
    runs = runs.assign(tokens=runs.prompt_tokens + runs.completion_tokens)
    if runs[AMOUNTS].isna().all(axis=None):
        return pd.DataFrame()
    rows = []
    for arm, group in runs.groupby("arm", sort=False):
        row = {"arm": arm, "runs": len(group), "total_usd": group.cost_usd.sum(skipna=False)}
        for name in AMOUNTS:
            amount = spread(group[name] if group[name].notna().all() else [])
            row |= {name: amount.mean, f"{name}_sem": amount.sem}
        rows.append(row)
    return pd.DataFrame(rows)


def spending(runs: pd.DataFrame) -> pd.DataFrame:
    """Where time and money went: scripts, model calls by role, and retries."""
    tables = []
    for arm, group in runs[runs.usage.astype(bool)].groupby("arm", sort=False):
        rows = []
        for usage in group.usage:
            rows += [{"item": item, **use} for item, use in usage.items()]
        uses = pd.DataFrame(rows, columns=["item", "calls", "seconds", "cost_usd"])
        uses = uses.set_index("item").astype(float)
        table = uses.groupby("item", sort=False).sum(skipna=False) / len(group)
        table["seconds_pct"] = percent(table.seconds, table.seconds.sum(skipna=False))
        table["cost_pct"] = percent(table.cost_usd, table.cost_usd.sum(skipna=False))
        tables.append(table[np.any(table[["calls", "seconds"]] != 0, axis=1)].reset_index().assign(arm=arm))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
