"""The offline coder's answer to a request for a script."""

import difflib
import json
import random
import re
from dataclasses import dataclass, replace
from typing import Any

from harness.llm.offline import competitions
from harness.llm.offline.recipes import FAMILIES, FAULTS, FEATURES, Recipe
from harness.tasks.tabular.metrics import get_metric

OWN_SCRIPT = r"(?s)^```python\n(# Written by the offline coder.*?\n)```$"


@dataclass(frozen=True)
class Habits:
    fault_rate: float  # a new script has a rejected call
    repair_rate: float  # asked to debug, it removes that call
    tuning_rate: float  # asked to tune, it does
    credulity: float  # told that columns are useless, it drops them


def reply(messages: list[str], seed: int, habits: Habits) -> str:
    """It draws on the step number, never on times or costs, so that a seed repeats."""
    prompt, request = "\n\n".join(messages), messages[-1]
    if competitions.applies(prompt):
        return competitions.reply(prompt)
    step = last(r"This is step (\d+)", request)
    before = "" if "Draft a new solution" in request else last(OWN_SCRIPT, prompt)

    def rng(purpose: str) -> random.Random:
        return random.Random(f"{seed}/{step}/{purpose}")

    parent, families = Recipe.of(before), _families(prompt)
    if parent and "The current code failed" in request:
        recipe, plan = _repair(parent, rng("repair").random() < habits.repair_rate, families, rng("design"))
    else:
        if parent:
            recipe, plan = _vary(parent, families, rng("design"))
        else:
            recipe, plan = _draft(request, families, rng("design"))
        if rng("fault").random() < habits.fault_rate:
            recipe = replace(recipe, fault=rng("which fault").choice(recipe.possible_faults()))
    if "hyperparameter tuning" in prompt.lower() and rng("tuning").random() < habits.tuning_rate:
        recipe = replace(recipe, trials=rng("trials").choice([3, 6, 10]))
        plan += f" Search {recipe.trials} settings."
    useless = last(r"only add noise: (\[.*?\])\. Their", prompt)
    if useless and rng("credulity").random() < habits.credulity:
        recipe = replace(recipe, dropped=tuple(json.loads(useless)))
        plan += " Drop the columns that the earlier analysis found useless."
    if recipe.fault not in recipe.possible_faults() or _warned_of(recipe, request):
        recipe = replace(recipe, fault=None)
    after = recipe.script(_task(prompt))
    edits = _edits(before, after) if before and "<<<<<<< SEARCH" in request else ""
    return f"{plan}\n\n" + (edits or f"```python\n{after}```")


def _warned_of(recipe: Recipe, request: str) -> bool:
    """Whether the request mentions its fault's error anywhere but in the parent's result."""
    warnings = re.sub(r"^# Result$.*?(?=^# [A-Z])", "", request, flags=re.S | re.M)
    return recipe.fault is not None and FAULTS[recipe.fault].error in warnings


def _draft(request: str, families: list[str], rng: random.Random) -> tuple[Recipe, str]:
    untried = [name for name in families if f"Fit {name}" not in request]
    family = rng.choice(untried or families)
    features = tuple(name for name in FEATURES if rng.random() < 0.3)
    plan = f"Fit {family} on the encoded columns."
    for name in features:
        plan += f" Add {FEATURES[name]}."
    return Recipe(family, {}, features).switched(family, rng), plan


def _vary(parent: Recipe, families: list[str], rng: random.Random) -> tuple[Recipe, str]:
    change = rng.random()
    if change < 0.3:
        family = rng.choice([name for name in families if name != parent.family])
        return parent.switched(family, rng), f"Fit {family} in place of {parent.family}."
    if change < 0.55:
        name = rng.choice(list(FEATURES))
        features = tuple(sorted(set(parent.features) ^ {name}))
        verb = "Add" if name in features else "Remove"
        return replace(parent, features=features), f"{verb} {FEATURES[name]}."
    name, values = rng.choice(list(FAMILIES[parent.family].space.items()))
    value = rng.choice([value for value in values if value != parent.settings[name]])
    return replace(parent, settings=parent.settings | {name: value}, trials=0), f"Set {name} to {value}."


def _repair(parent: Recipe, succeeds: bool, families: list[str], rng: random.Random) -> tuple[Recipe, str]:
    if parent.fault and succeeds:
        return replace(parent, fault=None), f"Fit {parent.family} again, without the call that was rejected."
    return _vary(parent, families, rng)


def _families(prompt: str) -> list[str]:
    libraries = last(r"^# Installed libraries\n\n(.*)", prompt)
    return [name for name, family in FAMILIES.items() if family.library in libraries]


def _task(prompt: str) -> dict[str, Any]:
    def fact(name: str) -> str:
        return last(rf"^- {name}: `(?:input/)?(.*?)`", prompt)

    metric = get_metric(fact("Metric"))
    return {
        "train": fact("Training table"),
        "sample": fact("Sample submission"),
        "id_column": fact("Id column"),
        "time_column": fact("Time column"),
        "positive": fact("Positive class"),
        "targets": json.loads(last(r"^- Targets: (.*)", prompt)),
        "metric": metric.name,
        "kind": metric.kind,
        "folds": 0 if "print no score" in prompt else int(last(r"metric with (\d+)-fold", prompt) or 1),
        "probabilities": "probabilities.csv" in prompt,
    }


def _edits(before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    blocks = []
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1):
        _, start, _, new_start, _ = group[0]
        _, _, end, _, new_end = group[-1]
        found = "".join(old[start:end])
        put = "".join(new[new_start:new_end])
        blocks.append(f"<<<<<<< SEARCH\n{found}=======\n{put}>>>>>>> REPLACE\n")
    return "".join(blocks)


def last(pattern: str, text: str) -> str:
    found = re.findall(pattern, text, re.M)
    return found[-1] if found else ""
