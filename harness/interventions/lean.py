"""Fewer and smaller model calls, and no script run twice."""

import hashlib
from dataclasses import dataclass, field, replace

from harness.common.checking import Count
from harness.prompts import render
from harness.prompts.edits import EditError
from harness.record.failure import Failure
from harness.record.node import Node
from harness.record.signatures import printed_errors
from harness.search import writing
from harness.search.prompt import Prompt
from harness.search.seams import Intervention

RESULT = ("output", "summary", "is_buggy", "failure", "error", "validation_score")


@dataclass
class Lean(Intervention):
    order = 1  # it trims what the others have added

    memory: int = 6  # entries in each list: half the best, half the latest
    entry_characters: Count = 240  # of a failed attempt's plan
    turns: Count = 4
    seen: dict[bytes, Node] = field(default_factory=dict)

    def advise(self, node: Node, prompt: Prompt) -> None:
        if prompt.request.get("Installed libraries"):
            prompt.settle("Installed libraries", ", ".join(self.lab.libraries))
        prompt.settle("Data", prompt.standing.get("Data", self.lab.task.preview))
        prompt.memory = {title: self._few(nodes) for title, nodes in prompt.memory.items()}
        prompt.memory_grows = False
        prompt.failed_plan_characters = self.entry_characters
        turns = len(prompt.conversation)
        if turns > self.turns:  # cut in strides, so that the prefix holds between cuts
            kept = 1 + (turns - 1) % self.turns
            prompt.conversation = prompt.conversation[-kept:]

    async def write(self, node: Node, prompt: Prompt) -> bool:
        task, parent = self.lab.task, self.lab.journal.parent(node)
        if not parent or not parent.code:
            return False
        asking = replace(prompt, request=prompt.request | {"Reply format": task.edit_format()})
        reply = await self.lab.ask(asking.messages(), "code", node)
        try:
            node.plan, node.code = writing.read(reply, task.read_edits, parent)
        except EditError as error:
            prompt.request["Last reply"] = render("unusable.md", reason=error, cut_off=reply.cut_off)
            said = f"Asked for edits, and then again in full, since the reply could not be used: {error}."
            self.note(node, said, edit_failed=str(error))
            return False
        self.note(node, "Asked for edits in place of the whole code.", edited=True)
        return True

    async def screen(self, node: Node) -> bool:
        fingerprint = self._fingerprint(node)
        earlier = self.seen.get(fingerprint)
        if not earlier:
            return False
        has_more_time = self.lab.workshop.seconds_for(node) > earlier.script_seconds
        if earlier.failure is Failure.TIMEOUT and has_more_time:
            del self.seen[fingerprint]
            return False
        for name in RESULT:
            setattr(node, name, getattr(earlier, name))
        self.lab.workshop.share_results(earlier, node)
        self.note(
            node, f"Took the result of step {earlier.step}, which has the same code.", same_as=earlier.step
        )
        return True

    def needs_review(self, node: Node, printed: float | None) -> bool:
        """A crash is plain, and so is a clean run with an ordinary score."""
        ordinary = printed not in (None, 0, 1) and not printed_errors(node.output)
        if node.is_buggy or node.validation_score is not None or ordinary:
            self.note(node, "Skipped the review, since the outcome is plain.", review_skipped=True)
            return False
        return True

    def observe(self, node: Node) -> None:
        if node.code and not node.censored:
            self.seen.setdefault(self._fingerprint(node), node)

    def _few(self, nodes: list[Node]) -> list[Node]:
        recent = self.memory // 2 or 1
        older, latest = nodes[:-recent], nodes[-recent:]
        ranked = sorted(older, key=self.lab.journal.merit, reverse=True)
        best = ranked[: max(0, self.memory - recent)]
        return sorted(best, key=older.index) + latest

    def _fingerprint(self, node: Node) -> bytes:
        return hashlib.sha256(self.lab.task.fingerprint(node.code).encode(errors="replace")).digest()
