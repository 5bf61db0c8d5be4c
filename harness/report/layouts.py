"""What each table is called, what it means, and which columns people see."""

from typing import NamedTuple

from harness.report.numbers import (
    Cell,
    direction,
    effect_name,
    interval,
    joined,
    p_value,
    percent,
    plus_minus,
    rate,
    share,
    value,
)


class Layout(NamedTuple):
    section: str
    title: str
    caption: str
    labels: dict[str, Cell]  # aligned left
    numbers: dict[str, Cell]  # aligned right
    caveats: tuple[str, ...] = ()  # which of the study's notes go under it
    optional: tuple[str, ...] = ()  # headings that are left out when nothing is known

    @property
    def uses_medals(self) -> bool:
        return "medals" in self.caveats


SECTIONS = ("Rates", "Across tasks", "Per task", "Search", "Cost", "Interventions", "Published", "Runs")

ARM = {"Arm": value("arm")}
TASK = {"Task": value("task")}
AGAINST = {"Against": value("baseline")}
RUNS = {"Runs": value("runs")}
P_VALUES = {"p": p_value("p_value"), "Holm p": p_value("p_holm")}
SEEDS_NEEDED = {"Seeds needed": value("seeds_needed", ",.0f")}
METRIC = {"Metric": value("metric"), "Better": direction}
PUBLISHED = {name.capitalize(): value(name) for name in ("source", "agent", "variant", "model", "budget")}
STANDINGS = ("Above median", "Gold", "Silver", "Bronze", "Any medal", "Medal", "Exceeds %")

LAYOUTS = {
    "summary": Layout(
        "Rates",
        "Submissions and medals",
        "Percent of runs ± SEM over seeds, and the count. Null runs are failures. "
        "Exceeds is the share of the leaderboard that a run beats. A scaled score goes from a "
        "program's start (0) to its reference (100).",
        ARM,
        {
            **RUNS,
            "Valid": rate("valid"),
            "Above median": rate("above_median"),
            "Gold": rate("gold"),
            "Silver": rate("silver"),
            "Bronze": rate("bronze"),
            "Any medal": rate("any_medal"),
            "Exceeds %": plus_minus("exceeds_pct", "exceeds_sem", ".2f"),
            "Scaled %": share("scaled"),
        },
        ("medals", "totals", "scores"),
        (*STANDINGS, "Scaled %"),
    ),
    "rate_tests": Layout(
        "Rates",
        "Tests of the rates",
        "Two-sided Welch's t-tests on the per-seed percentages, over the tasks that both arms have. "
        "Holm's correction is over each arm's measures.",
        {**ARM, **AGAINST, "Measure": value("measure")},
        {
            "Seeds": joined(", ", "seeds", "baseline_seeds"),
            "Rate %": percent("pct"),
            "Baseline %": percent("baseline_pct"),
            "Difference ± SEM": plus_minus("difference", "difference_sem", ".1f", sign="+"),
            "Hedges' g": value("hedges_g", "+.2f"),
            **P_VALUES,
        },
        ("medals", "fixed seeds"),
    ),
    "pass_at_k": Layout(
        "Rates",
        "pass@k",
        "Percent chance that at least one of k runs succeeds, averaged over tasks, for k up to half the "
        "seeds.",
        ARM,
        {
            "k": value("k"),
            "Valid": percent("valid_pct"),
            "Any medal": percent("any_medal_pct"),
            "Gold": percent("gold_pct"),
        },
        ("medals", "totals"),
        STANDINGS,
    ),
    "leaderboards": Layout(
        "Rates",
        "Where the medals come from",
        "A task with no source has unknown medals, and is in no medal rate.",
        {**TASK, "Source": value("medal_source")},
        {"Teams": value("teams", ",.0f"), **RUNS},
    ),
    "comparisons": Layout(
        "Across tasks",
        "Against the baseline",
        "P(better) is the chance that a run beats a baseline run on the same task, with null runs last and "
        "ties counting half, and its 95% interval. Its p is from a permutation test, and that of the valid "
        "counts from Fisher's test within tasks; both have Holm's correction over the arms. W/T/L counts "
        "tasks that are significantly better, within noise, and significantly worse.",
        {**ARM, **AGAINST, "Verdict": value("verdict")},
        {
            "P(better)": interval("p_improvement"),
            "Holm p": p_value("p_holm"),
            **SEEDS_NEEDED,
            "W/T/L": joined("/", "wins", "ties", "losses"),
            "Untested": value("untested"),
            "Valid": lambda row: "{valid}/{runs} vs {baseline_valid}/{baseline_runs}".format_map(row),
            "Fisher p": p_value("fisher_p_holm"),
        },
        ("scores", "stopping"),
    ),
    "stopping": Layout(
        "Across tasks",
        "Where and why each arm stopped",
        "The rule was fixed before the first run. Intervals are corrected for its looks, and p-values also "
        "for the other arms. An estimate at an early stop leans large. Hopeless: the remaining seeds would "
        "hardly have shown a difference.",
        {**ARM, **AGAINST, "Ending": value("ending")},
        {
            "Seeds": joined(" of ", "seeds", "most_seeds"),
            "Runs": joined(" of ", "runs", "planned_runs"),
            "Runs saved": value("saved_runs"),
            "P(better)": interval("p_improvement"),
            "Holm p": p_value("p_holm"),
        },
    ),
    "factors": Layout(
        "Across tasks",
        "Main effects and interactions",
        "A main effect is the chance that a run beats one at the reference level, with the task and all "
        "other factors matched and ties counting half: 0.5 is no effect. An interaction is that chance at "
        "one level of a second factor minus that at its reference: 0 is none. Intervals are 95%. Holm's "
        "correction is over the effects of each kind.",
        {"Effect": effect_name, "Verdict": value("verdict")},
        {
            "Tasks": value("tasks"),
            "Estimate": interval("estimate", "low", "high"),
            "At level": value("at_level", ".2f"),
            "At reference": value("at_reference", ".2f"),
            **P_VALUES,
        },
        ("scores", "fixed seeds"),
        ("At level", "At reference"),
    ),
    "iqm": Layout(
        "Across tasks",
        "Normalised score",
        "A run's normalised score is its percentile among all runs of its task in this report, with null "
        "runs last. Interquartile mean and 95% interval, over the tasks that every arm has.",
        ARM,
        {"Tasks": value("tasks"), "Interquartile mean": interval("iqm")},
        ("fixed seeds",),
    ),
    "tasks": Layout(
        "Per task",
        "Test scores",
        "Mean ± sample standard deviation of the valid runs. Null runs are left out.",
        {**TASK, **ARM, **METRIC},
        {
            "Valid": joined("/", "n_valid", "runs"),
            "Mean ± SD": plus_minus("mean", "std"),
            "SEM": value("sem", ".3g"),
            "Scaled": value("scaled_score", ".3f"),
        },
        ("scores",),
        ("Metric", "Scaled"),
    ),
    "tests": Layout(
        "Per task",
        "Tests per task",
        "Gain is the difference from the baseline's mean, signed so that positive is better. Two-sided "
        "Welch's t-tests on the valid runs, with Holm's correction over each arm's tasks. Seeds needed is "
        "the valid runs per arm that find a gain of this size with 80% power, before correction.",
        {**TASK, **ARM, **AGAINST, "Outcome": value("outcome")},
        {
            "n": joined(", ", "n", "baseline_n"),
            "Gain ± SEM": plus_minus("gain", "gain_sem", sign="+"),
            "Hedges' g": value("hedges_g", "+.2f"),
            **P_VALUES,
            **SEEDS_NEEDED,
        },
        ("scores", "fixed seeds"),
    ),
    "waste": Layout(
        "Search",
        "Wasted compute",
        "Pooled over each arm's runs. Redundant: buggy nodes that repeat an error of their run. Recovery: "
        "streaks of buggy nodes that a valid node ends. First try and attempts: the recovered streaks of "
        "length 1, and their mean length. The last two are the buggy nodes' shares of script time and of "
        "money. Nodes that the deadline cut off, and commands that left no answer, are not among the nodes.",
        ARM,
        {
            "Nodes": value("nodes", ","),
            "Cut off": value("censored_nodes", ","),
            "Valid %": percent("valid_share_pct"),
            "Redundant %": percent("redundant_pct"),
            "Recovery %": percent("recovery_pct"),
            "First try %": percent("first_attempt_pct"),
            "Attempts": value("attempts", ".2f"),
            "Buggy time %": percent("buggy_seconds_pct"),
            "Buggy cost %": percent("buggy_usd_pct"),
        },
        ("totals",),
    ),
    "first_valid": Layout(
        "Search",
        "Steps to the first valid node",
        "Steps count from 0. The mean leaves out the runs that never got there; the median ranks them last.",
        ARM,
        {
            **RUNS,
            "Never": value("never_valid"),
            "Mean": value("mean_step", ".1f"),
            "Median": value("median_step", "g"),
            **{f"By step {step} %": percent(f"by_step_{step}_pct") for step in (0, 1, 3, 5)},
        },
        ("totals",),
    ),
    "by_budget": Layout(
        "Search",
        "Test score at smaller budgets",
        "Mean ± SEM of the test score of the node that each run would have submitted, at shares of the most "
        "that a run of the task spent. Runs that had no valid node yet are left out.",
        {**TASK, **ARM, "Budget": value("budget")},
        {
            "Amount": value("amount", ",.5g"),
            "Valid": joined("/", "n_valid", "runs"),
            "Test score": plus_minus("mean", "sem"),
        },
        ("scores", "hindsight"),
    ),
    "selection": Layout(
        "Search",
        "Validation against test",
        "Means over valid runs, ± SEM. Optimism is how much better the answer validated than it tested. Lost "
        "is how much better the run's best node tested than its answer; a blend can make it negative. That "
        "node is picked with hindsight, so part of its lead is luck. Spearman's r is between the nodes' two "
        "scores within a run. Approximate counts the runs whose answer was not their leading node alone.",
        {**TASK, **ARM},
        {
            **RUNS,
            "Validation": value("validation_score", ".5g"),
            "Test": value("score", ".5g"),
            "Optimism": plus_minus("optimism", "optimism_sem", sign="+"),
            "Best node": value("best_node_score", ".5g"),
            "Lost": plus_minus("lost", "lost_sem"),
            "Spearman": value("spearman", "+.2f"),
            "Approximate": value("approximate"),
        },
        ("scores",),
    ),
    "correlation": Layout(
        "Search",
        "Valid nodes and test score",
        "Pearson's r of z-scores within each task, signed so that positive means better scores. Pooling the "
        "arms, as the paper does, mixes in the difference between them.",
        {"Scope": value("scope"), "Measure": value("measure")},
        {"Runs": value("n"), "r": value("r", "+.2f"), "p": p_value("p_value")},
    ),
    "costs": Layout(
        "Cost",
        "Tokens, money and time",
        "Mean per run ± SEM. An amount is unknown if it is unknown for any run.",
        ARM,
        {
            **RUNS,
            "Prompt tokens": plus_minus("prompt_tokens", "prompt_tokens_sem", ",.0f"),
            "Of them cached": value("cached_tokens", ",.0f"),
            "Completion tokens": plus_minus("completion_tokens", "completion_tokens_sem", ",.0f"),
            "Seconds": plus_minus("seconds", "seconds_sem", ",.1f"),
            "USD": plus_minus("cost_usd", "cost_usd_sem", ",.3f"),
            "USD in all": value("total_usd", ",.2f"),
        },
        ("totals",),
    ),
    "spending": Layout(
        "Cost",
        "Where time and money went",
        "Means per run. With several workers, the times add up to more than the run's clock.",
        {**ARM, "On": value("item")},
        {
            "Model calls": value("calls", ",.1f"),
            "Seconds": value("seconds", ",.1f"),
            "Time %": percent("seconds_pct"),
            "USD": value("cost_usd", ",.4f"),
            "Money %": percent("cost_pct"),
        },
        ("totals",),
    ),
    "interventions": Layout(
        "Interventions",
        "How often interventions acted",
        "An intervention that never acted cannot explain a difference.",
        {**ARM, "Intervention": value("intervention")},
        {
            "Runs": joined("/", "runs_acted", "runs"),
            "Nodes": value("nodes_acted", ","),
            "Nodes %": percent("nodes_pct"),
        },
    ),
    "eda": Layout(
        "Interventions",
        "Uptake of injected EDA findings",
        "Runs for which the answer is yes, with Fisher's test against the baseline and Holm's correction "
        "over each arm's questions. A model judges all but dropped_useless: whether any script dropped a "
        "feature that the findings call useless.",
        {**ARM, "Question": value("question"), "Judge": value("judge")},
        {
            "Runs": joined("/", "yes", "runs"),
            "Runs %": percent("pct"),
            "Scripts %": percent("scripts_pct"),
            "Baseline %": percent("baseline_pct"),
            **P_VALUES,
        },
    ),
    "mle_bench": Layout(
        "Published",
        "MLE-bench's leaderboard row",
        "Percent ± SEM over seeds. Low (Lite), Medium, High and All are rates of any medal by complexity. "
        "Rows are comparable only on all 75 competitions with the same budget. Published figures are from "
        "Table 3 of arXiv 2502.13138.",
        PUBLISHED,
        {
            "Tasks × seeds": joined(" × ", "tasks", "seeds"),
            "Low": share("low"),
            "Medium": share("medium"),
            "High": share("high"),
            "All": share("any_medal"),
            "Valid": share("valid"),
            "Above median": share("above_median"),
            "Gold": share("gold"),
        },
        ("medals",),
    ),
    "published_rates": Layout(
        "Published",
        "Beside the published rates",
        "Percent ± SEM. Rows are comparable only where tasks, medal thresholds, model and budget agree. "
        "Sources: arXiv 2608.10424 and 2502.13138.",
        PUBLISHED,
        {
            "Tasks × seeds": joined(" × ", "tasks", "seeds"),
            "Valid": share("valid"),
            "Above median": share("above_median"),
            "Gold": share("gold"),
            "Any medal": share("any_medal"),
            "Exceeds": value("exceeds_pct", ".2f"),
        },
        ("medals",),
    ),
    "published_tasks": Layout(
        "Published",
        "Beside the published scores",
        "Mean ± SD of the valid runs, here and in Table 1 of arXiv 2608.10424. "
        "That table has the population SD for ML-Master.",
        {
            **TASK,
            **ARM,
            "Model, budget": joined(", ", "model", "budget"),
            "Paper's": joined(", ", "published_model", "published_budget"),
        },
        {
            "Score": plus_minus("mean", "std", ".3f"),
            "n": value("n_valid"),
            "Paper's score": plus_minus("published_mean", "published_std", ".3f"),
            "Paper's n": value("published_n_valid"),
        },
    ),
    "conditions": Layout(
        "Runs",
        "Unequal conditions",
        "These arms differ in more than what they are compared for.",
        {
            **ARM,
            **AGAINST,
            "Setting": value("setting"),
            "Value": value("value"),
            "Baseline's": value("baseline_value"),
        },
        {},
    ),
    "unfinished": Layout(
        "Runs",
        "Unfinished runs",
        "They are in no rate and no mean.",
        {name.capitalize(): value(name) for name in ("task", "agent", "variant", "seed", "status", "reason")},
        {
            "Budget used": value("progress", ".0%"),
            "Nodes": value("nodes", ".0f"),
            "Validation": value("validation_score", ".6g"),
        },
    ),
    "missing": Layout(
        "Runs",
        "Missing runs",
        "Cells of arms × tasks × seeds that have no run. They are in no rate and no mean.",
        {**TASK, **ARM, "Seeds": value("seeds")},
        {"Missing": value("missing")},
    ),
    "journals": Layout(
        "Runs",
        "Journals without a grade",
        "They count in the search tables only.",
        {**TASK, **ARM},
        {"Nodes": value("nodes"), "Valid nodes": value("valid_nodes")},
    ),
    "runs": Layout(
        "Runs",
        "Finished runs",
        "A null run has no valid submission, and so no score.",
        {**TASK, **ARM, **METRIC},
        {
            "Seed": value("seed"),
            "Score": lambda row: value("score", ".6g")(row) if row["valid"] else "null run",
            "Scaled": value("scaled_score", ".3f"),
            "Validation": value("validation_score", ".6g"),
            "Medal": value("medal"),
            "Exceeds %": percent("exceeds_pct"),
            "Nodes": value("nodes", ".0f"),
            "Seconds": value("seconds", ",.0f"),
            "USD": value("cost_usd", ",.3f"),
        },
        ("medals", "scores"),
        (*STANDINGS, "Metric", "Scaled", "Validation", "Nodes", "Seconds", "USD"),
    ),
}
