"""A time limit that is learnt from the run, so that one slow script cannot use the whole budget."""

from dataclasses import dataclass, field

from pydantic import PositiveFloat

from harness.prompts import render
from harness.record.failure import Failure
from harness.record.node import Node
from harness.search.prompt import Prompt
from harness.search.seams import Intervention
from harness.tasks.seam import Capability


@dataclass
class TimeLimit(Intervention):
    needs = frozenset({Capability.TREE, Capability.SCRIPTS})

    share: PositiveFloat = 0.15  # of budget.seconds, that any node may take
    over_best: PositiveFloat = 1.5  # or this many times what the best node took
    loosen: PositiveFloat = 1.5  # after a script was stopped
    tighten: PositiveFloat = 0.8  # after one has finished
    slack: float = field(default=1.0, init=False)

    def advise(self, node: Node, prompt: Prompt) -> None:
        budget, best = self.lab.state.budget, self.lab.journal.best
        if not budget.seconds:
            return
        allowed = max(self.share * budget.seconds, self.over_best * best.script_seconds if best else 0)
        seconds = self.slack * allowed / self.lab.workshop.runs_per_node
        if seconds < self.lab.sandbox.limits.timeout:
            budget.script_limits[node.ticket] = seconds
            prompt.request["Time limit"] = render("time_limit.md", seconds=seconds)
            self.note(node, f"Allowed {seconds:,.1f} seconds for each run of its script.", seconds=seconds)

    def observe(self, node: Node) -> None:
        if node.failure is Failure.TIMEOUT:
            self.slack *= self.loosen
        elif node.is_valid and node.script_seconds:
            self.slack = max(1.0, self.slack * self.tighten)
