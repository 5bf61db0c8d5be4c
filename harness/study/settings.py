"""A run's settings, checked once. docs/running.md explains them."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from harness.common.checking import Amount, Checked, Count, Text
from harness.llm.ledger import Retry
from harness.sandbox import SandboxSettings
from harness.tasks.catalog import task_from
from harness.tasks.seam import Splitting, TaskSource, Terms
from harness.tracking.copier import MlflowSettings

Part = dict[str, Any]  # a `_target_` and its arguments, which are checked against that class
OFFLINE = "harness.llm.offline.OfflineCoder"


class BudgetSettings(Checked):
    steps: Count | None = 20
    seconds: Amount | None = None
    usd: Amount | None = None

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.steps is None and self.seconds is None:
            raise ValueError("set budget.steps or budget.seconds, or the search might never end.")
        return self


class StudySettings(Checked):
    stop: Literal["fixed", "sequential"] = "fixed"
    baseline: Text = "baseline"
    alpha: float = Field(default=0.05, gt=0, lt=1)
    dry_run: bool = False


class Settings(Checked):
    seed: int = Field(default=0, ge=0)
    workers: Count = 1
    cores: Count | None = None
    review: Literal["llm", "printed"] = "llm"
    cv_folds: Count = 5
    allow_eda: bool = False
    budget: BudgetSettings = BudgetSettings()
    heldout: Splitting = Splitting()
    retry: Retry = Retry()
    results_dir: Text = "results"
    keep_nodes: bool = False
    on_change: Literal["stop", "keep", "rerun"] = "stop"
    study: StudySettings = StudySettings()
    mlflow: MlflowSettings = MlflowSettings()
    task: dict[str, Any]
    llm: Part | None
    sandbox: SandboxSettings = SandboxSettings()
    agent: Part
    variant: dict[str, Part] = {}
    agent_defaults: dict[str, Any] = {}  # what a preset gives each of several agents
    vars: dict[str, Any] = {}  # the user's own values, for interpolation
    extends: str | None = None  # the id of the shorter run that it continues

    @classmethod
    def stored(cls, config: Mapping[str, Any]) -> Self:
        """A stored run's. Format 1 kept keys that meant nothing."""
        return cls.check({key: value for key, value in config.items() if key in cls.model_fields})

    def but(self, **changes: Any) -> Self:
        return self.check(self.model_dump() | changes)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        if not values.get("task"):
            raise ValueError("name a task, as in task=abalone. `harness tasks` lists them.")
        if not values.get("agent"):
            raise ValueError("name an agent, as in agent=aide.")
        values = values | {"variant": values.get("variant") or {}}
        if not values["agent"].get("uses_workers", True):
            values = values | {"workers": 1}
        if not values["agent"].get("uses_model", True):
            return values | {"llm": None, "review": "printed"}
        return values

    @model_validator(mode="after")
    def _names_suit_folders(self) -> Self:
        for name in (self.source.id, self.agent_name, self.label):
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise ValueError(
                    "an agent needs a `name`, and names may hold only letters, digits, _, - and dots."
                )
        return self

    @model_validator(mode="after")
    def _leaves_the_project_alone(self) -> Self:
        project = self.task.get("project")
        if project and self.results.resolve().is_relative_to(Path(project).expanduser().resolve()):
            raise ValueError(f"the project is never changed, so set results_dir outside {project}.")
        return self

    @cached_property
    def source(self) -> TaskSource:
        return task_from(self.task)

    @property
    def agent_name(self) -> str:
        return str(self.agent.get("name", ""))

    @property
    def label(self) -> str:
        """The variant's sorted names, without those that another one (such as `hpo`) includes."""
        names = set(self.variant)
        for part in self.variant.values():
            names -= set(part.get("includes", ()))
        return "+".join(sorted(names)) or "baseline"

    @property
    def interventions(self) -> dict[str, Part]:
        """The variant's parts, without those that only name others or change settings."""
        return {name: part for name, part in self.variant.items() if part.keys() - {"includes"}}

    @property
    def offline(self) -> bool:
        return self.llm is not None and self.llm.get("_target_") == OFFLINE

    @property
    def model_name(self) -> str:
        if self.llm is None:
            return "none"
        if self.offline:
            return "offline"
        return str(self.llm.get("model", self.llm.get("_target_")))

    @property
    def has_language_model(self) -> bool:
        return self.llm is not None and not self.offline

    @property
    def terms(self) -> Terms:
        return Terms(self.cv_folds, self.allow_eda, self.heldout)

    @property
    def results(self) -> Path:
        return Path(self.results_dir).expanduser().absolute()

    def without_secrets(self) -> dict[str, Any]:
        """As plain data. The key never enters the settings, but a URL may carry a password."""
        config = self.model_dump()
        for section, key in (("llm", "base_url"), ("mlflow", "uri")):
            if config[section] and config[section].get(key):
                config[section][key] = re.sub(r"(?<=//)[^/]*@|\?.*", "", config[section][key])
        return config
