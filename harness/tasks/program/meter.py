"""One measurement: `run` in a copy of the project, and then an evaluator on what it wrote."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.record.failure import Failure, NodeError
from harness.sandbox import Execution, Project, Sandbox, remove
from harness.tasks.program.definition import Program

LARGEST_SCORE = 1e100  # beyond it, a variance would overflow


@dataclass(frozen=True)
class Product:
    """A folder with the files that one run wrote, and what an evaluator is told about that run."""

    folder: Path

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def facts(self) -> Path:
        return self.folder / "facts.json"

    def names(self) -> list[Path]:
        return sorted(path.relative_to(self.files) for path in self.files.rglob("*") if path.is_file())

    def size(self) -> int:
        return sum((self.files / name).stat().st_size for name in self.names())


class Meter:
    """Keeps what the latest measurement printed, and the time that all of them took."""

    def __init__(
        self, program: Program, sandbox: Sandbox, deadline: float | None = None, log: Path | None = None
    ) -> None:
        self.program, self.sandbox, self.deadline, self.log = program, sandbox, deadline, log
        self.root = program.root
        self.transcript: list[str] = []
        self.seconds = 0.0

    async def measure(self, texts: dict[str, str], seed: int, product: Product) -> float:
        """The score of the project with these files in it, or a NodeError."""
        program, self.transcript = self.program, []
        facts = {"HARNESS_SEED": str(seed)}
        timeout = min(program.timeout or math.inf, self.sandbox.limits.timeout)
        candidate = Project(self.root, program.hidden, replaced=texts)
        execution = await self._command(program.run, candidate, product.files, facts, timeout=timeout)
        facts["RUN_SECONDS"] = repr(execution.seconds)
        product.facts.write_text(json.dumps(facts))
        if program.score:
            return await self.evaluate(program.score, product)
        return self._score_in(execution, program.run)

    async def evaluate(self, command: str, product: Product) -> float:
        original = Project(self.root, self.program.hidden, outputs=product.files)
        scratch = product.folder / "evaluator"
        try:
            execution = await self._command(command, original, scratch, json.loads(product.facts.read_text()))
        finally:
            remove(scratch)
        return self._score_in(execution, command)

    async def _command(
        self, command: str, project: Project, folder: Path, facts: dict[str, str], **options: Any
    ) -> Execution:
        home = self._home(folder.with_name("home"))
        execution = await self.sandbox.command(
            command,
            folder,
            project=project,
            metric=self.program.metric,
            env=facts | {"PYTHONDONTWRITEBYTECODE": "1"},
            reads=self.program.outside,
            temp=home,
            deadline=self.deadline,
            log=self.log,
            **options,
        )
        if home:
            remove(home)
        self.seconds += execution.seconds
        self.transcript.append(f"$ {command}\n{execution.output}".rstrip())
        if execution.error:
            raise NodeError(execution.command_error, execution.failure)
        return execution

    def _home(self, home: Path) -> Path | None:
        """A fresh home folder, in which `~/x` leads to the user's `~/x` if that may be read."""
        paths = [path for path in self.program.outside if Path.home() in path.parents]
        if not paths:
            return None
        remove(home)
        for path in paths:
            if set(paths).isdisjoint(path.parents):
                link = home / path.relative_to(Path.home())
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
        return home

    def _score_in(self, execution: Execution, command: str) -> float:
        metric = self.program.metric
        if execution.score is None:
            problem = f"`{command}` printed no line like `{metric}: 0.93`"
        elif not abs(float(execution.score)) < LARGEST_SCORE:
            problem = f"`{command}` gave {execution.score} for {metric}, which cannot be ranked"
        else:
            return float(execution.score)
        raise NodeError(f"NoScoreError: {problem}", Failure.NO_SCORE)
