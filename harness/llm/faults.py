"""Whose fault a server's error is, and whether it may pass. Where servers give no code, their words tell."""

import re
from typing import Any

from harness.llm.model import BadRequestError, PromptRejectedError, RefusedError, TransientError
from harness.record.failure import Failure

TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|request too large"
    r"|maximum (model|prompt) length|exceeds the maximum number of tokens",
    re.I,
)
NO_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit|not_active)|spend.limit|API usage limits"
    r"|credit.balance.(is too low|exhausted)|usage_limit_exceeded|(budget|key)[ _](limit )?exceeded",
    re.I,
)
BAD_KEY = re.compile(r"API[ _]key (not valid|expired)|valid API key", re.I)  # Gemini says so with a 400
FILTERED = {"invalid_prompt", "content_filter", "content_policy_violation", "bio_policy", "cyber_policy"}
STATUSES = {  # of errors that arrive after a 200
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "not_found_error": 404,
    "model_not_found": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
AFTER_WORK = {504, 524}  # the model may have answered, and been paid, though no answer came


def error_in(body: Any) -> Any:
    """The error that a body or an event holds, wherever its server puts it."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return None
    for place in (body, body.get("response"), *(body.get("choices") or [])):
        if isinstance(place, dict) and place.get("error"):
            return place["error"]
    if "error" in (body.get("type"), body.get("object")):
        return body
    return None


def failure(error: Any, model: str, status: int | None = None, retry_after: str = "") -> Exception:
    """What to raise for an error. Without a status, the error's own code gives one."""
    if not isinstance(error, dict):
        error = {"message": error}
    code, kind = str(error.get("code")), str(error.get("type"))
    if status is None:
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else STATUSES.get(code, STATUSES.get(kind, 500))
    wait = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None
    everything = str(error)[:1000]  # some go on to repeat the prompt
    said = f"HTTP {status}: {quoted(error.get('message') or error)}"
    if status == 402 and (wait is not None or "in_flight_budget" in everything):
        return TransientError(said, wait)
    if code in FILTERED:
        return PromptRejectedError(f"PromptFilteredError: {said}")
    if status == 402 or NO_CREDIT.search(everything):
        return RefusedError(f"The quota for {model} is used up ({said}). Add credit and run this again.")
    if status == 413 or TOO_LONG.search(everything):
        message = f"PromptTooLongError: the prompt is too long for {model} ({said})"
        return PromptRejectedError(message, Failure.PROMPT_TOO_LONG)
    if status in (408, 409, 429) or status >= 500:
        return TransientError(said, wait, billed=status in AFTER_WORK)
    bad_key = f"The server refused the key ({said}). Check OPENAI_API_KEY, or use llm=offline."
    refused = f"The server refused {model} ({said}). Check llm.model, llm.base_url and llm.params."
    if status == 401 or BAD_KEY.search(everything):
        return RefusedError(bad_key)
    if status in (404, 405) or status < 400:
        return RefusedError(refused)
    return BadRequestError(bad_key if status == 403 else refused, said)


def quoted(detail: object) -> str:
    return " ".join(str(detail).split())[:300]
