"""Which leaderboard a run is held against."""

import pandas as pd

from harness.common.errors import HarnessError
from harness.common.files import shipped
from harness.report.records import Run
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.grading.grader import DECIMALS
from harness.tasks.tabular.grading.leaderboard import MEDALS, Leaderboard, find_leaderboard, medal_places


def published(name: str) -> pd.DataFrame:
    return pd.read_csv(shipped("benchmarks") / "published" / f"{name}.csv")


def award(runs: list[Run], tasks: dict[str, Definition], medals: str) -> None:
    """The paper's thresholds replace every run's standing. Leaderboards only fill in for bare scores."""
    if medals == "paper":
        rows = published("recovering-thresholds").set_index("task").to_dict("index")
        boards = {task: Leaderboard(**row, origin="paper") for task, row in rows.items()}
        if runs and not any(run.task in boards for run in runs):
            raise HarnessError(f"--medals paper has thresholds only for {', '.join(boards)}.")
        for run in runs:
            _hold_against(run, boards.get(run.task))
        return
    bare = [run for run in runs if run.id is None and run.medal is None and not run.has_standing]
    wanted = {run.task for run in bare}
    known = {name: find_leaderboard(task) for name, task in tasks.items() if name in wanted}
    for run in bare:
        _hold_against(run, known.get(run.task))
        if run.task in tasks and tasks[run.task].why_no_medals:
            run.medal = None


def _hold_against(run: Run, board: Leaderboard | None) -> None:
    run.medal = run.above_median = run.exceeds_pct = run.medal_source = run.teams = None
    if board is None or run.defined_metric or (run.valid and run.score is None):
        return
    score = None if run.score is None else round(run.score, DECIMALS)
    run.medal = board.medal(score)
    run.above_median = score is not None and board.beats(score, board.median)
    run.exceeds_pct, run.medal_source, run.teams = board.exceeds_pct(score), board.origin, board.teams


def place(run: Run, rank: int | None, teams: int) -> None:
    """The standing of a run that is known by its rank on a leaderboard; None is a null run."""
    if rank is not None and not 1 <= rank <= teams:
        raise HarnessError(f"`rank` must be from 1 to `teams`, not {rank} of {teams}.")
    won = (name for name, last in zip(MEDALS, medal_places(teams), strict=True) if rank and rank <= last)
    run.valid, run.medal, run.medal_source, run.teams = rank is not None, next(won, "none"), "ranks", teams
    run.above_median = rank is not None and rank < (teams + 1) / 2
    run.exceeds_pct = 100 * (1 - rank / teams) if rank else 0.0
