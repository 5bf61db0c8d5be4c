"""A time limit that is learnt from the run, so that one slow script cannot use the whole budget."""

from dataclasses import dataclass, field

from pydantic import PositiveFloat

from harness.prompts import render
from harness.record.failure import Failure
from harness.record.node import Node
from harness.search.prompt import Prompt
from harness.search.seams import Intervention
from harness.tasks.seam import Capability

LAST_CALL = 1 / 3  # the progress from which a run without an answer takes any script that it can get


@dataclass
class TimeLimit(Intervention):
    """Only a script's first run is limited: stopping a later one would waste those before it."""

    needs = frozenset({Capability.TREE, Capability.SCRIPTS})

    share: PositiveFloat = 0.15  # of budget.seconds, that any node may take
    over_best: PositiveFloat = 1.5  # or this many times what the best node took
    loosen: PositiveFloat = 1.5  # after a script was stopped
    tighten: PositiveFloat = 0.8  # after one has finished
    slack: float = field(default=1.0, init=False)

    def advise(self, node: Node, prompt: Prompt) -> None:
        budget, workshop = self.lab.state.budget, self.lab.workshop
        is_pressed = not self.lab.journal.valid and node.progress >= LAST_CALL
        if not budget.seconds or is_pressed:
            return
        seconds = self.slack * self._allowed(budget.seconds) / workshop.runs_per_node
        if seconds < self.lab.sandbox.limits.timeout:
            workshop.first_timeouts[node.ticket] = seconds
            prompt.request["Time limit"] = render("time_limit.md", seconds=seconds)
            self.note(node, f"Allowed {seconds:,.1f} seconds for its script's first run.", seconds=seconds)

    def observe(self, node: Node) -> None:
        if not node.script_seconds:  # It was not run.
            return
        if node.failure is Failure.TIMEOUT:
            self.slack *= self.loosen
        elif node.is_valid:
            self.slack = max(1.0, self.slack * self.tighten)

    def _allowed(self, seconds: float) -> float:
        """For all the runs of one node."""
        steps, best = self.lab.state.budget.steps, self.lab.journal.best
        amounts = [self.share * seconds]
        if steps:
            amounts.append(seconds / steps)
        if best:
            amounts.append(self.over_best * best.script_seconds)
        return max(amounts)
