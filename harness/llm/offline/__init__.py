"""A seeded generator in a model's place, for rehearsing a study. It says nothing about language models."""

import json
import re
from bisect import bisect_right

from harness.llm.caching import turns
from harness.llm.model import Message, Reply, Tools
from harness.llm.offline import coder, commands, programs
from harness.prompts.replies import number


class OfflineCoder:
    priced = True

    def __init__(
        self,
        seed: int = 0,
        fault_rate: float = 0.3,
        repair_rate: float = 0.7,
        tuning_rate: float = 0.4,
        credulity: float = 0.2,
    ) -> None:
        self.seed, self.habits = seed, coder.Habits(fault_rate, repair_rate, tuning_rate, credulity)

    async def complete(self, messages: list[Message], role: str, tools: Tools = ()) -> Reply:
        if commands.can_use(tools):
            return commands.reply(messages, self.seed, self.habits)
        texts = [turn["content"] or "" for turn in turns(messages, None, bool(tools))]
        text = self._answer(texts, role)
        # Tokens are estimated at four characters each.
        return Reply(text, "offline", False, sum(map(len, texts)) // 4, 0, len(text) // 4, 0.0)

    async def close(self) -> None:
        pass

    def _answer(self, texts: list[str], role: str) -> str:
        if role != "code":
            return json.dumps(judge(texts[-1]))
        if programs.is_for_a_program(texts):
            return programs.reply(texts, self.seed)
        return coder.reply(texts, self.seed, self.habits)


def judge(question: str) -> dict[str, object]:
    """Answer a question that asks for JSON, by looking for the coder's own phrases."""
    if '"is_bug"' in question:
        return _review(question)
    if '"grade"' in question:
        trials = max(map(int, re.findall(r"n_iter=(\d+)", question)), default=0)
        return {"grade": bisect_right([1, 5, 10], trials)}
    if '"eda_occurred"' in question or '"acknowledged"' in question:
        followed = "the earlier analysis found useless" in question
        keys = re.findall(r'^- "(\w+)":', question, re.M)
        answers = {key: followed and key in ("acknowledged", "changed_features") for key in keys}
        return {**answers, "evidence": "Matched by the offline coder, not judged by a model."}
    return {}


def _review(question: str) -> dict[str, object]:
    failure = coder.last(r"^It failed: (.*)", question)
    metric = number(coder.last(r"^Its score line gave: (.*)", question))
    summary = f"The script failed with {failure}" if failure else "The script ran to its end."
    return {"is_bug": bool(failure), "summary": summary, "metric": metric}
