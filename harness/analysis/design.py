"""The factors of a study: a row for each arm, a column for each factor, and which arms match."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import pandas as pd

from harness.analysis.arms import MODEL, UNSET, VERSION, Controls, settings_of
from harness.common.errors import HarnessError

OWN = ("agent.", "variant.")  # settings that only some arms have
SHARED = ("llm.", "budget")  # settings that are factors wherever they vary
OFF, ON = "off", "on"

Match = dict[tuple[str, ...], list[str]]  # the arms at each combination of levels


@dataclass(frozen=True)
class Design:
    levels: pd.DataFrame
    references: dict[str, str]  # for each factor, the level that the user chose to compare with
    compared: str | None

    def factor(self, name: str) -> str:
        return _resolve(name, list(self.levels))

    def ordered(self, factor: str) -> list[str]:
        """Its levels, from the reference on."""
        levels = sorted(self.levels[factor].unique(), key=_natural)
        return sorted(levels, key=lambda level: level != self.references.get(factor))

    def contrasts(self, factor: str) -> list[tuple[str, str]]:
        """Each other level with the reference: the user's, or else the first that any level matches."""
        levels = self.ordered(factor)
        references = [self.references[factor]] if factor in self.references else levels
        for reference in references:
            pairs = [(level, reference) for level in levels if level != reference]
            matched = [pair for pair in pairs if any(self.matches({factor: pair}))]
            if matched:
                return matched
        return []

    def matches(self, contrasts: dict[str, tuple[str, str]]) -> Iterator[Match]:
        """Sets of arms that have every combination of these levels, and agree in all other factors.

        A setting that only one side has, such as an intervention's own, is left out of the matching.
        """
        cells = {}
        for levels in product(*contrasts.values()):
            cells[levels] = self.levels[self.levels[list(contrasts)].eq(list(levels)).all(axis=1)]
        others = []
        for factor in self.levels.columns.drop(list(contrasts)):
            is_one_sided = any(cell[factor].eq(UNSET).all() for cell in cells.values())
            if not (factor.startswith(OWN) and is_one_sided):
                others.append(factor)
        found: dict[tuple[str, ...], Match] = {}
        for levels, cell in cells.items():
            for arm, *context in cell[others].itertuples():
                found.setdefault(tuple(context), {}).setdefault(levels, []).append(arm)
        return (match for match in found.values() if len(match) == len(cells))

    def controls(self, factor: str) -> Controls:
        """For each arm, the one that differs from it only in having the factor's reference level."""
        controls = self._controls(factor)
        if not controls:
            raise HarnessError(
                f"No two arms differ in {factor} alone. The arms are: {', '.join(self.levels.index)}."
            )
        return controls

    def behind_effects(self) -> list[tuple[Controls, str | None]]:
        """For each factor that has a main effect, the arms that it sets against each other."""
        if self.levels.shape[1] < 2:
            return []
        return [(self._controls(factor), factor) for factor in self.levels]

    def _controls(self, factor: str) -> Controls:
        controls: Controls = {}
        for level, reference in self.contrasts(factor):
            for match in self.matches({factor: (level, reference)}):
                if len(match[reference,]) == 1:
                    controls |= dict.fromkeys(match[level,], match[reference,][0])
        return controls


def varying_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """For each arm, the settings that vary in the report, but for those that only some arms have at all."""
    settings = settings_of(runs)
    split = set().union(*runs.split)
    keys = []
    for key, values in settings.items():
        is_own = key.startswith(OWN) or key.endswith(VERSION)
        known = values[values != UNSET] if is_own else values
        if key in split or (known.nunique() > 1 and not key.endswith(("._target_", "agent.name"))):
            keys.append(key)
    return settings[keys].groupby(runs.arm, sort=False).agg(_all_values).reindex(runs.arm.unique())


def _all_values(values: pd.Series) -> str:
    return " or ".join(sorted(values.unique()))


def design(runs: pd.DataFrame, settings: pd.DataFrame, baseline: str, compare: str | None) -> Design:
    """`compare` is FACTOR or FACTOR=REFERENCE."""
    arms = runs.drop_duplicates("arm").set_index("arm")
    levels = _variant_factors(arms).assign(agent=arms.agent)
    name, _, reference = (compare or "").partition("=")
    compared = None
    if name and (name != "variant" or reference):
        everything = levels.assign(variant=arms.label).join(settings)
        compared = _resolve(name, list(everything.columns[everything.nunique() > 1]))
        if compared == "variant":
            levels = everything[["variant", "agent"]]
        levels = levels.assign(**{compared: everything[compared]})

    split = set().union(*arms.split)
    for key in settings:
        is_factor = key in split or key.startswith(SHARED)
        known = [factor for factor in levels if factor in settings]
        if is_factor and not any(_follows(settings[key], settings[factor]) for factor in known):
            levels[key] = settings[key]
    levels = levels.loc[:, levels.nunique() > 1]

    references = {}
    control = arms[~arms.treated].head(1)
    if len(control):
        references["variant"] = control.label.item()
        if baseline.startswith(f"{control.agent.item()}/"):
            references["agent"] = control.agent.item()
    if compared and reference:
        if reference not in set(levels[compared]):
            raise HarnessError(f"{compared} is never {reference}. It is {_all_values(levels[compared])}.")
        references[compared] = reference
    return Design(levels, references, compared)


def parts_of(label: str, settings: dict[str, Any]) -> frozenset[str]:
    """The interventions that a variant's label stands for."""
    parts: set[str] = set()
    for name in label.split("+"):
        parts.update(settings.get(f"variant.{name}.includes") or [name])
    return frozenset(parts - {"baseline"})


def _variant_factors(arms: pd.DataFrame) -> pd.DataFrame:
    """Where the variants cross two interventions, each intervention is a factor. Otherwise the variant is."""
    parts = pd.Series(map(parts_of, arms.label, arms.settings), arms.index)
    variants = set(parts)
    is_crossed = False
    for one, other in combinations(variants, 2):
        if len(one - other) == len(other - one) == 1:
            is_crossed |= {one & other, one | other} <= variants
    if not is_crossed or len(variants) != arms.label.nunique():
        return pd.DataFrame({"variant": arms.label})
    factors = {}
    for name in sorted(set().union(*variants)):
        factors[name] = [ON if name in each else OFF for each in parts]
    return pd.DataFrame(factors, index=arms.index)


def _follows(setting: pd.Series, factor: pd.Series) -> bool:
    """Whether the two always change together, as a model and its own temperature do."""
    return setting.groupby(factor).nunique().max() == 1


def _resolve(name: str, factors: list[str]) -> str:
    name = MODEL if name == "model" else name
    if name not in factors:
        raise HarnessError(
            f"{name} does not vary among these arms. What does: {', '.join(factors) or 'nothing'}."
        )
    return name


def _natural(level: str) -> tuple[bool, float, str]:
    """Unset first, then numbers from the least, then text."""
    try:
        number = float(level)
    except ValueError:
        number = math.inf
    return level != UNSET, number, level
