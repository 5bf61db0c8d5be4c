"""The two model calls outside the search: one before it, one after."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.common.files import drop_torn_line
from harness.common.waiting import complete
from harness.llm.ledger import Ledger
from harness.llm.model import Message, PromptRejectedError
from harness.prompts import ask
from harness.prompts.replies import json_object
from harness.record.budget import Budget, BudgetSpentError
from harness.record.call import read_calls
from harness.study.parts import make_model
from harness.study.settings import Settings
from harness.tasks.tabular.intake.data import Data
from harness.tasks.tabular.intake.request import Request
from harness.tasks.tabular.metrics import METRICS, get_metric


def proposal(settings: Settings, calls: Path, data: Data, request: Request) -> dict[str, Any]:
    """A model's answers to what the user has left open."""
    has_files = len(data.tables) == 1 or (request.train and request.test)
    is_settled = has_files and request.target and request.metric and request.id_column and request.time_column
    if is_settled or not settings.has_language_model:
        return {}
    given = request.model_dump(mode="json", exclude_defaults=True, exclude={"goal"})
    metrics = list(map(get_metric, METRICS))
    question = ask("solve_setup.md", goal=request.goal, tables=data.overview(), given=given, metrics=metrics)
    return json_object(consult(settings, calls, question, "setup"), "target") or {}


def consult(settings: Settings, calls: Path, messages: list[Message], role: str) -> str:
    """The judge's reply, or nothing if the money is spent. A question in `calls` is not asked again."""
    drop_torn_line(calls)
    for call in read_calls(calls):
        if call.role == role and call.messages == messages:
            return call.text
    return complete(_ask(settings, calls, messages, role))


async def _ask(settings: Settings, calls: Path, messages: list[Message], role: str) -> str:
    model = make_model(settings)
    ledger = Ledger(model, Budget(usd=settings.budget.usd), settings.retry, calls)
    try:
        with suppress(BudgetSpentError, PromptRejectedError):
            return (await ledger.ask(messages, role, ticket=-1)).text
        return ""
    finally:
        await model.close()
