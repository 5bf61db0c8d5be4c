"""aideml and this harness side by side, on the same replies from a scripted server. No language model takes part.

    harness prepare spaceship-titanic --from DIR
    python benchmarks/peer.py ENV [--only short|long|cost]

It installs aideml into the folder ENV, if it is not there. All else runs in a network namespace that has only
loopback, which takes `unshare` and `ip`.

short  valid nodes an hour, on scripts of half a second
long   the same on scripts of ten seconds or more, with one worker and `full`
cost   the price of 50 nodes' prompts, when every script works and when one in five fails
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from cache_rule import bill
from scripted_server import Request, Response, ScriptedServer, completion

from harness.record.folder import find_runs
from harness.sandbox import Limits, Sandbox
from harness.tasks.tabular.definition import load_definition

Tool = Callable[[str, int, Path], int]  # from a server's URL, steps and a folder to the valid nodes

TASK = load_definition("spaceship-titanic")
OFF_THE_NETWORK = ["unshare", "--net", "--map-current-user", "--keep-caps", "sh", "-c"]
OFF_THE_NETWORK += ['ip link set lo up && exec "$@"', "sh"]
SHARED = ["pandas", "numpy", "pyarrow", "scikit-learn", "lightgbm", "xgboost-cpu", "openai"]
AIDEML_IMPORTS = "anthropic backoff black coolname dataclasses-json funcy genson humanize igraph ipython"
AIDEML_IMPORTS += " jsonschema omegaconf python-dotenv rich shutup"
MODELS = [
    ("from lightgbm import LGBMClassifier", "LGBMClassifier(n_estimators={size}, verbose=-1, random_state={seed})"),
    ("from xgboost import XGBClassifier", "XGBClassifier(n_estimators={size}, random_state={seed})"),
    ("from sklearn.ensemble import RandomForestClassifier", "RandomForestClassifier({size} // 3, random_state={seed})"),
    ("from sklearn.ensemble import HistGradientBoostingClassifier", "HistGradientBoostingClassifier(max_iter={size}, random_state={seed})"),
    ("from sklearn.linear_model import LogisticRegression", "LogisticRegression(max_iter={size}, C={seed} + 1)"),
]  # fmt: skip
SLOW_MODELS = [
    ("from lightgbm import LGBMClassifier", "LGBMClassifier(n_estimators={size} * 30, learning_rate={rate}, verbose=-1, random_state={seed})"),
    ("from xgboost import XGBClassifier", "XGBClassifier(n_estimators={size} * 30, learning_rate={rate}, random_state={seed})"),
    ("from sklearn.ensemble import RandomForestClassifier", "RandomForestClassifier({size} * 5, min_samples_leaf={seed} % 7 + 1, random_state={seed})"),
    ("from sklearn.ensemble import HistGradientBoostingClassifier", "HistGradientBoostingClassifier(max_iter={size} * 12, learning_rate={rate}, random_state={seed})"),
    ("from sklearn.neural_network import MLPClassifier", "MLPClassifier(max_iter={size}, n_iter_no_change={size}, random_state={seed})"),
]  # fmt: skip
SCRIPT = """import os

import pandas as pd
{imports}
from sklearn.metrics import accuracy_score
from sklearn.model_selection import {splitter}

train = pd.read_csv("input/train.csv")
test = pd.read_csv("input/test.csv")
spending = ["RoomService", "FoodCourt", "ShoppingMall", "Spa", "VRDeck"]

table = pd.concat([train.drop(columns="Transported"), test], ignore_index=True)
table[["Deck", "Number", "Side"]] = table["Cabin"].str.split("/", expand=True)
table["Number"] = pd.to_numeric(table["Number"])
table["Spent"] = table[spending].sum(axis=1)
table["Party"] = table.groupby(table["PassengerId"].str[:4])["PassengerId"].transform("size")
table = pd.get_dummies(table.drop(columns=["PassengerId", "Name", "Cabin"]), dtype=float)
table = table.fillna(table.median())
table = (table - table.mean()) / table.std()
X, X_test, y = table[: len(train)], table[len(train) :], train["Transported"].astype(int)

model = {model}
{validation}
model.fit(X, y)
os.makedirs("submission", exist_ok=True)
submission = pd.DataFrame({{"PassengerId": test["PassengerId"], "Transported": model.predict(X_test) == 1}})
submission.to_csv("submission/submission.csv", index=False)
"""
HOLD_OUT = """X_fit, X_check, y_fit, y_check = train_test_split(X, y, test_size=0.2, random_state=0)
model.fit(X_fit, y_fit)
print(f"VALIDATION_SCORE={accuracy_score(y_check, model.predict(X_check)):.5f}")
"""
FIVE_FOLDS = """print(f"VALIDATION_SCORE={accuracy_score(y, cross_val_predict(model, X, y, cv=5)):.5f}")
"""
CHANCES = """chances = pd.DataFrame(model.predict_proba(X_test), columns=["Transported_False", "Transported_True"])
test[["PassengerId"]].join(chances).to_csv("submission/probabilities.csv", index=False)
"""
PLAN = (
    "We split the cabin into deck, number and side, and add each passenger's total spending and party size. "
    "Categories are one-hot encoded, and missing numbers get the column's median. "
    "We then train {model} and measure its accuracy on a fifth of the rows. "
    "The same model is refitted on all rows to predict the test set."
)
SUMMARY = "The script ran without errors and reached an accuracy of {} on the hold-out rows. It then wrote predictions for every test row."
BUG = "The script failed with a KeyError, since it asks for a column that the table lacks. Use the name that the data has."


@dataclass(frozen=True)
class Replies:
    code_seconds: float = 0
    review_seconds: float = 0
    failing: bool = False  # every fifth script crashes
    slow: float = 0  # larger models, and five folds unless the prompt wants none; this scales their size

    def script(self, number: int, validate: bool = True, chances: bool = False) -> tuple[str, str]:
        """A plan and its script."""
        rng = random.Random(number)
        if self.slow:
            imports, model = SLOW_MODELS[number % len(SLOW_MODELS)]
            size = round(self.slow * rng.randrange(90, 120))
            model = model.format(size=size, rate=rng.choice([0.003, 0.01, 0.03]), seed=number)
            splitter, validation = "cross_val_predict", FIVE_FOLDS if validate else ""
        else:
            imports, model = MODELS[number % len(MODELS)]
            model = model.format(size=rng.randrange(50, 140), seed=number)
            splitter, validation = "train_test_split", HOLD_OUT
        script = SCRIPT.format(imports=imports, model=model, splitter=splitter, validation=validation)
        if chances:
            script += CHANCES
        if self.failing and number % 5 == 4:
            script = script.replace('table["Cabin"]', 'table["Cabins"]')
        return PLAN.format(model=model), script

    def answerer(self) -> Callable[[Request], Response | str]:
        numbers = itertools.count()

        def answer(request: Request) -> Response | str:
            if "tools" in request.body or '"is_bug"' in request.text:
                time.sleep(self.review_seconds)
                return review(request)
            time.sleep(self.code_seconds)
            validate, chances = "print no score" not in request.text, "probabilities.csv" in request.text
            plan, script = self.script(next(numbers), validate, chances)
            return f"{plan}\n\n```python\n{script}```"

        return answer


def review(request: Request) -> Response | str:
    scores = re.findall(r"VALIDATION_SCORE=(\d[\d.]*\d)", request.text)
    verdict = {"is_bug": True, "summary": BUG, "metric": None, "lower_is_better": False}
    if scores:
        verdict |= {"is_bug": False, "summary": SUMMARY.format(scores[-1]), "metric": float(scores[-1])}
    if "tools" not in request.body:
        return json.dumps(verdict)
    call = {"name": "submit_review", "arguments": json.dumps(verdict)}
    return completion(None, tool_calls=[{"id": "1", "type": "function", "function": call}])


def install(environment: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    pip = [environment / "bin/pip", "install", "--quiet"]
    shared = [f"{name}=={version(name)}" for name in SHARED]
    subprocess.run([*pip, *AIDEML_IMPORTS.split(), *shared], check=True)
    subprocess.run([*pip, "--no-deps", "aideml==0.2.2"], check=True)


def aideml(environment: Path) -> Tool:
    def run(url: str, steps: int, folder: Path) -> int:
        (folder / "task.md").write_text(TASK.description)
        # aideml sends names such as gpt-* to OpenAI, whatever the base URL says.
        models = [f"{key}.model=scripted" for key in ("agent.code", "agent.feedback", "report")]
        options = [f"data_dir={TASK.public}", "desc_file=task.md", f"agent.steps={steps}"]
        variables = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        command = [environment / "bin/aide", *options, *models, "generate_report=false"]
        subprocess.run(command, cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
        nodes = json.loads(next(folder.glob("logs/*/journal.json")).read_text())["nodes"]
        return sum(not node["is_buggy"] for node in nodes)

    return run


def ours(*overrides: str) -> Tool:
    def run(url: str, steps: int, folder: Path) -> int:
        model = [f"llm.base_url={url}", "llm.model=scripted", "llm.breakpoints=true"]
        options = [f"task={TASK.id}", f"budget.steps={steps}", *model, *overrides]
        command = [sys.executable, "-m", "harness", "run", *options]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (stored,) = find_runs([folder / "results"])
        return stored.result().valid_nodes

    return run


def measure(tool: Tool, steps: int, replies: Replies) -> tuple[float, int, list[Request]]:
    """The seconds from the command's start to its exit, its valid nodes and its requests."""
    with ScriptedServer(replies.answerer()) as server, tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        valid = tool(server.url, steps, Path(folder))
        return time.perf_counter() - started, valid, server.requests


async def script_seconds(replies: Replies, count: int, cores: int | None) -> list[float]:
    """What the scripts alone need, in a process that has their libraries loaded."""
    seconds = []
    with Sandbox(Limits(cores=cores), isolation="none") as sandbox, tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            execution = await sandbox.run(replies.script(number)[1], Path(folder, "node"), TASK.public)
            seconds.append(execution.seconds)
    return seconds


def race(tools: dict[str, Tool], steps: int, replies: Replies, repeats: int) -> None:
    print(f"code replies take {replies.code_seconds} s, reviews {replies.review_seconds} s", flush=True)
    runs: dict[str, list[tuple[float, int]]] = {name: [] for name in tools}
    for _ in range(repeats):
        for name, tool in tools.items():
            runs[name].append(measure(tool, steps, replies)[:2])
    rates = {}
    for name, results in runs.items():
        seconds = sorted(taken for taken, _ in results)
        rates[name] = statistics.median(3600 * valid / taken for taken, valid in results)
        spread = f"{statistics.median(seconds):.1f} s ({seconds[0]:.1f} to {seconds[-1]:.1f})"
        ratio = rates[name] / rates["aideml"]
        print(f"  {name:22}{spread:26}{rates[name]:8,.0f} valid nodes an hour  {ratio:.2f}x", flush=True)


def short(peer: Tool, arguments: argparse.Namespace) -> None:
    steps = arguments.steps or 60
    tools = {
        "aideml": peer,
        "baseline, 1 worker": ours(),
        "lean, 1 worker": ours("variant=lean"),
        "baseline, 4 workers": ours("workers=4"),
        "baseline, 8 workers": ours("workers=8"),
    }
    needed = sum(asyncio.run(script_seconds(Replies(), steps, cores=1)))
    print(f"{steps} scripts, which need {needed:.1f} CPU seconds; median of {arguments.repeats} (range)")
    race(tools, steps, Replies(), arguments.repeats)
    race(tools, steps, Replies(code_seconds=0.7, review_seconds=0.15), arguments.repeats)


def long(peer: Tool, arguments: argparse.Namespace) -> None:
    steps, replies = arguments.steps or 20, Replies(slow=arguments.size)
    seconds = asyncio.run(script_seconds(replies, min(steps, len(SLOW_MODELS)), cores=None))
    print(f"{steps} scripts, of which the first take {', '.join(f'{each:.1f}' for each in seconds)} s")
    if min(seconds) < 10:
        print("Some take under ten seconds on this machine. Raise --size.")
    tools = {
        "aideml": peer,
        "full, 1 worker": ours("variant=full"),
        "the same, bare labels": ours("variant=full", "~variant.informed"),  # which asks for probabilities
    }
    race(tools, steps, replies, arguments.repeats)


def cost(peer: Tool, arguments: argparse.Namespace) -> None:
    steps = arguments.steps or 50
    os.environ["OMP_THREAD_LIMIT"] = "1"  # nothing is timed, and threads are slow on a busy machine
    quiet = "mlflow.enabled=false", "cores=1"
    tools = {"aideml": peer, "baseline": ours(*quiet), "lean": ours(*quiet, "variant=lean")}
    for failing in (False, True):
        print(f"input over {steps} nodes, {'one script in five fails' if failing else 'every script works'}")
        bills = {}
        for name, tool in tools.items():
            _, valid, requests = measure(tool, steps, Replies(failing=failing))
            own = bills[name] = bill(request.body for request in requests)
            share = own.usd / bills["aideml"].usd
            plain_share = own.usd / bills["aideml"].usd_if_writes_were_free
            print(
                f"  {name:10}{valid:3} valid {own.calls:4} calls {own.tokens:8,} tokens {own.read:8,} read "
                f"{own.written:8,} written  ${own.usd:.4f}  {share:4.0%} of aideml's "
                f"({plain_share:.0%} if its writes cost no extra)",
                flush=True,
            )


def main() -> None:
    parts = {"short": short, "long": long, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environment", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--steps", type=int, help="in place of each part's own number")
    parser.add_argument("--size", type=float, default=1.9, help="scales the long scripts")
    parser.add_argument("--off-the-network", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    environment = arguments.environment.absolute()
    if not arguments.off_the_network:
        if not (environment / "bin/aide").exists():
            install(environment)
        os.execvp("unshare", [*OFF_THE_NETWORK, sys.executable, *sys.argv, "--off-the-network"])
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(aideml(environment), arguments)


if __name__ == "__main__":
    main()
