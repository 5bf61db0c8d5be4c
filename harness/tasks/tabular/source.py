"""A table's definition behind the seam. pandas is imported only once the data is needed."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.common.errors import HarnessError
from harness.common.hashing import file_hash, short_hash
from harness.record.folder import RunFolder
from harness.sandbox import SandboxSettings
from harness.tasks.seam import About, Capability, Grader, Task, Terms, prepared_lines
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.layout import sample_file, train_file
from harness.tasks.tabular.preparation.preparing import (
    earlier,
    ensure_prepared,
    known_leaks,
    others_digest,
    prepare,
    refuse_leaky,
    secret_paths,
)

CHECKED = {"files": "yes", "header": "header only", "no": "no"}
UNSEEN_BY_AGENTS = {"source", "root", "leaderboard", "thresholds", "checked", "train_md5", "keep"}


class TableSource:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.definition = Definition.from_config(config)
        self.id = self.definition.id
        self.metric = self.definition.metric
        self.lower_is_better = self.definition.lower_is_better
        self.offers = frozenset({Capability.SCRIPTS, Capability.TABLE})
        if self.definition.kind != "external":
            self.offers |= {Capability.METRIC}
        self.needs: frozenset[Capability] = frozenset()
        if self.definition.time_column and self.definition.known_in_advance is None:
            self.needs |= {Capability.RERUNS}

    def config(self) -> dict[str, Any]:
        return self.definition.to_config()

    def about(self) -> About:
        task = self.definition
        origin = "Kaggle" if task.kaggle else "yours"
        return About(
            task.description,
            data="built-in" if task.builtin else origin,
            prepared=task.is_prepared,
            checked=CHECKED[task.checked],
            medals=None if task.why_no_medals else task.board[0],
            why_no_medals=task.why_no_medals,
        )

    def bring_in(self, files: Path | None, leaderboard: Path | None, force: bool) -> Iterator[str]:
        from harness.tasks.tabular.grading.leaderboard import store
        from harness.tasks.tabular.preparation import boards

        task = self.definition
        if files and task.builtin:
            raise HarnessError("a built-in task brings its own data, so leave out --from.")
        scores = boards.given_scores(task, leaderboard) if leaderboard else []
        yield from prepared_lines(task.id, task.prepared, prepare(task, files, force))
        if not scores and not files:
            scores = boards.missing_scores(task)
        if scores:
            store(task, scores)
        yield from (f"  {line}" for line in boards.describe(task))

    def prepare(self) -> None:
        ensure_prepared(self.definition)

    def data_hash(self) -> str:
        public = self.definition.public
        tables = [train_file(public), sample_file(public), *public.glob("test.csv")]
        seen = {key: value for key, value in self.config().items() if key not in UNSEEN_BY_AGENTS}
        hashes = list(map(file_hash, tables))
        if others := others_digest(self.definition):
            hashes.append(others)
        return short_hash([seen, hashes])

    def known_leaks(self) -> list[str]:
        return known_leaks(self.definition)

    def require_fit(self) -> None:
        refuse_leaky(self.definition)

    def with_data(self, data_hash: str) -> "TableSource | None":
        if self.data_hash() == data_hash:
            return self
        former = earlier(self.definition)
        return TableSource(former.to_config()).with_data(data_hash) if former else None

    def secret_paths(self) -> list[Path]:
        return secret_paths(self.definition)

    def task(self, terms: Terms) -> Task:
        from harness.tasks.tabular.task import TableTask

        return TableTask(self.definition.problem, self.definition.public, terms, self.offers)

    def grader(self, sandbox: SandboxSettings) -> Grader:
        from harness.tasks.tabular.grading.grader import TableGrader

        return TableGrader(self.definition)

    def answer(self, folder: RunFolder) -> Path:
        return folder.submission_file
