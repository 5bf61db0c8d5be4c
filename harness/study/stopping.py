"""Stopping a study when it knows. Each job asks as it starts, so no launcher has to wait for a look."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError
from harness.common.nesting import differing
from harness.record.rule import RULE, Boundary, Comparison, Rule
from harness.study.identity import folder_of, header
from harness.study.settings import Settings

FEWEST_SEEDS = 3


@dataclass(eq=False)
class Arm:
    agent: str
    variant: str
    settings: dict[str, Any]
    runs: dict[tuple[int, str], str] = field(default_factory=dict)  # folders, by seed and task


def fix_rule(runs: list[Settings]) -> None:
    """Store the rule of a sequential study, or make sure that it is the one stored."""
    study, results = runs[0].study, runs[0].results
    if study.stop != "sequential":
        return
    if len({(run.results, run.study) for run in runs}) > 1:
        raise HarnessError("A sequential study needs one results_dir, and one value of each study setting.")
    rule, stored = plan_rule(runs), Rule.of(results)
    if stored is None:
        rule.store(results)
    elif rule.comparisons != stored.comparisons or study.alpha != stored.boundary.alpha:
        raise HarnessError(
            f"{results / RULE} was fixed for other runs or another study.alpha, and a rule that changes "
            "after a look is not valid. Repeat the first command, or give this study another results_dir."
        )


def stopped(settings: Settings) -> str | None:
    """Why this run is not needed, if it is not. One that has begun is paid for, and may finish."""
    folder = folder_of(settings)
    return None if folder.journal_file.exists() else needless(settings).get(folder.path)


def needless(settings: Settings) -> dict[Path, str]:
    """The runs of its study that no open comparison needs, each with why."""
    rule = Rule.of(settings.results) if settings.study.stop == "sequential" else None
    if rule is None:
        return {}
    from harness.analysis.sequential import standings  # SciPy is slow to import

    needed, reasons = set(), defaultdict(list)
    for comparison, verdict in zip(rule.comparisons, standings(rule, settings.results), strict=True):
        for name in chain(*comparison.arm_runs, *comparison.control_runs):
            reasons[name].append(f"{comparison.arm} stopped after {verdict.seeds} seeds: {verdict.ending}.")
            if verdict.ending == "open":
                needed.add(name)
    return {settings.results / name: " ".join(why) for name, why in reasons.items() if name not in needed}


def plan_rule(runs: list[Settings]) -> Rule:
    study, arms = runs[0].study, _arms(runs)
    seeds = list(dict.fromkeys(run.seed for run in runs))
    if len(seeds) < FEWEST_SEEDS:
        raise HarnessError(
            f"study.stop=sequential needs at least {FEWEST_SEEDS} seeds, as in 'seed=range(10)'."
        )
    controls = [arm for arm in arms if study.baseline in (arm.variant, f"{arm.agent}/{arm.variant}")]
    if not 0 < len(controls) < len(arms):
        raise HarnessError(
            f"study.stop=sequential needs the control {study.baseline!r} and another arm. "
            "study.baseline names another control, as VARIANT or AGENT/VARIANT."
        )
    comparisons = []
    for arm in arms:
        if arm not in controls:
            control = _control_of(arm, controls, study.baseline)
            comparison = Comparison(
                arm=_title(arm, arms),
                control=_title(control, arms),
                arm_runs=_grid(arm, control, seeds),
                control_runs=_grid(control, arm, seeds),
            )
            comparisons.append(comparison)
    comparisons.sort(key=lambda comparison: comparison.arm)
    return Rule(boundary=Boundary(seeds=len(seeds), alpha=study.alpha), comparisons=comparisons)


def _arms(runs: list[Settings]) -> list[Arm]:
    arms: dict[str, Arm] = {}
    for run in runs:
        folder = folder_of(run)
        who = header(run, folder)
        arm = Arm(who.agent, who.variant, who.conditions | who.arm_settings)
        arm = arms.setdefault(repr(arm), arm)
        arm.runs[run.seed, run.source.id] = folder.path.relative_to(run.results).as_posix()
    return list(arms.values())


def _control_of(arm: Arm, controls: list[Arm], baseline: str) -> Arm:
    """The one whose settings are nearest. A VARIANT is the control within each agent."""
    candidates = [control for control in controls if "/" in baseline or control.agent == arm.agent]
    distances = [len(differing(arm.settings, control.settings)) for control in candidates]
    if not candidates or distances.count(min(distances)) > 1:
        raise HarnessError(
            f"{arm.agent}/{arm.variant} needs exactly one {baseline!r} arm to be compared with."
        )
    return candidates[distances.index(min(distances))]


def _grid(arm: Arm, other: Arm, seeds: list[int]) -> list[list[str]]:
    tasks = sorted({task for _, task in arm.runs})
    if arm.runs.keys() != other.runs.keys() or len(arm.runs) != len(tasks) * len(seeds):
        raise HarnessError("study.stop=sequential needs every arm on every task with every seed.")
    grid = []
    for seed in seeds:
        grid.append([arm.runs[seed, task] for task in tasks])
    return grid


def _title(arm: Arm, arms: list[Arm]) -> str:
    """With the settings that tell it from others of its agent and variant."""
    namesakes = [other.settings for other in arms if (other.agent, other.variant) == (arm.agent, arm.variant)]
    split = ", ".join(f"{key}={arm.settings.get(key)}" for key in differing(*namesakes))
    return f"{arm.agent}/{arm.variant}" + (f" [{split}]" if split else "")
