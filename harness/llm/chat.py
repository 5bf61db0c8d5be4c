"""A model behind any server that speaks Chat Completions or Responses."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from harness.llm import caching, faults
from harness.llm.apis import Api, completions, responses
from harness.llm.apis.shapes import ITEMS, Json, new_id, text_of, without
from harness.llm.connection import Connection, Listener
from harness.llm.model import MALFORMED, Tools, TransientError
from harness.llm.prices import Tariff
from harness.record.call import Message, Reply

BROKEN_OFF = {"error", "abort", "insufficient_system_resource"}  # finish reasons that are the server's fault
REASONING = (ITEMS, "reasoning", "reasoning_content", "reasoning_details", "extra_content")
FEWEST_CUT_TO = 1024  # half of the smallest context in use
PIECE = re.compile(r"\S?[^\W\d_]+|\d+|[^\w\s]+")  # most tokenizers give each at least one token


class ChatModel:
    def __init__(
        self,
        model: str,
        judge_model: str | None = None,
        base_url: str | None = None,
        params: Mapping[str, Any] | None = None,
        judge_params: Mapping[str, Any] | None = None,
        price: Mapping[str, float | None] | None = None,
        judge_price: Mapping[str, float | None] | None = None,
        api: Literal["chat", "responses"] | None = None,
        stream: bool = True,
        breakpoints: bool | None = None,
    ) -> None:
        self.connection = Connection(base_url)
        self.name, self.judge = str(model), str(judge_model or model)
        self.params = dict(params or {})
        self.judge_params = self.params if judge_params is None else dict(judge_params)
        self.api, self.stream, self.breakpoints = api, stream, breakpoints
        tier, judge_tier = self.params.get("service_tier"), self.judge_params.get("service_tier")
        self.tariff = Tariff()
        self.tariff.add(self.judge, judge_tier, judge_price, "llm.judge_price")
        self.tariff.add(self.name, tier, price, "llm.price")
        known = self.tariff.price(self.name, tier) and self.tariff.price(self.judge, judge_tier)
        self.priced = bool(known) or self.connection.host.endswith("openrouter.ai")

    @property
    def api_for_tools(self) -> str:
        """OpenAI's models keep their reasoning between tool calls only through Responses."""
        return self.api or ("responses" if self.connection.host.endswith("api.openai.com") else "chat")

    async def complete(self, messages: list[Message], role: str, tools: Tools = ()) -> Reply:
        model, _ = self._for(role)
        spoken = self.api_for_tools if tools else self.api
        api = responses if spoken == "responses" else completions
        mark = caching.mark_for(model, self.breakpoints)
        request = api.request(caching.turns(messages, mark, bool(tools)), tools)
        if mark is caching.OPENAI_MARK:  # or each prompt's changing end is written to the cache, at a price
            request["prompt_cache_options"] = {"mode": "explicit"}
        if self.stream:
            request["stream"] = True
        reply, _ = await self.send(api, request, messages, role)
        return reply

    async def send(
        self,
        api: Api,
        request: Json,
        messages: list[Message],
        role: str,
        listener: Listener | None = None,
        headers: Mapping[str, str] = {},
    ) -> tuple[Reply, Json]:
        """One attempt, with the role's model and parameters. The reply, and its body as it came."""
        model, params = self._for(role)
        if api is completions and request.get("stream"):
            request = request | {"stream_options": {"include_usage": True}}
        request = api.with_params(request, params) | {"model": model}
        request = {name: value for name, value in request.items() if value is not None}
        body: Any = None
        try:
            body = await self.connection.exchange(api, request, listener, headers)
            return self._reply(api.as_completion(body), request, messages), body
        except MALFORMED as error:
            raise TransientError(f"the reply cannot be read: {faults.quoted(body or error)}") from None

    async def close(self) -> None:
        await self.connection.close()

    def _for(self, role: str) -> tuple[str, Json]:
        if role == "code":
            return self.name, self.params
        return self.judge, self.judge_params

    def _reply(self, completion: Json, request: Json, messages: list[Message]) -> Reply:
        choice = completion["choices"][0]
        message, ending = choice.get("message") or {}, str(choice.get("finish_reason"))
        if ending in BROKEN_OFF:
            raise TransientError(f"the reply broke off with {ending!r}", billed=True)
        tier = completion.get("service_tier") or request.get("service_tier")
        measures = self.tariff.measure(completion.get("usage") or {}, request["model"], tier)
        text = text_of(message.get("content"))
        tool_calls = [_tool_call(call) for call in message.get("tool_calls") or []]
        refusal = message.get("refusal") or None
        if not refusal and ending.startswith(("content_filter", "refusal")):
            refusal = "the server's content filter stopped the reply"
        reasoning = {key: message[key] for key in REASONING if message.get(key)}
        if not (text.strip() or tool_calls or refusal or reasoning or measures.get("completion_tokens")):
            raise TransientError("the reply is empty, and no token of it was counted")
        is_ollama = completion.get("system_fingerprint") == "fp_ollama"
        may_trim = request.get("truncation") == "auto" or request.get("context_management")
        return Reply(
            text,
            request["model"],
            cut_off=ending == "length",
            tool_calls=tool_calls,
            carried=reasoning if request.get("tools") or ITEMS in message else {},
            refusal=refusal,
            prompt_cut=not may_trim and _was_cut(messages, measures.get("prompt_tokens"), is_ollama),
            **measures,
        )


def _tool_call(call: Json) -> Json:
    """As it came, since Gemini wants its signature back, but with nothing missing."""
    function = call.get("function") or call["custom"]
    arguments = function.get("arguments") or function.get("input") or "{}"
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments)
    return without(call, "index", "custom") | {
        "id": call.get("id") or new_id("call"),
        "type": "function",
        "function": {"name": function.get("name", ""), "arguments": arguments},
    }


def _was_cut(messages: list[Message], tokens: int | None, is_ollama: bool) -> bool:
    """Whether the server counted too few tokens. It may rightly drop the reasoning in earlier replies."""
    if not tokens or tokens < FEWEST_CUT_TO:
        return False
    text = " ".join(message["content"] for message in messages if message["role"] != "assistant")
    is_full = tokens.bit_count() == 1  # contexts are powers of two
    if is_full and is_ollama:
        return len(text) > 3 * tokens
    most_pieces = tokens if is_full else 1.5 * tokens
    return len(PIECE.findall(text)) > most_pieces
