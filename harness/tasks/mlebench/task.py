"""A competition, as a runner sees it."""

from functools import partial
from pathlib import Path

from harness.prompts import render
from harness.tasks.mlebench.competition import Competition
from harness.tasks.preview import preview
from harness.tasks.script import ScriptTask, invalid
from harness.tasks.seam import Capability, Terms


class CompetitionTask(ScriptTask):
    def __init__(self, competition: Competition, terms: Terms, offers: frozenset[Capability]) -> None:
        self.public, self.terms, self.offers = competition.public, terms, offers
        self.id, self.description = competition.id, competition.description
        self.metric, self.lower_is_better = competition.metric, competition.lower_is_better
        self.sample_name = None  # The public folder may have it only inside an archive, or not at all.
        if competition.sample.is_relative_to(self.public):
            self.sample_name = str(competition.sample.relative_to(self.public))
        self.text = render("competition.md", task=self)
        self.preview = preview(self.public)
        self.fault_of = partial(competition.ask, "check", board=competition.board_file)  # never its score

    def check(self, submission: Path) -> None:
        fault = self.fault_of(submission=submission.absolute())
        if fault:
            raise invalid(fault)
