"""The leaderboard that `harness prepare` finds for a task, and what it says of it."""

from collections.abc import Iterator
from pathlib import Path

from harness.common.errors import HarnessError
from harness.tasks.tabular.definition import THRESHOLDS, UNRANKED, Definition
from harness.tasks.tabular.grading.leaderboard import find_leaderboard, read_leaderboard
from harness.tasks.tabular.preparation import kaggle


def given_scores(task: Definition, file: Path) -> list[float]:
    if task.leaderboard:
        raise HarnessError(f"its definition names the leaderboard {task.leaderboard}. Change it there.")
    return list(read_leaderboard(file, task.lower_is_better).scores)


def missing_scores(task: Definition) -> list[float]:
    """Kaggle's, if the data came from there and the board is of any use."""
    if not task.kaggle or task.kaggle in UNRANKED or task.board[1]:
        return []
    is_downloaded = kaggle.archive_path(task.kaggle, task.folder).exists()
    return kaggle.download_leaderboard(task.kaggle) if is_downloaded else []


def describe(task: Definition) -> Iterator[str]:
    board, known = find_leaderboard(task), task.thresholds
    if task.why_no_medals and task.kaggle in UNRANKED:
        yield f"no medals and no quantiles: {task.why_no_medals}"
    elif task.why_no_medals:
        yield f"no medals: {task.why_no_medals}"
        if not (board and board.scores):
            yield "quantiles need --leaderboard FILE"
    elif board is None:
        yield "no leaderboard, so medals and quantiles are unknown; add one with --leaderboard FILE"
    elif not board.scores:
        yield f"medal thresholds of {board.teams:,} teams; quantiles need --leaderboard FILE"
    else:
        yield f"{board.origin} leaderboard of {board.teams:,} entries"
        if known and any(abs(known[name] - getattr(board, name)) > 1e-9 for name in THRESHOLDS):
            yield f"note: it is used, but differs from the definition's thresholds ({known['teams']:,} teams)"
