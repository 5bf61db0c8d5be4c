"""How often interventions acted, and what runs did with injected EDA findings."""

import pandas as pd

from harness.analysis.arms import Controls, pairings
from harness.analysis.stats import fisher, holm, percent

JUDGED = [
    "eda_occurred",
    "eda_changed_features",
    "eda_changed_split",
    "acknowledged",
    "caused_eda",
    "changed_features",
    "changed_split",
]


def activity(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for arm, group in runs.groupby("arm", sort=False):
        nodes = group.node_count.sum()
        for name, acted in pd.DataFrame(list(group.acted)).fillna(0).items():
            row = {"arm": arm, "intervention": name, "runs": len(group), "runs_acted": (acted > 0).sum()}
            rows.append(row | {"nodes_acted": int(acted.sum()), "nodes_pct": percent(acted.sum(), nodes)})
    return pd.DataFrame(rows)


def eda_uptake(runs: pd.DataFrame, nodes: pd.DataFrame, controls: Controls) -> pd.DataFrame:
    """Runs are the unit, as the scripts of one run copy each other. Holm's family is an arm's questions."""
    answers = _answers(runs, nodes)
    rows = []
    for arm in runs.arm.unique():
        for question in [*JUDGED, "dropped_useless"]:
            known = answers.dropna(subset=question)
            own = known[known.arm == arm]
            if len(own):
                uptake = _uptake(own, question) | _against(known, question, arm, controls)
                rows.append({"arm": arm, "question": question, **uptake})
    table = pd.DataFrame(rows)
    return table.assign(p_holm=table.groupby("arm").p_value.transform(holm)) if rows else table


def _answers(runs: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    columns = [*JUDGED, "dropped_share", "judge_model", "offline"]
    judged = pd.DataFrame(list(runs.judgement), index=runs.index).reindex(columns=columns)
    share = judged.dropped_share.astype(float).fillna(nodes.groupby("run").eda_dropped.mean())
    return runs[["arm", "task"]].assign(
        **judged[JUDGED].astype(float),
        dropped_share=share,
        dropped_useless=(share > 0).astype(float).where(share.notna()),
        judge=judged.judge_model.astype(object).mask(judged.offline.eq(True), "offline"),
    )


def _uptake(answers: pd.DataFrame, question: str) -> dict[str, object]:
    is_judged = question in JUDGED
    return {
        "judge": ", ".join(answers.judge.dropna().unique()) if is_judged else "none",
        "runs": len(answers),
        "yes": int(answers[question].sum()),
        "pct": 100 * answers[question].mean(),
        "scripts_pct": float("nan") if is_judged else 100 * answers.dropped_share.mean(),
    }


def _against(answers: pd.DataFrame, question: str, arm: str, controls: Controls) -> dict[str, object]:
    for pairing in pairings(answers, {arm: controls[arm]} if arm in controls else {}):
        return {
            "baseline": pairing.baseline,
            "baseline_pct": 100 * pairing.theirs[question].mean(),
            "p_value": fisher(pairing.by_task(question).values()),
        }
    return {"baseline": None, "baseline_pct": float("nan"), "p_value": float("nan")}
