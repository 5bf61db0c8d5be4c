"""Every model call goes through here: retried, held to the budget, charged and recorded."""

import asyncio
import math
import random
import statistics
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness.common.checking import Amount, Checked, Count
from harness.llm.model import (
    BadRequestError,
    Model,
    OutageError,
    PromptRejectedError,
    RefusedError,
    Tools,
    TransientError,
    greeting,
    on_progress,
)
from harness.record.budget import Budget, BudgetSpentError
from harness.record.call import Call, CallLog, Message, Reply, read_calls
from harness.record.failure import Failure

MEASURES = ("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd")
STALL_SECONDS = 60  # a call cut by the deadline after a shorter silence was merely slow
NEGLIGIBLE = 0.01  # the share of budget.seconds that failures may take from a run's last call
KEPT_ALIVE = 3600  # how long a server may say nothing but that it is still there
MARGIN = 3  # a call in flight may turn out this many times as dear as any before it
NO_USAGE = "The server reports no token usage, so budget.usd cannot hold. Set budget.usd=null."
NO_PRICE = (
    "The server used a service tier that has no price, so budget.usd cannot hold. "
    "Set llm.params.service_tier and llm.price, or budget.usd=null."
)

Attempt = Callable[[], Awaitable[Reply]]


class Retry(Checked):
    attempts: Count = 8
    timeout: Amount = 600  # seconds of silence
    first_wait: float = 1
    longest_wait: float = 120


def total(values: Iterable[float | None]) -> Any:
    """A sum that is unknown as soon as one term is."""
    terms = list(values)
    if None in terms:
        return None
    return sum(term or 0 for term in terms)


def cut_prompt(reply: Reply) -> str:
    return (
        f"the server read only {reply.prompt_tokens} tokens of the prompt. "
        "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )


@dataclass(eq=False)
class Flight:
    """A call that has not ended."""

    role: str
    started: float = field(default_factory=time.monotonic)
    last_word: float = field(default_factory=time.monotonic)
    waited: float = 0.0  # before the present attempt
    failure: TransientError | None = None  # of the last attempt, until the next starts
    billed_failures: int = 0


class Ledger:
    def __init__(
        self, model: Model, budget: Budget, retry: Retry, path: Path | None = None, workers: int = 1
    ) -> None:
        self.model, self.budget, self.retry, self.path, self.workers = model, budget, retry, path, workers
        self.usage: dict[str, dict[str, Any]] = {}
        self.waited = 0.0
        self.costs: list[float | None] = []  # of each call
        self._usual_costs: dict[str, list[float]] = {}  # by role
        self._flights: list[Flight] = []
        self._landed = asyncio.Event()
        self._slowest = 0.0
        self._log = None
        if path:
            self._log = CallLog(path)
            for call in read_calls(path):
                self._charge(call)

    @property
    def calls(self) -> int:
        return len(self.costs)

    async def ask(self, messages: list[Message], role: str, ticket: int = 0, tools: Tools = ()) -> Reply:
        sendable = [_sendable(message) for message in messages]
        complete = partial(self.model.complete, tools=tools)
        try:
            reply = await self.call(partial(complete, sendable, role), sendable, role, ticket)
        except BadRequestError as error:
            probe = greeting(role)
            if messages == probe:
                raise
            await self.call(partial(complete, probe, role), probe, role, ticket)  # else no prompt will do
            raise PromptRejectedError(f"PromptRefusedError: {error.said or error}") from None
        if reply.refusal:
            raise PromptRejectedError(f"RefusalError: {reply.refusal[:300]}", Failure.REFUSAL, reply)
        if reply.prompt_cut:
            raise PromptRejectedError(
                f"PromptTooLongError: {cut_prompt(reply)}", Failure.PROMPT_TOO_LONG, reply
            )
        return reply

    async def call(self, attempt: Attempt, messages: list[Message], role: str, ticket: int) -> Reply:
        """Repeat an attempt until it gives a reply, and record that as the answer to the messages."""
        await self._admit(role)
        flight = Flight(role)
        self._flights.append(flight)
        try:
            reply = await self._persist(attempt, flight)
        except BaseException as error:
            self.budget.usd_used += self._lost_usd(flight)
            if isinstance(error, OutageError):
                self._refund(time.monotonic() - flight.started)
            raise
        else:
            self._record(reply, flight, messages, ticket)
        finally:
            self._flights.remove(flight)
            self._landed.set()
        if self.budget.usd is not None and reply.cost_usd is None and not reply.refusal:
            raise RefusedError(NO_USAGE if reply.prompt_tokens is None else NO_PRICE)
        return reply

    def totals(self) -> dict[str, Any]:
        totals = {}
        for name in MEASURES:
            totals[name] = total(role[name] for role in self.usage.values())
        seconds = sum(role["seconds"] for role in self.usage.values())
        return totals | {"model_seconds": seconds, "waited_seconds": self.waited, "usage": self.usage}

    async def _admit(self, role: str) -> None:
        """Wait while the calls in flight might use up the money. A role's first call might cost anything."""
        while self.budget.usd is not None:
            self._require_money(role)
            promised = MARGIN * sum(self._dearest(flight.role) for flight in self._flights)
            if not self._flights or self._affords(promised + self._estimate(role)):
                return
            self._landed.clear()
            await self._landed.wait()

    def _affords(self, cost: float) -> bool:
        limit, used = self.budget.usd, self.budget.usd_used
        return limit is None or (used < limit and used + cost <= limit + 1e-12)

    def _require_money(self, role: str) -> None:
        if not self._affords(self._estimate(role)):
            self.budget.out_of_money = True
            raise BudgetSpentError

    def _estimate(self, role: str) -> float:
        """A usual call's cost, so that one runaway reply does not end a run that has money left."""
        return statistics.median(self._usual_costs.get(role) or self._usual_costs.get("code") or [0.0])

    def _dearest(self, role: str) -> float:
        return max(self._usual_costs.get(role, [math.inf]))

    def _lost_usd(self, flight: Flight) -> float:
        return flight.billed_failures * self._estimate(flight.role)

    async def _persist(self, attempt: Attempt, flight: Flight) -> Reply:
        if self.budget.seconds_left == 0:
            raise BudgetSpentError
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                for number in range(self.retry.attempts):
                    if flight.failure:
                        unpaid = self._lost_usd(flight) + self._estimate(flight.role)
                        if flight.billed_failures > 1 and not self._affords(unpaid):
                            break  # the money went to the server's failures, so the run is not done
                        await asyncio.sleep(self._pause(flight.failure, number))
                        flight.waited, flight.failure = time.monotonic() - flight.started, None
                    try:
                        return await self._watched(attempt, flight)
                    except TransientError as error:
                        flight.failure = error
                        flight.billed_failures += error.billed
        except TimeoutError:
            if self._merely_late(flight):
                raise BudgetSpentError from None
        cause = flight.failure or "no reply before the deadline"
        raise OutageError(f"The model server is not answering ({cause}).")

    async def _watched(self, attempt: Attempt, flight: Flight) -> Reply:
        """One attempt, which may take as long as it likes while the server is heard from."""
        flight.last_word = time.monotonic()
        silence = asyncio.timeout(self.retry.timeout)

        def extend(words: bool) -> None:
            if words:
                flight.last_word = time.monotonic()
            if time.monotonic() - flight.last_word < KEPT_ALIVE and not silence.expired():
                silence.reschedule(asyncio.get_running_loop().time() + self.retry.timeout)

        token = on_progress.set(extend)
        try:
            async with silence:
                return await attempt()
        except TimeoutError:
            raise TransientError(f"no reply in {self.retry.timeout:g} s", billed=True) from None
        finally:
            on_progress.reset(token)

    def _merely_late(self, flight: Flight) -> bool:
        """Whether a call that the deadline cut is the budget's loss, rather than the server's fault."""
        now = time.monotonic()
        stalled = now - flight.last_word > max(STALL_SECONDS, 5 * self._slowest)
        lost = now - flight.started if flight.failure else flight.waited
        return self.calls > 0 and not stalled and lost <= NEGLIGIBLE * (self.budget.seconds or 0)

    def _pause(self, failure: TransientError, attempt: int) -> float:
        """It grows whatever Retry-After says, or jobs that share a rate limit soon run out of attempts."""
        backoff = self.retry.first_wait * 2 ** (attempt - 1) * random.uniform(0.8, 1.2)
        return min(max(backoff, failure.retry_after or 0), self.retry.longest_wait)

    def _refund(self, seconds: float) -> None:
        """The server's trouble is not the agent's."""
        self.budget.elapsed -= seconds / max(self.workers, len(self._flights))

    def _record(self, reply: Reply, flight: Flight, messages: list[Message], ticket: int) -> None:
        lost_usd = flight.billed_failures * (reply.cost_usd or 0)
        if reply.cost_usd is None:  # a filter may end a stream before its usage
            lost_usd += self._estimate(flight.role)
        call = Call(
            **vars(reply),
            ticket=ticket,
            role=flight.role,
            seconds=time.monotonic() - flight.started - flight.waited,
            waited=flight.waited,
            lost_usd=lost_usd,
            messages=messages,
        )
        if self._log:
            self._log.append(call)
        self._charge(call)
        self._refund(flight.waited)

    def _charge(self, call: Call) -> None:
        usage = self.usage.setdefault(call.role, dict.fromkeys(("calls", "seconds", *MEASURES), 0))
        usage["calls"] += 1
        for name in ("seconds", *MEASURES):
            usage[name] = total([usage[name], getattr(call, name)])
        cost = call.cost_usd or 0
        self.waited += call.waited
        self.costs.append(call.cost_usd)
        self._slowest = max(self._slowest, call.seconds)
        self.budget.usd_used += cost + call.lost_usd
        is_usual = not call.refusal and call.messages != greeting(call.role)
        if call.cost_usd is not None and is_usual:
            self._usual_costs.setdefault(call.role, []).append(cost)


def _sendable(message: Message) -> Message:
    """A copy with text for its content, and without the half characters that a script may print."""
    content = message.get("content") or ""
    if not content.isascii():
        content = content.encode(errors="replace").decode()
    return message | {"content": content}
