"""A program's definition behind the seam."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError
from harness.common.hashing import short_hash
from harness.record.folder import RunFolder
from harness.sandbox import Project, SandboxSettings
from harness.tasks.listing import data_dir
from harness.tasks.program import builtin, contents
from harness.tasks.program.definition import Program
from harness.tasks.program.editable import EditFiles
from harness.tasks.program.grader import ProgramGrader
from harness.tasks.program.task import ProgramTask
from harness.tasks.seam import About, Capability, Grader, Task, TaskSource, Terms

OWN_FIELDS = frozenset({"project", "edit", "run"})  # no other kind of task has one


class ProgramSource(TaskSource):
    offers: frozenset[Capability] = frozenset()
    needs: frozenset[Capability] = frozenset()

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.definition = Program.check(config, "task")
        self.id = self.definition.id

    @property
    def metric(self) -> str:
        return self.definition.metric

    @property
    def lower_is_better(self) -> bool:
        return self.definition.sign < 0

    @cached_property
    def program(self) -> Program:
        if self.definition.builtin:
            builtin.set_out(self.definition.builtin)
        return self.definition.located()

    def config(self) -> dict[str, Any]:
        return self.definition.model_dump()

    def about(self) -> About:
        return About(self.definition.goal, "program", why_no_medals="a program task has no leaderboard")

    def bring_in(self, files: Path | None, leaderboard: Path | None, force: bool) -> Iterator[str]:
        if files or leaderboard:
            raise HarnessError("it brings its own files, so leave out --from and --leaderboard.")
        self.prepare()
        yield f"{self.id}: ready"

    def prepare(self) -> None:
        EditFiles.read(self.program.root, self.program.edit)

    def data_hash(self) -> str:
        return self._digest

    def secret_paths(self) -> list[Path]:
        program = self.program
        origins = builtin.ORIGINS if program.builtin else []
        return [*Project(program.root, program.hidden).secrets(), *origins, data_dir().resolve()]

    def task(self, terms: Terms) -> Task:
        return ProgramTask(self.program, self.secret_paths())

    def grader(self, sandbox: SandboxSettings) -> Grader:
        return ProgramGrader(self.program, sandbox, self.secret_paths())

    def answer(self, folder: RunFolder) -> Path:
        return folder.answer

    @cached_property
    def _digest(self) -> str:
        fields = self.program.model_dump(exclude={"project"})
        return short_hash([fields, contents.digest(self.program.root)])
