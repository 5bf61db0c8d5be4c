"""MLE-bench's own report on a submission, and what ours adds."""

from pathlib import Path
from typing import cast

from harness.record.result import Grade
from harness.tasks.mlebench.competition import Competition
from harness.tasks.tabular.grading.leaderboard import MEDALS, Leaderboard


class CompetitionGrader:
    def __init__(self, competition: Competition) -> None:
        self.competition = competition
        self.scores: list[float] = competition.board["scores"]

    def grade(self, answer: Path | None) -> Grade:
        competition = self.competition
        submission = answer.absolute() if answer else None
        report = competition.ask("grade", board=competition.board_file, submission=submission)
        if not report["submission_exists"]:
            report["status"] = "no_submission"
            report["reason"] = f"There is no file {answer}." if answer else "Nothing was submitted."
        elif report["reason"]:
            report["status"] = "invalid"
            report["reason"] = report["reason"][0].upper() + report["reason"][1:]
        else:
            report["status"] = "graded"
        board = Leaderboard.from_scores(self.scores, report["is_lower_better"])
        won = [name for name in MEDALS if report[f"{name}_medal"]]
        report["medal"] = won[0] if won else "none"
        report["exceeds_pct"] = board.exceeds_pct(report["score"])
        report["teams"] = board.teams
        report["leaderboard"] = "kaggle"
        report["complexity"] = competition.installation.complexity(competition.id)
        return cast(Grade, report)
