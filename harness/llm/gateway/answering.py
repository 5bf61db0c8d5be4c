"""The answer to one request of a program: a stream passed on as it comes, a whole body, or an error."""

from contextlib import suppress

from aiohttp import web

from harness.llm.apis import Api, encode_event, responses
from harness.llm.apis.shapes import DONE, Json

LAST_EVENTS = ("message_stop", *responses.LAST_EVENTS)


def error_body(code: str, message: str) -> Json:
    """In a shape that both OpenAI's and Anthropic's clients read."""
    return {"type": "error", "error": {"type": "invalid_request_error", "code": code, "message": message}}


def error_response(status: int, code: str, message: str) -> web.Response:
    return web.json_response(error_body(code, message), status=status, headers={"x-should-retry": "false"})


class Relay:
    def __init__(self, request: web.Request, api: Api, wants_usage: bool) -> None:
        self.request, self.api, self.wants_usage = request, api, wants_usage
        self.stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        self._ending = b""

    @property
    def can_start_over(self) -> bool:
        """Whether the program is still waiting, and has seen nothing of an earlier attempt."""
        transport = self.request.transport
        return not self.stream.prepared and transport is not None and not transport.is_closing()

    async def pass_on(self, raw: bytes, event: Json | None) -> None:
        if event is None:
            if self.stream.prepared:
                await self._write(raw)
        elif event == DONE or event.get("type") in LAST_EVENTS:
            self._ending += raw  # sent once the reply has been checked and recorded
        elif self.wants_usage or event.get("choices") or "usage" not in event:
            await self._write(raw)

    def start_over(self) -> None:
        self._ending = b""

    async def finish(self, body: Json) -> web.StreamResponse:
        if not self.stream.prepared and not self._ending:
            return web.json_response(body)
        await self._write(self._ending)
        return self.stream

    async def fail(self, status: int, code: str, message: str) -> web.StreamResponse:
        if not self.stream.prepared:
            return error_response(status, code, message)
        event = error_body(code, message)
        if self.api is responses:
            event = {"type": "response.failed", "response": {"status": "failed", "error": event["error"]}}
        await self._write(encode_event(event))
        return self.stream

    def break_off(self) -> web.StreamResponse:
        """As the provider did. Programs answer a lost connection by trying again."""
        if self.request.transport:
            self.request.transport.close()
        return self.stream

    async def _write(self, data: bytes) -> None:
        with suppress(ConnectionError):  # the reply is read to its end all the same, for its cost
            await self.stream.prepare(self.request)
            await self.stream.write(data)
