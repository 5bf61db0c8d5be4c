"""OpenAI's Responses. The server keeps nothing: its reasoning is sent back with each turn."""

from collections.abc import Iterator

from harness.llm.apis import shapes
from harness.llm.apis.shapes import ITEMS, Json, new_id, text_of, without
from harness.llm.model import Tools
from harness.record.call import Message

PATH = "/responses"
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
NESTED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
USAGE_NAMES = {
    "input_tokens": "prompt_tokens",
    "input_tokens_details": "prompt_tokens_details",
    "output_tokens": "completion_tokens",
    "output_tokens_details": "completion_tokens_details",
}
INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}  # by finish reason


def request(messages: list[Message], tools: Tools) -> Json:
    items = []
    for message in messages:
        items += _items(message)
    body: Json = {"input": items, "store": False, "include": ["reasoning.encrypted_content"]}
    if tools:
        body["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in tools]
    return body


def conversation(request: Json) -> tuple[list[Message], list[Json]]:
    messages: list[Message] = []
    if request.get("instructions"):
        messages.append({"role": "system", "content": text_of(request["instructions"])})
    items = request.get("input") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    for item in items:
        kind = item.get("type", "message")
        if kind == "message" and "role" in item:
            messages.append({"role": item["role"], "content": text_of(item.get("content"))})
        elif kind.endswith("_call_output"):
            output = text_of(item.get("output"))
            messages.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": output})
        elif kind.endswith("_call"):
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            messages[-1].setdefault("tool_calls", []).append(_tool_call(item))
    tools = []
    for tool in request.get("tools") or []:
        if tool["type"] == "function":
            tools.append(shapes.tool(tool["name"], tool.get("description"), tool.get("parameters")))
    return messages, tools


def with_params(request: Json, params: Json) -> Json:
    """Parameters may be spelt as for Chat Completions. There is no `seed` here."""
    request = dict(request)
    for name, value in without(params, "seed").items():
        if name in NESTED:
            group, key = NESTED[name]
            request[group] = (request.get(group) or {}) | {key: value}
        else:
            request[RENAMED.get(name, name)] = value
    return request


def as_completion(body: Json) -> Json:
    message: Message = {"role": "assistant", "content": "", "tool_calls": [], ITEMS: body["output"]}
    for item in body["output"]:
        if item["type"] == "message":
            message["content"] += text_of(item["content"])
            for part in item["content"]:
                if part["type"] == "refusal":
                    message["refusal"] = part["refusal"]
        elif item["type"].endswith("_call"):
            message["tool_calls"].append(_tool_call(item))
    finish_reason = "stop"
    if body.get("status") == "incomplete":
        filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        finish_reason = "content_filter" if filtered else "length"
    elif body.get("status") in ("failed", "cancelled"):
        finish_reason = "error"
    usage = {USAGE_NAMES.get(name, name): value for name, value in (body.get("usage") or {}).items()}
    completion = shapes.completion(body.get("model"), message, finish_reason, usage)
    return completion | {"service_tier": body.get("service_tier")}


def from_completion(completion: Json) -> Json:
    choice = completion["choices"][0]
    message = choice["message"]
    output = list(message.get(ITEMS, []))
    parts = []
    if message.get("content"):
        parts.append({"type": "output_text", "text": text_of(message["content"]), "annotations": []})
    if message.get("refusal"):
        parts.append({"type": "refusal", "refusal": message["refusal"]})
    if parts:
        head = {"type": "message", "id": new_id("msg"), "status": "completed", "role": "assistant"}
        output.append(head | {"content": parts})
    for call in message.get("tool_calls") or []:
        output.append(_function_call(call) | {"id": new_id("fc"), "status": "completed"})
    body = {"id": new_id("resp"), "object": "response", "created_at": 0, "model": completion["model"]}
    body |= {"status": "completed", "output": output, "service_tier": completion.get("service_tier")}
    if choice["finish_reason"] in INCOMPLETE:
        body |= {
            "status": "incomplete",
            "incomplete_details": {"reason": INCOMPLETE[choice["finish_reason"]]},
        }
    if completion.get("usage"):
        names = {chat: own for own, chat in USAGE_NAMES.items()}
        usage = {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        body["usage"] = usage | {names.get(name, name): value for name, value in completion["usage"].items()}
    return body


def assemble(events: list[Json]) -> Json | None:
    items = []
    for event in events:
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") in LAST_EVENTS:
            return event["response"] | {"output": event["response"].get("output") or items}
    return None


def events(body: Json) -> Iterator[Json]:
    started: Json = body | {"status": "in_progress", "output": [], "usage": None}
    stream: list[Json] = [{"type": "response.created", "response": started}]
    for index, item in enumerate(body["output"]):
        for event in _item_events(item):
            stream.append(event | {"output_index": index, "item_id": item["id"]})
    stream.append({"type": f"response.{body['status']}", "response": body})
    for number, event in enumerate(stream):
        yield event | {"sequence_number": number}


def _item_events(item: Json) -> Iterator[Json]:
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        for index, part in enumerate(item["content"]):
            key = "text" if "text" in part else "refusal"
            yield {"type": "response.content_part.added", "content_index": index, "part": part | {key: ""}}
            yield {"type": f"response.{part['type']}.delta", "content_index": index, "delta": part[key]}
            yield {"type": f"response.{part['type']}.done", "content_index": index, key: part[key]}
            yield {"type": "response.content_part.done", "content_index": index, "part": part}
    elif item["type"] == "function_call":
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"]}
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}


def _items(message: Message) -> list[Json]:
    if ITEMS in message:
        return message[ITEMS]
    content = message.get("content") or ""
    if isinstance(content, list):
        content = [part | {"type": "input_text"} for part in content]
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = [_function_call(call) for call in message.get("tool_calls") or []]
    if calls and not content:
        return calls
    return [{"type": "message", "role": message["role"], "content": content}, *calls]


def _function_call(call: Json) -> Json:
    return {"type": "function_call", "call_id": call["id"], **call["function"]}


def _tool_call(item: Json) -> Json:
    arguments = item.get("arguments") or item.get("input") or item.get("action") or ""
    return shapes.tool_call(item.get("call_id", ""), item.get("name") or item["type"], str(arguments))
