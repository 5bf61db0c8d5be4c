"""A competition behind the seam. MLE-bench is started only once something is asked of it."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from harness.common.checking import Checked
from harness.common.errors import HarnessError
from harness.common.hashing import short_hash
from harness.record.folder import RunFolder
from harness.sandbox import SandboxSettings
from harness.tasks.listing import data_dir
from harness.tasks.mlebench.competition import PREFIX, Competition
from harness.tasks.mlebench.digest import folder_digest
from harness.tasks.mlebench.preparing import recorded_source
from harness.tasks.seam import Capability, Grader, Task, TaskSource, Terms


class Fields(Checked):
    id: str
    mlebench: Literal[True]


class CompetitionSource(TaskSource):
    needs: frozenset[Capability] = frozenset()
    offers = frozenset({Capability.SCRIPTS})

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.id = Fields.check(config, "task").id

    def __reduce__(self) -> tuple[Any, ...]:
        return CompetitionSource, (self.config(),)  # a copy finds its own process

    @cached_property
    def competition(self) -> Competition:
        return Competition.named(self.id)

    @cached_property
    def metric(self) -> str:
        return self.competition.metric

    @cached_property
    def lower_is_better(self) -> bool:
        return bool(self.competition.board["lower_is_better"])

    def config(self) -> dict[str, Any]:
        return {"id": self.id, "mlebench": True}

    def prepare(self) -> None:
        data = self.competition.installation.data
        if not self.competition.is_prepared:
            raise HarnessError(
                f"{self.id} is not prepared in {data} (HARNESS_MLEBENCH_DATA). Run `mlebench prepare -c "
                f"{self.id} --data-dir {data}`, which downloads it, or `harness prepare {PREFIX}{self.id} "
                "--from DIR_OR_ZIP`."
            )

    def data_hash(self) -> str:
        competition = self.competition
        return short_hash([competition.description, competition.metric, folder_digest(competition.public)])

    def secret_paths(self) -> list[Path]:
        competition, overview = self.competition, self.competition.installation.overview
        paths = [data_dir(), Path(overview["data"]), Path(overview["usual_data"])]
        # Each of these may be a link to another disk.
        paths += [competition.prepared.parent, competition.prepared, competition.private, competition.raw]
        paths += competition.prepared.resolve().parent.glob("raw")
        paths += competition.prepared.resolve().parent.glob(f"{self.id}.zip")
        paths += _code(Path(overview["package"]))
        if source := recorded_source(competition):
            paths += _without_environments(source)
        return sorted({path.resolve() for path in paths})

    def task(self, terms: Terms) -> Task:
        from harness.tasks.mlebench.task import CompetitionTask

        competition = self.competition
        is_public = competition.sample.is_relative_to(competition.public)
        return CompetitionTask(
            id=self.id,
            metric=self.metric,
            lower_is_better=self.lower_is_better,
            offers=self.offers,
            public=competition.public,
            terms=terms,
            description=competition.description,
            sample_name=str(competition.sample.relative_to(competition.public)) if is_public else None,
            fault_of=partial(competition.ask, "check", board=competition.board_file),
        )

    def grader(self, sandbox: SandboxSettings) -> Grader:
        from harness.tasks.mlebench.grader import CompetitionGrader

        return CompetitionGrader(self.competition)

    def answer(self, folder: RunFolder) -> Path:
        return folder.submission_file


def _code(package: Path) -> list[Path]:
    """Its preparers tell where the test rows came from, and a checkout also holds winners' solutions."""
    if package.parent.name in ("site-packages", "dist-packages"):
        return [package]
    return _without_environments(package.parent)


def _without_environments(path: Path) -> list[Path]:
    """A Python environment in a folder may be the one that scripts run in."""
    environments = [python.parents[1] for python in path.glob("*/bin/python")]
    if not environments:
        return [path]
    return [entry for entry in path.iterdir() if entry not in environments]
