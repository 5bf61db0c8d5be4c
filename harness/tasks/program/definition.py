"""The fields of a program task. docs/optimize.md explains them."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.common.checking import Amount, Checked, Text
from harness.common.errors import HarnessError, nearest
from harness.tasks.program import builtin, contents


def _said(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty.")
    return text.strip()


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Said = Annotated[str, AfterValidator(_said)]
Paths = Annotated[list[Said], BeforeValidator(_listed)]


class Program(Checked):
    id: Text
    project: str | None = None
    builtin: str | None = None  # a shipped project, in place of `project`
    goal: Said
    edit: Annotated[Paths, Field(min_length=1)]
    run: Said
    score: Said | None = None
    test: Said | None = None
    hidden: Paths = []
    reads: Paths = []  # what the commands may read outside the project
    metric: Said
    direction: Literal["minimize", "maximize"]
    reference: Annotated[float, Field(allow_inf_nan=False)] | None = None
    repeats: int = Field(default=6, ge=3)  # the most times that one version is measured in a row
    timeout: Amount | None = None  # for `run`, within the sandbox's

    @model_validator(mode="after")
    def _has_one_project(self) -> Self:
        if (self.project is None) == (self.builtin is None):
            raise ValueError("name the folder to work on, as in `project: my/folder`.")
        return self

    @property
    def root(self) -> Path:
        if self.builtin:
            return builtin.folder(self.builtin)
        return Path(str(self.project)).expanduser().resolve()

    @property
    def sign(self) -> int:
        return -1 if self.direction == "minimize" else 1

    @property
    def outside(self) -> list[Path]:
        return [Path(os.path.normpath(self.root / Path(name).expanduser())) for name in self.reads]

    def located(self) -> Self:
        """With each path found, and spelled in one way. A misspelt hidden path would hide nothing."""
        if not self.root.is_dir():
            raise HarnessError(f"The project, {self.root}, is not a folder.")
        edit, hidden = self._within(self.edit, "edit"), self._within(self.hidden, "hidden")
        for name in edit:
            if not (self.root / name).is_file():
                raise HarnessError(f"edit: {name} is not a file. Name each file that may change.")
            if any(Path(name).is_relative_to(secret) for secret in hidden):
                raise HarnessError(f"edit: {name} is hidden, so the agent could not see it.")
            if not contents.is_own(self.root, name):
                raise HarnessError(f"edit: {name} lies in a Python environment or in a tool's folder.")
        for path in self.outside:
            if not path.exists():
                raise HarnessError(f"reads: {path} does not exist.")
        return self.model_copy(update={"edit": edit, "hidden": hidden})

    def _within(self, names: list[str], field: str) -> list[str]:
        found = []
        for name in names:
            path = Path(os.path.normpath(self.root / Path(name).expanduser()))
            if not path.exists():
                hint = nearest(path.name, [other.name for other in path.parent.glob("*")])
                raise HarnessError(f"{field}: there is no {name} in {self.root}.{hint}")
            if field == "edit" or self.root not in path.parents:
                path = path.resolve()
            if self.root not in path.parents:
                raise HarnessError(f"{field}: {name} does not lie within {self.root}.")
            found.append(path.relative_to(self.root).as_posix())
        return list(dict.fromkeys(found))
