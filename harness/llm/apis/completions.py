"""OpenAI's Chat Completions, as many servers speak it."""

from collections.abc import Iterator

from harness.llm.apis.shapes import DONE, ITEMS, Json, text_of, without
from harness.llm.model import Tools
from harness.record.call import Message

PATH = "/chat/completions"
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
IN_PIECES = {"content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary"}


def request(messages: list[Message], tools: Tools) -> Json:
    body: Json = {"messages": [without(message, ITEMS) for message in messages]}
    for message in body["messages"]:
        if message.get("tool_calls") and not message.get("content"):
            message["content"] = None  # some servers refuse empty text
    if tools:
        body["tools"] = list(tools)
    return body


def conversation(request: Json) -> tuple[list[Message], list[Json]]:
    messages = []
    for message in request["messages"]:
        messages.append(message | {"role": str(message["role"]), "content": text_of(message.get("content"))})
    return messages, request.get("tools") or []


def with_params(request: Json, params: Json) -> Json:
    if params.keys() & TOKEN_LIMITS:
        request = without(request, *TOKEN_LIMITS)
    return request | params


def as_completion(body: Json) -> Json:
    return body


def from_completion(completion: Json) -> Json:
    return completion


def assemble(events: list[Json]) -> Json | None:
    body: Json = {}
    message: Message = {"role": "assistant"}
    finish_reason = None
    for event in events:
        _merge(body, without(event, "choices"))
        for choice in event.get("choices") or []:
            if not choice.get("index"):
                _add_delta(message, choice.get("delta") or {})
                finish_reason = choice.get("finish_reason") or finish_reason
    if not finish_reason and DONE not in events:
        return None
    return body | {"choices": [{"message": message, "finish_reason": finish_reason}]}


def events(body: Json) -> Iterator[Json]:
    head = without(body, "choices", "usage") | {"object": "chat.completion.chunk"}
    choice = body["choices"][0]
    delta = dict(choice["message"])
    if delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
    yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if body.get("usage"):
        yield head | {"choices": [], "usage": body["usage"]}
    yield DONE


def _add_delta(message: Message, delta: Json) -> None:
    plain = without(delta, "tool_calls", "reasoning_details")
    _merge(message, plain | {"content": text_of(delta.get("content"))})
    for piece in delta.get("tool_calls") or []:
        _merge(_call_of(piece, message.setdefault("tool_calls", [])), piece)
    for piece in delta.get("reasoning_details") or []:
        details = message.setdefault("reasoning_details", [])
        kind = (piece.get("type"), piece.get("index"))
        if details and "data" not in piece and kind == (details[-1].get("type"), details[-1].get("index")):
            _merge(details[-1], piece)
        else:
            details.append(dict(piece))


def _call_of(piece: Json, calls: list[Json]) -> Json:
    """The call that a piece belongs to. Gemini numbers none of them, and Ollama has numbered all as 0."""
    for call in reversed(calls):
        same_index = piece.get("index") in (None, call.get("index"))
        same_id = not piece.get("id") or piece["id"] == call.get("id")
        if same_index and same_id:
            return call
    calls.append({})
    return calls[-1]


def _merge(whole: Json, piece: Json) -> None:
    for key, value in piece.items():
        if isinstance(value, dict):
            whole[key] = whole.get(key) or {}
            _merge(whole[key], value)
        elif key in IN_PIECES and isinstance(value, str):
            whole[key] = (whole.get(key) or "") + value
        elif value not in (None, ""):
            whole[key] = value
