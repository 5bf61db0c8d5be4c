"""A search with a fake model and a fake sandbox: no Hydra, no HTTP and no other process."""

import asyncio
import contextlib
import io
import re
import traceback
from dataclasses import dataclass

from omegaconf import OmegaConf
from scripted_server import Request
from support import step_of, writing

from harness.agents.aide import Aide
from harness.common.files import shipped
from harness.llm.ledger import Ledger, Retry
from harness.record.budget import Budget
from harness.record.call import Reply
from harness.record.failure import Failure
from harness.record.journal import Journal
from harness.sandbox import Execution, Limits
from harness.search.lab import Lab
from harness.search.loop import Search
from harness.search.state import State
from harness.study.parts import make
from harness.tasks.catalog import load_task
from harness.tasks.seam import Terms
from harness.tasks.workshop import Workshop

LIMITS = {TimeoutError: Failure.TIMEOUT, MemoryError: Failure.MEMORY}


class FakeModel:
    """Says what `answer(request)` returns."""

    priced = True

    def __init__(self, answer):
        self.answer, self.requests = answer, []

    async def complete(self, messages, role, tools=()):
        self.requests.append(Request({"messages": messages}, None))
        return Reply(self.answer(self.requests[-1]), "fake", cost_usd=0.0)

    async def close(self):
        pass


class FakeTurns:
    taken = 0

    def room_for(self, execution):
        return 2

    def take(self):
        self.taken += 1
        return contextlib.nullcontext()


class FakeSandbox:
    """Runs a script in this process. Raising TimeoutError or MemoryError stands for passing that limit.

    A script takes no time, unless it says so in a line such as `# 3 seconds`.
    """

    def __init__(self):
        self.limits, self.cores, self.slots, self.isolation = Limits(), 1, 1, "none"
        self.libraries = {"numpy": "2", "pandas": "3", "scikit-learn": "1"}
        self.gpus, self.models, self.broken_libraries = [], [], {}
        self.scripts, self.turns = [], FakeTurns()

    async def run(self, code, folder, input_dir, timeout=None, **options):
        self.scripts.append(code)
        seconds = sum(map(float, re.findall(r"^# ([\d.]+) seconds$", code, re.M)))
        if timeout and seconds > timeout:
            return Execution(error="TimeoutError: too slow", failure=Failure.TIMEOUT, seconds=timeout)
        for name in ("working", "submission"):
            (folder / name).mkdir(parents=True)
        (folder / "input").symlink_to(input_dir)
        printed, ending = io.StringIO(), {}
        try:
            with contextlib.chdir(folder), contextlib.redirect_stdout(printed):
                exec(compile(code, "solution.py", "exec"), {"__name__": "__main__"})
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ending = {
                "error": f"{type(error).__name__}: {error}",
                "failure": LIMITS.get(type(error), Failure.ERROR),
                "error_lines": [frame.lineno for frame in frames if frame.filename == "solution.py"],
            }
            print(ending["error"], file=printed)
        scores = re.findall("VALIDATION_SCORE=(.*)", printed.getvalue())
        score = scores[-1] if scores else None
        return Execution(output=printed.getvalue(), score=score, seconds=seconds, **ending)


def configured(group, name):
    return OmegaConf.to_container(OmegaConf.load(shipped("conf") / group / f"{name}.yaml"), resolve=True)


def agent_named(name):
    """The agent of a YAML file, without Hydra."""
    config = configured("agent", name)
    config = config.get("agent", config)
    del config["name"]
    return make(config, "agent")


def variants_named(*names):
    """The interventions of those YAML files, as keywords for `rehearse`."""
    parts = {}
    for name in names:
        config = configured("variant", name).get(name, {})
        if "_target_" in config:
            parts[name] = make(config, name)
        parts |= variants_named(*config.get("includes", []))
    return parts


@dataclass
class Rehearsal:
    search: Search
    requests: list

    def __post_init__(self):
        self.lab, self.nodes = self.search.lab, self.search.journal.nodes
        self.prompts = [request.text for request in self.requests if step_of(request) is not None]


def rehearse_in(
    folder,
    replies,
    agent=None,
    *,
    task="breast-cancer",
    steps=None,
    seconds=None,
    workers=1,
    review=True,
    terms=None,
    stored=(),
    **interventions,
):
    """`replies` is a script for each step, or a function of the request. Other keywords name interventions."""
    source = load_task(task)
    source.prepare()
    model = FakeModel(replies if callable(replies) else writing(replies))
    journal, budget = Journal(source.lower_is_better), Budget(steps or len(replies), seconds)
    workshop = Workshop(FakeSandbox(), folder / "nodes", journal, budget, kept=folder / "kept")
    lab = Lab(source.task(terms or Terms()), State(journal, budget), Ledger(model, budget, Retry()), workshop)
    search = Search(agent or Aide(), workers, review)
    search.attach(lab, interventions)

    async def work():
        await search.start(stored)
        await search.run()

    asyncio.run(work())
    return Rehearsal(search, model.requests)
