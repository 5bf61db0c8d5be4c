"""Before a sweep spends anything: can every run start, and what can it cost at most?"""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

from harness.common.errors import HarnessError
from harness.common.text import duration
from harness.common.waiting import complete
from harness.llm.ledger import Ledger
from harness.llm.model import greeting
from harness.record.budget import Budget
from harness.study.parts import make_arm, make_model, make_sandbox
from harness.study.settings import Settings

GREETING_ATTEMPTS = 3


def prepare(runs: list[Settings]) -> None:
    """Name every task that is not ready."""
    problems = []
    for settings in _distinct(runs, _task):
        try:
            settings.source.prepare()
            settings.source.grader(settings.sandbox)
        except HarnessError as error:
            problems.append(str(error))
    if problems:
        raise HarnessError("\n".join(problems))


def check(todo: list[Settings], on_cluster: bool) -> None:
    for settings in _distinct(todo, _task):
        settings.source.require_fit()
    for settings in _distinct(todo, _arm):
        runner, _ = make_arm(settings)
        runner.prepare(settings.sandbox.python)
    for settings in _distinct(todo, _sandbox_settings):
        if on_cluster:  # where the GPUs are on other machines
            complete(_try_sandbox(settings.but(sandbox=settings.sandbox.model_dump() | {"gpus": 0})))
        else:
            complete(_try_sandbox(settings))
    for settings in _distinct(todo, _model_settings):
        if settings.has_language_model:
            complete(_greet(settings))


def check_arms(runs: list[Settings]) -> None:
    for settings in _distinct(runs, _arm):
        make_arm(settings)


def describe(runs: int, finished: int, todo: list[Settings], jobs: int | None) -> str:
    """`jobs` run at a time, if that is known."""
    count = f"{runs} runs: {finished} finished, {len(todo)} to do."
    if others := runs - finished - len(todo):
        count += f" {others} are running already, or were stopped."
    if not todo:
        return count
    return f"{count}\nTime: {_most_time(todo, jobs)}\nMoney: {_most_money(todo)}"


def _most_time(runs: list[Settings], jobs: int | None) -> str:
    limits = [run.budget.seconds or math.inf for run in runs]
    if math.inf in limits:
        steps = sum(run.budget.steps or 0 for run in runs)
        timeout = max(run.sandbox.timeout for run in runs)
        return f"at most {steps:,} steps, with {timeout:g} s for each script; budget.seconds sets a limit."
    text = f"at most {duration(sum(limits))} of search in all"
    if jobs:
        text += f"; {duration(math.ceil(len(runs) / jobs) * max(limits))} with {jobs} at a time"
    return f"{text}."


def _most_money(runs: list[Settings]) -> str:
    caps = [run.budget.usd or math.inf for run in runs if run.has_language_model]
    if not caps:
        return "none. No language model takes part, so the results say nothing about one."
    if math.inf in caps:
        return "no limit; budget.usd sets one."
    return f"at most ${sum(caps):,.2f}."


async def _greet(settings: Settings) -> None:
    """One short call to each model."""
    model, llm = make_model(settings), settings.llm or {}
    retry = settings.retry.model_copy(update={"attempts": min(GREETING_ATTEMPTS, settings.retry.attempts)})
    ledger = Ledger(model, Budget(usd=settings.budget.usd and math.inf), retry)
    try:
        await ledger.ask(greeting("code"), "code")
        if llm.get("judge_model") or llm.get("judge_params"):
            await ledger.ask(greeting("check"), "check")
    finally:
        await model.close()


async def _try_sandbox(settings: Settings) -> None:
    """Can this machine isolate a model's scripts, and has it their GPUs?"""
    if settings.has_language_model or settings.sandbox.gpus:
        with make_sandbox(settings) as sandbox:
            await sandbox.ready()


def _task(run: Settings) -> Any:
    return run.task


def _arm(run: Settings) -> Any:
    return [run.source.id, run.agent, run.variant, run.sandbox.python]


def _sandbox_settings(run: Settings) -> Any:
    return [run.has_language_model, run.sandbox.isolation, run.sandbox.python, run.sandbox.gpus]


def _model_settings(run: Settings) -> Any:
    llm = run.llm or {}
    unseeded = llm | {"seed": None, "params": (llm.get("params") or {}) | {"seed": None}}
    return [unseeded, run.budget.usd]


def _distinct(runs: Iterable[Settings], part: Callable[[Settings], Any]) -> Iterable[Settings]:
    return {json.dumps(part(run), sort_keys=True): run for run in runs}.values()
