"""The gateway's HTTP server."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from aiohttp import web

from harness.common.errors import HarnessError, reason
from harness.llm.apis import APIS, Api, encode_event
from harness.llm.apis.shapes import Json, completion
from harness.llm.chat import ChatModel
from harness.llm.gateway.answering import Relay, error_response
from harness.llm.gateway.screening import ForbiddenError, screened
from harness.llm.ledger import Ledger, cut_prompt
from harness.llm.model import (
    MALFORMED,
    BadRequestError,
    OutageError,
    PromptRejectedError,
    RefusedError,
    greeting,
)
from harness.record.budget import BudgetSpentError
from harness.record.call import Message, Reply
from harness.record.failure import Failure

LARGEST_REQUEST = 64 * 2**20
LARGEST_SUBMISSION = 2**30
PASSED_HEADERS = ("anthropic-version", "anthropic-beta")


class BrokenOffError(OutageError):
    """An attempt failed where the gateway cannot repeat it, though the program can."""


class Gateway:
    """Serves on a Unix socket while its `async with` block lasts.

    `stopped` is set once it has had to turn a call away for good: the budget is spent, or the provider has
    failed. The provider's failure is raised on leaving the block, whatever the program made of it.
    """

    def __init__(
        self,
        ledger: Ledger,
        socket: Path,
        validate: Callable[[bytes], Awaitable[str]] | None = None,
    ) -> None:
        self.ledger, self.socket, self.validate = ledger, socket, validate
        self.token = f"sk-run-{secrets.token_hex(24)}"
        self.model_name: str = getattr(ledger.model, "name", "offline")
        self.ticket = 0  # under which calls are recorded
        self.stopped = asyncio.Event()
        self.failure: Exception | None = None
        self._calls: set[asyncio.Task[web.StreamResponse]] = set()
        self._pending = 0  # calls that have a step set aside
        self._troubles: list[HarnessError] = []  # since the last reply
        self._validating = asyncio.Lock()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=LARGEST_REQUEST)
        for prefix in ("", "/v1", "/v1/v1"):  # Anthropic's clients add /v1 to the address themselves
            for api in APIS.values():
                app.router.add_post(prefix + api.PATH, partial(self._model_call, api))
            app.router.add_get(f"{prefix}/models", self._models)
            app.router.add_post(f"{prefix}/validate", self._validate)
        app.router.add_get("/health", self._health)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.UnixSite(self._runner, self.socket).start()
        self.socket.chmod(0o600)
        self.ledger.budget.steps_used = self.ledger.calls
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.stopped.set()
        try:
            if self._calls and not error and not self.failure:
                await asyncio.wait(self._calls)  # they are billed, so they are recorded
        finally:
            for call in self._calls:
                call.cancel()
            await self._runner.cleanup()
            self.socket.unlink(missing_ok=True)
        if not error:
            await self._raise_failure()

    async def _raise_failure(self) -> None:
        if self.failure:
            raise self.failure
        if not self._troubles:
            return
        last = self._troubles[-1]
        if isinstance(last, BrokenOffError):
            if len(self._troubles) > 1 or not self.ledger.budget.reached:
                raise last
        elif not self.ledger.calls:
            raise HarnessError(f"The model server took none of the program's calls. {last}")
        else:  # the program's own mistake, unless the server now refuses everything
            with suppress(BudgetSpentError, PromptRejectedError):
                await self.ledger.ask(greeting("code"), "code", self.ticket)

    async def _model_call(self, api: Api, request: web.Request) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.token not in (given, request.headers.get("x-api-key")):
            return error_response(401, "invalid_api_key", "Send this run's OPENAI_API_KEY.")
        try:
            body = json.loads(await request.read(), parse_constant=_no_constant)
            asked = screened(body)
            messages, tools = api.conversation(asked)
            wants_usage = api is not APIS["chat"] or (body.get("stream_options") or {}).get("include_usage")
        except ForbiddenError as error:
            return error_response(400, "not_allowed", f"Not allowed in this run: {error}.")
        except MALFORMED as error:
            return error_response(400, "invalid_request", f"The request cannot be read ({reason(error)}).")
        relay = Relay(request, api, bool(wants_usage))
        call = asyncio.create_task(self._answer(relay, asked, messages, tools, self._role(body)))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await call

    async def _answer(
        self, relay: Relay, request: Json, messages: list[Message], tools: list[Json], role: str
    ) -> web.StreamResponse:
        try:
            return await relay.finish(await self._call(relay, request, messages, tools, role))
        except BudgetSpentError:
            if not self._pending:
                self.stopped.set()
            return await relay.fail(402, "insufficient_quota", "This run's budget is spent.")
        except PromptRejectedError as error:
            too_long = error.failure == Failure.PROMPT_TOO_LONG
            return await relay.fail(
                400, "context_length_exceeded" if too_long else "invalid_prompt", str(error)
            )
        except BadRequestError as error:
            self._troubles.append(error)
            return await relay.fail(400, "invalid_request", error.said)
        except BrokenOffError as error:
            self._troubles.append(error)
            if len(self._troubles) >= self.ledger.retry.attempts:
                self._fail(error)
            return relay.break_off()
        except Exception as error:
            self._fail(error)
            return await relay.fail(503, "server_error", "The model server has failed, and the run is over.")

    async def _call(
        self, relay: Relay, request: Json, messages: list[Message], tools: list[Json], role: str
    ) -> Json:
        """The body of the reply, once that has been recorded."""
        budget, model = self.ledger.budget, self.ledger.model
        if self.failure:
            raise self.failure
        if self.stopped.is_set() or (budget.steps and self.ledger.calls + self._pending >= budget.steps):
            raise BudgetSpentError
        headers = {
            name: relay.request.headers[name] for name in PASSED_HEADERS if name in relay.request.headers
        }
        body: Json = {}
        tried = False

        async def attempt() -> Reply:
            nonlocal body, tried
            if tried and not relay.can_start_over:
                raise BrokenOffError(
                    "The model server is not answering (it left the program without a reply)."
                )
            tried = True
            relay.start_over()
            if isinstance(model, ChatModel):
                reply, body = await model.send(relay.api, request, messages, role, relay.pass_on, headers)
                return reply
            reply = await model.complete(messages, role, tools)
            body = relay.api.from_completion(_completion(reply))
            for event in relay.api.events(body) if request.get("stream") else ():
                await relay.pass_on(encode_event(event), event)
            return reply

        self._pending += 1
        try:
            reply = await self.ledger.call(attempt, messages, role, self.ticket)
        finally:
            self._pending -= 1
            budget.steps_used = self.ledger.calls
        self._troubles.clear()
        if reply.prompt_cut:
            raise RefusedError(f"The program cannot know that {cut_prompt(reply)}")
        return body

    def _role(self, request: Json) -> str:
        """Whatever model a program names, it gets the run's. Only the judge can be asked for."""
        judge = getattr(self.ledger.model, "judge", self.model_name)
        return "review" if request.get("model") == judge != self.model_name else "code"

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self.stopped.set()

    async def _validate(self, request: web.Request) -> web.Response:
        """As MLE-bench's: the form field `file`, no key, and a verdict on the format alone."""
        if not self.validate:
            raise web.HTTPNotFound
        async with self._validating:
            try:
                form = await request.clone(client_max_size=LARGEST_SUBMISSION).post()
                upload = form.get("file")
            except MALFORMED:
                upload = None
            if not isinstance(upload, web.FileField):
                return web.json_response({"error": "Send it as in curl -F file=@submission.csv."}, status=400)
            with upload.file:
                content = await asyncio.to_thread(upload.file.read)
            try:
                return web.json_response({"result": await self.validate(content)})
            except Exception as error:  # its words could quote the answers
                self._fail(error)
                return web.json_response({"error": "The check itself failed."}, status=500)

    async def _models(self, request: web.Request) -> web.Response:
        model = {"id": self.model_name, "object": "model", "created": 0, "owned_by": "harness"}
        return web.json_response({"object": "list", "data": [model]})

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "running"})


def _completion(reply: Reply) -> Json:
    prompt, written = reply.prompt_tokens or 0, reply.completion_tokens or 0
    usage = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
    ending = "tool_calls" if reply.tool_calls else "stop"
    return completion(reply.model, reply.message(), "length" if reply.cut_off else ending, usage)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
