"""A program's grade: its `test`, or else the fresh runs, on a scale from the start to the reference."""

import weakref
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Any, cast

from harness.common.errors import HarnessError
from harness.common.waiting import complete
from harness.record.failure import NodeError
from harness.record.result import Grade
from harness.sandbox import Sandbox, SandboxSettings
from harness.tasks.program.answer import Answer, Verdict
from harness.tasks.program.definition import Program
from harness.tasks.program.meter import Meter, Product
from harness.tasks.program.noise import Gain


class ProgramGrader:
    def __init__(self, program: Program, settings: SandboxSettings, secrets: list[Path]) -> None:
        self.program, self.settings, self.secrets = program, settings, secrets

    def grade(self, answer: Path | None) -> Grade:
        if answer and not self._can_grade(Answer(answer)):
            raise HarnessError(
                f"{self.program.id} is a program task. It grades the `answer` folder of a run."
            )
        grade: dict[str, Any] = {
            "competition_id": self.program.id,
            "score": None,
            "medal": None,
            "submission_exists": answer is not None,
            "is_lower_better": self.program.sign < 0,
            "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "submission_path": answer and str(answer),
            "status": "graded" if answer else "no_submission",
            "reason": None if answer else "Nothing was submitted.",
            "self_reported": not self.program.score,
            "reference": self.program.reference,
        }
        if answer:
            grade |= self._outcome(Answer(answer))
        grade["scaled_score"] = self._scaled(grade["score"], grade.get("start_score"))
        grade["valid_submission"] = grade["score"] is not None
        return cast(Grade, grade)

    def _can_grade(self, answer: Answer) -> bool:
        """A final answer, or a node's product where there is a test for it."""
        return answer.verdict_file.exists() or bool(self.program.test and answer.product.facts.exists())

    def _outcome(self, answer: Answer) -> dict[str, Any]:
        verdict = answer.verdict()
        if verdict is None:
            return self._tested(answer.product)
        start = mean(verdict.start)
        outcome = {"score": mean(verdict.challenger) if verdict.improved else start, "start_score": start}
        if self.program.test:
            outcome = self._tested(answer.start_product)
            if outcome["score"] is None:
                raise HarnessError(f"The untouched project gives no test score. {outcome['reason']}")
            outcome["start_score"] = outcome["score"]
            if verdict.improved:
                outcome |= self._tested(answer.product)
        return outcome | self._gain(verdict)

    def _gain(self, verdict: Verdict) -> dict[str, Any]:
        if not verdict.improved:
            return {"improved": False, "gain": 0.0}
        gain = Gain.between(verdict.start, verdict.challenger, self.program.sign)
        return {"improved": True, "gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}

    def _tested(self, product: Product) -> dict[str, Any]:
        meter = Meter(self.program, self._sandbox)
        try:
            return {"score": complete(meter.evaluate(str(self.program.test), product))}
        except NodeError as error:
            reason = "\n".join([str(error), *meter.transcript])
            return {"score": None, "status": "failed_test", "reason": reason}

    def _scaled(self, score: float | None, start: float | None) -> float | None:
        """As in RE-Bench, but below 0 for what is worse than the start. The reference must beat the start."""
        reference = self.program.reference
        if score is None or start is None or reference is None:
            return None
        distance = self.program.sign * (reference - start)
        return self.program.sign * (score - start) / distance + 0.0 if distance > 0 else None

    @cached_property
    def _sandbox(self) -> Sandbox:
        settings = self.settings
        sandbox = Sandbox(settings, isolation=settings.isolation, python=settings.python, hidden=self.secrets)
        weakref.finalize(self, sandbox.close)
        return sandbox
