"""Scripts, replies and small trees for the tests of the search."""

import asyncio
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from scripted_server import ScriptedServer

from harness.app.config import compose
from harness.llm.offline import judge
from harness.record.budget import Budget
from harness.record.folder import RunFolder
from harness.record.journal import Journal
from harness.record.node import Node
from harness.search.loop import Search
from harness.search.state import State
from harness.study.assemble import assemble, conclude
from harness.study.identity import folder_of, header
from harness.study.parts import make_arm, make_model

SUBMIT = "import shutil\nshutil.copyfile('input/sample_submission.csv', 'submission/submission.csv')\n"


def scoring(score):
    """A script that hands in the sample submission and claims a score."""
    return f"{SUBMIT}print('VALIDATION_SCORE={score}')\n"


def predicting(expression, score=0.5):
    """A breast-cancer script whose predictions are the ranks of an expression over the test table `t`."""
    return (
        "import numpy as np\nimport pandas as pd\n"
        "t, s = pd.read_csv('input/test.csv'), pd.read_csv('input/sample_submission.csv')\n"
        f"s[s.columns[1]] = pd.Series({expression}).rank(pct=True)\n"
        f"s.to_csv('submission/submission.csv', index=False)\nprint('VALIDATION_SCORE={score}')\n"
    )


def block(code, plan="A plan."):
    return f"{plan}\n\n```python\n{code}\n```"


def step_of(request):
    """The number of the node that a request is for, from 0; None for reviews and judges."""
    found = re.findall(r"This is step (\d+)", request.text)
    return int(found[-1]) - 1 if found else None


def writing(scripts):
    """A server's answers: script i for step i (or what a function gives), and plain verdicts otherwise."""

    def answer(request):
        if (step := step_of(request)) is None:
            return json.dumps(judge(request.text))
        return block(scripts(step, request) if callable(scripts) else scripts[step], f"Plan {step}.")

    return answer


def model_at(server):
    return [f"llm.base_url={server.url}", "llm.model=scripted", "retry.first_wait=0.01"]


@dataclass
class Outcome:
    search: Search
    result: dict
    requests: list
    folder: Path

    @property
    def nodes(self):
        return self.search.journal.nodes

    @property
    def prompts(self):
        return [request.text for request in self.requests if step_of(request) is not None]


def run_search(sandbox, folder, answer, overrides):
    """A whole search against a loopback server, in a sandbox that the tests share."""

    async def work(settings):
        model = make_model(settings)
        try:
            stored = RunFolder(folder)
            who = header(settings, folder_of(settings))
            stored.plan(who, {})
            search = assemble(settings, make_arm(settings), sandbox, model, stored)
            search.prepare(settings.sandbox.python)
            await sandbox.ready()
            await search.start(stored.nodes())
            stopped_by = await search.run()
            grader = settings.source.grader(settings.sandbox)
            outcome = await conclude(settings, search, grader, stored)
            return search, who.plain() | outcome | {"stopped_by": stopped_by}
        finally:
            await model.close()

    folder.mkdir(parents=True, exist_ok=True)
    with ScriptedServer(answer) as server:
        given = [] if "llm=offline" in overrides else model_at(server)
        settings = compose(["task=breast-cancer", *given, *overrides])
        settings.source.prepare()
        return Outcome(*asyncio.run(work(settings)), server.requests, folder)


def harness(*arguments, check=True, **options):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def results_in(folder):
    return [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*/*/*/*/result.json"))]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Tree:
    """A journal built by hand, which an agent observes as it grows."""

    def __init__(self, agent, lower_is_better=False, steps=500, seed=0):
        self.agent, self.state = agent, State(Journal(lower_is_better), Budget(steps=steps), seed)

    def add(self, parent=None, score=None, **fields):
        """A finished node; buggy if it has no score."""
        fields = {"error": None if score is not None else "ValueError: bad", "code": "pass"} | fields
        node = Node(
            parent=parent, validation_score=score, is_buggy=score is None, ticket=self.state.ticket, **fields
        )
        self.agent.observe(self.state.journal.append(node), self.state)
        self.state.ticket += 1
        return node

    def start(self, parent=None):
        self.state.in_flight.append(Node(parent=parent))

    def at(self, progress):
        self.state.budget.steps_used = round(progress * self.state.budget.steps)
        return self

    def move(self):
        move = self.agent.propose(self.state)
        return move and (move.operator, move.parent.step if move.parent else None)

    def moves(self, draws=400):
        """The moves over many seeds."""
        found = []
        for self.state.seed in range(draws):
            found.append(self.move())
        return found
