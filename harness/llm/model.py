"""The seam to language models: messages in, text and usage out."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from harness.common.errors import HarnessError
from harness.record.call import Message, Reply
from harness.record.failure import Failure, NodeError

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)  # from JSON of a wrong shape

Tools = Sequence[dict[str, Any]]  # as in Chat Completions

on_progress: ContextVar[Callable[[bool], None]] = ContextVar("on_progress")


def heard(words: bool = True) -> None:
    """A model calls this as its reply arrives, so that a long one is not taken for a stall."""
    listener = on_progress.get(None)
    if listener:
        listener(words)


def greeting(role: str) -> list[Message]:
    """The shortest call in the shape of that role's prompts, as some servers refuse a system message."""
    question = [{"role": "user", "content": "Answer with the one word OK."}]
    return [{"role": "system", "content": "Be brief."}, *question] if role == "code" else question


class Model(Protocol):
    priced: bool  # whether the cost of every role's calls can be known

    async def complete(self, messages: list[Message], role: str, tools: Tools = ()) -> Reply:
        """One attempt. The role is "code" when the reply is to be a script or a command."""

    async def close(self) -> None: ...


class TransientError(Exception):
    """An attempt failed in a way that may pass."""

    def __init__(self, reason: str, retry_after: float | None = None, billed: bool = False) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.billed = billed  # the model may have done the work


class PromptRejectedError(NodeError):
    """The server or the model will not take this prompt, though it takes others."""

    def __init__(
        self, message: str, failure: Failure = Failure.PROMPT_REFUSED, reply: Reply | None = None
    ) -> None:
        super().__init__(message, failure)
        self.reply = reply  # if there was one: it has been charged and recorded


class OutageError(HarnessError):
    """The server kept failing. The run stays unfinished."""


class RefusedError(HarnessError):
    """No run can use this model until the user changes something."""


class BadRequestError(RefusedError):
    """Refused for a reason that may lie in the settings, or only in this prompt."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said  # the server's own words


class NoModel:
    """For agents that bring their own scripts."""

    priced = True

    async def complete(self, messages: list[Message], role: str, tools: Tools = ()) -> Reply:
        raise PromptRejectedError("NoModelError: this agent has no model to ask")

    async def close(self) -> None:
        pass
