"""The Runner seam: who fills the journal until the budget ends."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping

from harness.common.errors import HarnessError
from harness.record.failure import Failure
from harness.record.node import Node
from harness.search import review
from harness.search.lab import Lab
from harness.search.seams import Intervention, Weights, in_order
from harness.search.state import Move
from harness.tasks.seam import Capability

Watcher = Callable[[Node], None]

MOST_REJECTIONS = 10


class Runner(ABC):
    """Keeps the journal and the budget. A subclass says how nodes come about, and which are the answer."""

    offers: frozenset[Capability] = frozenset()
    needs: frozenset[Capability] = frozenset()
    rejections = 0  # prompts in a row that the server would not take

    def prepare(self, python: str | None) -> None:
        """Install what it needs, before any clock starts. `python` is the sandbox's."""
        return

    def attach(self, lab: Lab, interventions: Mapping[str, Intervention]) -> None:
        self.lab, self.state, self.journal, self.budget = lab, lab.state, lab.journal, lab.state.budget
        self.watchers: list[Watcher] = []
        for name, hook in interventions.items():
            hook.name, hook.lab = name, lab
        self.hooks = in_order(interventions.values())

    async def start(self, stored: Iterable[Node] = ()) -> None:
        """Pick up the nodes that an earlier process stored, with the budget that they left."""
        for hook in self.hooks:
            await hook.start()
        for node in stored:
            self.observe(self.journal.restore(node))
            self.state.ticket = max(self.state.ticket, node.ticket + 1)
            if node is not self.journal.start:
                self.budget.steps_used += 1
        self.budget.elapsed = self.journal.nodes[-1].elapsed if self.journal.nodes else 0.0

    @abstractmethod
    async def run(self) -> str:
        """Work until the budget or the agent ends it, and say which did."""

    @abstractmethod
    def choose(self) -> Weights:
        """The final answer. It is empty for a null run."""

    async def measure_start(self) -> None:
        """A task's starting point, if it has one, is the first node. It takes no step and no ticket."""
        task = self.lab.task
        if task.starting_point is None or self.journal.nodes:
            return
        node = Node(operator="start", ticket=-1, plan="The code as it was given.", code=task.starting_point)
        self.lab.workshop.clear(node)
        review.by_score(node, await task.execute(node, self.lab.workshop))
        if node.is_buggy:
            raise HarnessError(f"The untouched project gives no score: {node.error}\n{node.output}")
        for hook in self.hooks:
            await hook.assess(node)
        self.record(node)
        await self.lab.workshop.tidy(node)

    def begin(self, move: Move) -> Node:
        node = Node(
            parent=move.parent.step if move.parent else None,
            operator=move.operator,
            ticket=self.state.ticket,
            code=move.code,
            notes=move.notes,
            progress=self.budget.progress,
        )
        self.state.ticket += 1
        self.budget.steps_used += 1
        self.lab.workshop.clear(node)
        return node

    def record(self, node: Node) -> None:
        node.elapsed = self.budget.elapsed
        self.observe(self.journal.append(node))
        for watcher in self.watchers:
            watcher(node)

    def require_a_hearing(self) -> None:
        """A run that ends with no answer because the server takes no prompt is not the agent's null run."""
        has_answer = any(node is not self.journal.start for node in self.journal.valid)
        steps = len(self.journal) - bool(self.journal.start)
        if has_answer or not steps or self.rejections < min(steps, MOST_REJECTIONS):
            return
        self.journal.withdraw(self.rejections)
        raise HarnessError(
            f"The model server took none of the last {self.rejections} prompts, so they count for nothing. "
            f"{self.journal.nodes[-1].error}"
        )

    def observe(self, node: Node) -> None:
        rejected = node.failure in (Failure.PROMPT_TOO_LONG, Failure.PROMPT_REFUSED)
        self.rejections = self.rejections + 1 if rejected else 0
        if self.budget.seconds:
            self.budget.kept_back = self.lab.task.closing_seconds(self.journal, self.budget.seconds)
        for hook in self.hooks:
            hook.observe(node)
