"""A run's folder: its files, who owns it, and what state it is in."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml
from filelock import FileLock, Timeout

from harness.common.checking import explained
from harness.common.errors import HarnessError, reason
from harness.common.files import drop_torn_line, read_lines, replacing, write_json, write_text
from harness.record.formats import FORMAT, node_from
from harness.record.node import Node
from harness.record.repeats import Repeats
from harness.record.result import Result, Standing
from harness.record.walk import RESULT, RUN_FILES, STANDING, walk_results

Record = TypeVar("Record", bound=Standing)


class AlreadyRunningError(HarnessError):
    """Another process owns the run."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.standing_file = path / STANDING
        self.result_file = path / RESULT
        self.journal_file = path / "journal.jsonl"
        self.calls_file = path / "calls.jsonl"
        self.solution_file = path / "best_solution.py"
        self.submission_file = path / "submission.csv"
        self.answer = path / "answer"  # a program's: the edited files, and what they wrote and scored
        self.patch_file = path / "changes.patch"
        self.test_scores_file = path / "test_scores.json"
        self.tree_file = path / "tree.html"
        self.judgement_file = path / "eda_judgement.json"
        self.judge_calls_file = path / "judge_calls.jsonl"
        self.sources = path / "source"  # of the user's own parts
        self.kept = path / "kept"  # files that interventions chose to keep, by ticket
        self.scratch = path / "nodes"  # what the nodes leave behind

    @property
    def finished(self) -> bool:
        return self.result_file.exists()

    @property
    def begun(self) -> bool:
        """Whether it holds work that was paid for."""
        return self.finished or self.journal_file.exists()

    @property
    def result_removed(self) -> str:
        return f"Its {RESULT} was removed. To do the run again, delete {self.path}."

    def artifacts(self) -> list[Path]:
        """The files that a copy of the run should hold."""
        inputs = (self.config_file, self.result_file, self.journal_file)
        answers = (self.solution_file, self.submission_file, self.patch_file)
        return [path for path in (*inputs, *answers, self.test_scores_file, self.tree_file) if path.exists()]

    def plan(self, standing: Standing, config: dict[str, Any]) -> None:
        """Announce a run, so that it shows as waiting until it starts."""
        if not self.standing_file.exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.write_config(config)
            write_json(self.standing_file, standing.plain() | {"status": "waiting", "reason": None})

    def config(self) -> dict[str, Any]:
        try:
            return yaml.load(self.config_file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError as error:
            raise HarnessError(f"{self.config_file} is damaged: {error}") from None

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.config_file, yaml.safe_dump(config, sort_keys=False))

    def logs(self) -> list[Path]:
        """What the scripts that are running have printed so far."""
        return sorted(self.scratch.glob("*/*.log"))

    def result(self) -> Result:
        return _read(self.result_file, Result)

    def nodes(self) -> Iterator[Node]:
        budget = self.state().budget if self.journal_file.exists() else {}
        repeats = Repeats()
        for line in read_lines(self.journal_file):
            yield repeats.take_in(node_from(line, budget.get("seconds")))

    def test_scores(self) -> dict[int, float]:
        """By step. They are kept out of the journal, so that no search can come by them."""
        if not self.test_scores_file.exists():
            return {}
        return {int(step): score for step, score in json.loads(self.test_scores_file.read_bytes()).items()}

    def earlier_test_scores(self, number: int) -> Path:
        """Where those go that belong to one of the result's `earlier_grades`."""
        return self.test_scores_file.with_suffix(f".{number}.json")

    def state(self) -> Standing:
        """The result, or else the standing. A run whose process has gone is waiting to be resumed."""
        if self.finished:
            return self.result()
        standing = self._standing()
        abandoned = standing.status == "running" and not self._locked()
        if self.finished:  # only since the standing was read
            return self.result()
        if standing.status == "finished":
            standing.status, standing.reason = "waiting", self.result_removed
        if abandoned:
            standing.status, standing.reason = "waiting", "It was interrupted. The same command resumes it."
        return standing

    def update(self, **changes: Any) -> None:
        write_json(self.standing_file, self._standing().plain() | changes)

    def sibling(self, seed: int, run_id: str) -> "RunFolder":
        """Another run of the same task and arm."""
        return RunFolder(self.path.with_name(f"seed{seed}-{run_id}"))

    def inherit(self, shorter: "RunFolder") -> None:
        """Take over another run's search, and none of its test scores. The journal comes last."""
        result = shorter.result()
        for node in shorter.nodes():
            files = self.scratch / str(node.ticket)
            files.mkdir(parents=True, exist_ok=True)
            if node.step == result.best_step and not result.blend and shorter.submission_file.exists():
                shutil.copyfile(shorter.submission_file, files / self.submission_file.name)
        for name in (self.scratch.name, self.kept.name, self.sources.name):
            if (shorter.path / name).exists():
                shutil.copytree(shorter.path / name, self.path / name, symlinks=True, dirs_exist_ok=True)
        self.update(fingerprints=result.fingerprints)
        for name in (self.calls_file.name, self.journal_file.name):
            if (shorter.path / name).exists():
                with replacing(self.path / name) as scratch:
                    shutil.copyfile(shorter.path / name, scratch)

    def write_result(self, result: Result) -> None:
        write_json(self.result_file, result.plain())

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = self._lock().acquire(timeout=1)
        except Timeout:
            raise AlreadyRunningError(f"Another process is already running {self.path}.") from None
        with lock:
            yield

    @contextmanager
    def own(self) -> Iterator[None]:
        """Hold the run for this process, and record why if it ends unfinished."""
        with self.locked():
            drop_torn_line(self.journal_file)
            drop_torn_line(self.calls_file)
            self.update(format=FORMAT, status="running", reason=None)
            try:
                yield
            except Exception as error:
                self.update(status="failed", reason=reason(error))
                raise
            self.update(status="finished")

    def _standing(self) -> Standing:
        return _read(self.standing_file, Standing)

    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock")

    def _locked(self) -> bool:
        try:
            with self._lock().acquire(blocking=False):
                return False
        except OSError:  # held, or in a read-only folder, where only the standing can tell
            return True


def parse(fields: dict[str, Any], kind: type[Record], source: object) -> Record:
    if fields["format"] > FORMAT:
        raise HarnessError(f"{source} has format {fields['format']}, which needs a newer harness.")
    with explained(str(source)):
        return kind.model_validate(fields)


def _read(path: Path, kind: type[Record]) -> Record:
    try:
        return parse(json.loads(path.read_bytes()), kind, path)
    except (ValueError, KeyError, TypeError) as error:
        raise HarnessError(f"{path} is damaged: {reason(error)}") from None


def find_runs(paths: Iterable[Path]) -> list[RunFolder]:
    """The runs at or below the paths, finished or not."""
    found: set[Path] = set()
    for path in paths:
        runs = {folder.resolve() for folder, files in walk_results(path) if RUN_FILES.intersection(files)}
        if not runs:
            raise HarnessError(f"There are no runs in {path}.")
        found |= runs
    return [RunFolder(path) for path in sorted(found)]
