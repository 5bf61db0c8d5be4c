"""HPO enforcement: a directive in the prompt, and a judged bonus in the search."""

import ast
import re

from harness.interventions import tuning_code
from harness.prompts import ask, constant, render
from harness.prompts.replies import json_object, parse, without_reasoning
from harness.record.node import Node
from harness.search.prompt import Prompt
from harness.search.seams import Intervention
from harness.tasks.seam import Capability

REPORTS_BEST = re.compile(r"best[ _](cv[ _])?(score|param|hyperparam)", re.I)
ENCOURAGED_FROM = 0.3  # the progress after which drafts are asked to tune
GRADE = r"([0-3])(?:\.0)?(?![\w-]|\.\d)"
BEFORE_A_GRADE = (  # the surest first
    r"\W*(?:grade|score)\W*",
    r".*\bgrade(?: is|\W*:)\W*",
    r"\W*",
    r".*\bgrade\W+",
)


class TuningDirective(Intervention):
    needs = frozenset({Capability.PROMPTS})

    def advise(self, node: Node, prompt: Prompt) -> None:
        prompt.settle("Tuning method", constant("tuning_directive.md"))
        if prompt.request.get("Tuning") == constant("no_tuning.md"):
            prompt.request["Tuning"] = ""
        self.note(node, "Told the model to tune its hyperparameters, and how.", directive=True)


class TuningReward(Intervention):
    def advise(self, node: Node, prompt: Prompt) -> None:
        parent = self.lab.journal.parent(node)
        asked = prompt.request.get("Tuning", "")
        forbidden = asked == constant("no_tuning.md")
        if asked and not forbidden:  # the agent's own demand stands
            return
        if parent:
            step = "debug" if parent.is_buggy else "improve"
        elif forbidden or node.progress > ENCOURAGED_FROM:
            step = "late draft" if node.progress > ENCOURAGED_FROM else "draft"
        else:  # there is no ban to lift
            return
        prompt.request["Tuning"] = render("tuning_nudge.md", step=step, grade=self._last_grade(parent))

    async def assess(self, node: Node) -> None:
        if node.validation_score is None:
            return
        question = ask("tuning_judge.md", code=self.lab.task.show(node.code))
        judged = read_grade(await self.lab.consult(question, self.name, node))
        tree = parse(node.code) or ast.parse("")  # code in another language has only its grade
        cap = tuning_code.cap(tree) if judged > 1 else None
        grade = 1 if cap else judged
        rewards = tuning_reward(grade, node.progress) + tuning_code.diversity(tree)
        if tuning_code.ignores_search(tree) and REPORTS_BEST.search(node.output):
            rewards -= 0.05
        gain = adjustment(node.validation_score, rewards)
        node.bonus = self.lab.journal.sign * gain
        node.reward_bonus = 0.25 * grade
        self.note(
            node, _verdict(grade, judged, cap, gain), grade=grade, judged=judged, cap=cap, bonus=node.bonus
        )

    def _last_grade(self, node: Node | None) -> int | None:
        for member in self.lab.journal.lineage(node):
            note = member.notes.get(self.name, {})
            if "grade" in note:
                return note["grade"]
        return None


def _verdict(grade: int, judged: int, cap: str | None, gain: float) -> str:
    said = f"Graded its tuning {grade} of 3"
    if cap:
        said += f", down from {judged} ({cap})"
    if gain > 0:
        return f"{said}, and gave a bonus: the search takes its score as {gain:.3g} better."
    if gain < 0:
        return f"{said}, and gave a penalty: the search takes its score as {-gain:.3g} worse."
    return f"{said}, which leaves its score as it is."


def read_grade(reply: str) -> int:
    """The judge's grade. An answer that cannot be read scores 0."""
    verdict = json_object(reply, "grade")
    answer = str(verdict["grade"]) if verdict else without_reasoning(reply)
    for lead_in in BEFORE_A_GRADE:
        if found := re.match(lead_in + GRADE, answer, re.I | re.S):
            return int(found[1])
    return 0


def tuning_reward(grade: int, progress: float) -> float:
    """Neglect always costs. Tuning pays only once the search has had time to explore."""
    if grade < 2:
        return (-0.3, -0.1)[grade]
    if progress < 0.4:
        return 0.0
    if grade == 3 and progress >= 0.7:
        return 0.35
    return 0.15


def adjustment(score: float, rewards: float) -> float:
    scale = abs(score) if abs(score) > 0.01 else 1.0
    return 0.1 * scale * rewards
