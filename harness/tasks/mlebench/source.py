"""A competition behind the seam. MLE-bench is started only once something is asked of it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from harness.common.checking import Checked
from harness.common.errors import HarnessError
from harness.common.hashing import short_hash
from harness.record.folder import RunFolder
from harness.sandbox import SandboxSettings
from harness.tasks.listing import data_dir
from harness.tasks.mlebench import preparing
from harness.tasks.mlebench.competition import PREFIX, Competition
from harness.tasks.mlebench.digest import folder_digest
from harness.tasks.seam import About, Capability, Grader, Task, TaskSource, Terms, prepared_lines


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
        return self.competition.lower_is_better

    def config(self) -> dict[str, Any]:
        return {"id": self.id, "mlebench": True}

    def about(self) -> About:
        competition = self.competition
        complexity = competition.installation.complexity(self.id)
        return About(
            competition.description,
            data=f"MLE-bench {complexity}" if complexity else "MLE-bench",
            prepared=competition.is_prepared,
            medals="kaggle" if competition.has_board else None,
            knows_direction=competition.has_board,
        )

    def bring_in(self, files: Path | None, leaderboard: Path | None, force: bool) -> Iterator[str]:
        competition = self.competition
        if force and not files:
            raise HarnessError("--force needs --from, the files to prepare it from again.")
        scores = preparing.read_leaderboard(competition, leaderboard) if leaderboard else None
        notes = preparing.prepare(competition, files, force) if files else None
        self.prepare()
        yield from prepared_lines(self.id, competition.prepared, notes)
        if scores:
            preparing.store_leaderboard(competition, scores)
        if competition.has_board:
            yield f"  kaggle leaderboard of {len(competition.board['scores']):,} entries"
        else:
            yield f"  note: it cannot run yet. {competition.how_to_get_board}"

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
        if source := preparing.recorded_source(competition):
            paths += _without_environments(source)
        return sorted({path.resolve() for path in paths})

    def task(self, terms: Terms) -> Task:
        from harness.tasks.mlebench.task import CompetitionTask

        return CompetitionTask(self.competition, terms, self.offers)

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
