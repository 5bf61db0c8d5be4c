"""The offline coder at a shell: it looks at the data once, then writes and runs one script after another."""

import json
from collections.abc import Sequence
from typing import Any

from harness.llm.offline import coder, competitions, programs
from harness.prompts import fenced
from harness.record.call import Message, Reply

WRITE, RUN = "cat > solution.py <<'SCRIPT'\n", "SCRIPT\npython solution.py"


def can_use(tools: Sequence[dict[str, Any]]) -> bool:
    return any(tool.get("function", {}).get("name") == "bash" for tool in tools)


def reply(messages: list[Message], seed: int, habits: coder.Habits) -> Reply:
    told = [message["content"] for message in messages if message["role"] in ("system", "user")]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if programs.is_for_a_program(told):
        plan, command = "Change one thing.", programs.command(told + results, seed)
    elif not any("\n- Targets: " in text or competitions.applies(text) for text in told):
        return Reply("The offline coder knows no commands for this task.", "offline", cost_usd=0.0)
    elif not results:
        plan, command = "Look at the files.", "ls input/"
    else:
        plan, command = _next_script(told, results, _last_script(messages), seed, habits)
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    call = {"id": f"call_{len(results)}", "type": "function", "function": function}
    read = sum(map(len, told + results))
    return Reply(plan, "offline", False, read // 4, 0, len(command) // 4, 0.0, tool_calls=[call])


def _next_script(
    told: list[str], results: list[str], script: str, seed: int, habits: coder.Habits
) -> tuple[str, str]:
    """Put the situation as a tree search would."""
    request = "Draft a new solution."
    if script:
        request = fenced(script, "python")
    if script and "Traceback" in results[-1]:
        request += "\nThe current code failed."
    advice = "\n\n".join(told[2:])
    answer = coder.reply([*told, f"{advice}\n\n{request}\nThis is step {len(results)}."], seed, habits)
    plan, _, block = answer.partition("\n\n```python\n")
    return plan, WRITE + block.removesuffix("```") + RUN


def _last_script(messages: list[Message]) -> str:
    for message in reversed(messages):
        for call in message.get("tool_calls", ()):
            command = json.loads(call["function"]["arguments"])["command"]
            if command.startswith(WRITE):
                return command.removeprefix(WRITE).removesuffix(RUN)
    return ""
