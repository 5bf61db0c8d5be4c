"""Test scores at equal time, with the offline coder and no planted faults. No language model takes part.

    python benchmarks/quality.py KAGGLE_DIR OUT [--tasks A,B] [--seeds 5] [--seconds 20,60] [--arms full,baseline]

An arm is a variant of AIDE, or an agent such as automl or autogluon. The first is compared with each of the
others. The default tasks took no part in choosing the rules of `full`; selection.py has those that did, and the
time limit was also tried on doctor-visits and diamond-cut.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml
from scipy import stats

from harness.common.files import shipped
from harness.record.folder import find_runs
from harness.tasks.tabular.definition import load_definition

TASKS = [
    "bike-sharing-demand",
    "nlp-getting-started",
    "playground-series-s3e14",
    "playground-series-s3e22",
    "playground-series-s3e25",
    "tabular-playground-series-aug-2022",
]


def task_file(name: str, kaggle: Path, out: Path) -> str:
    """A definition that prepares itself from the files at hand."""
    task = load_definition(name)
    if task.kaggle:
        task = task.but(source=kaggle / name)
    path = out / f"{name}.yaml"
    path.write_text(yaml.safe_dump(task.to_config()))
    return str(path)


def sweep(tasks: list[str], seeds: int, seconds: str, arm: str, out: Path) -> pd.DataFrame:
    """Each run has one core. Returns the results by task and seed."""
    is_agent = (shipped("conf") / "agent" / f"{arm}.yaml").exists()
    grid = [f"{'agent' if is_agent else 'variant'}={arm}", f"seed=range({seeds})", f"task={','.join(tasks)}"]
    budget = [f"budget.seconds={seconds}", "budget.steps=null", "cores=1", "sandbox.memory_gb=4"]
    where = [f"results_dir={out}", "mlflow.enabled=false", "hydra/launcher=joblib"]
    command = [sys.executable, "-m", "harness", "run", "-m", "llm=offline", "llm.fault_rate=0"]
    subprocess.run([*command, *grid, *budget, *where], check=True)
    results = [folder.result() for folder in find_runs([out]) if folder.finished]
    names = [Path(task).stem for task in tasks]
    runs = pd.DataFrame(
        [result.plain() for result in results if result.seed < seeds and result.task in names]
    )
    runs["merit"] = runs.score.astype(float) * runs.lower_is_better.map({True: -1, False: 1})
    return runs.set_index(["task", "seed"])


def compare(ours: pd.Series, theirs: pd.Series) -> None:
    """Per task, the gain in % of the other's mean, with Welch's 95% interval and the SD of one seed's gain."""
    for task in ours.index.unique("task"):
        one, other = ours[task].dropna(), theirs[task].dropna()
        low, high = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
        percent = 100 / abs(other.mean())
        gain = (
            f"{percent * (one.mean() - other.mean()):+.1f}% ({percent * low:+.1f} to {percent * high:+.1f})"
        )
        means = f"{abs(one.mean()):10.4f}{abs(other.mean()):10.4f}"
        spread = f"SD {percent * (one - other).std():.1f}%"
        print(f"  {task:42}{means}  {gain:26}{spread:10}{tally(ours[task], theirs[task])}")
    print(f"  runs: {tally(ours, theirs)}")


def tally(ours: pd.Series, theirs: pd.Series) -> str:
    """Run against run, by seed. A null run loses."""
    ours, theirs = ours.fillna(float("-inf")).align(theirs.fillna(float("-inf")))
    return (
        f"{(ours > theirs).sum()} wins, {(ours == theirs).sum()} exact ties, {(ours < theirs).sum()} losses"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kaggle", type=Path, help="holds a folder of Kaggle's files for each competition")
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", default="20,60")
    parser.add_argument("--arms", default="full,baseline,autogluon")
    arguments = parser.parse_args()
    out, arms = arguments.out.absolute(), arguments.arms.split(",")
    out.mkdir(parents=True, exist_ok=True)
    tasks = [task_file(name, arguments.kaggle.absolute(), out) for name in arguments.tasks.split(",")]
    for seconds in arguments.seconds.split(","):
        runs = {arm: sweep(tasks, arguments.seeds, seconds, arm, out / seconds / arm) for arm in arms}
        means = {arm: runs[arm][["valid_submission", "valid_nodes", "seconds"]].mean() for arm in arms}
        print(f"\nAt {seconds} s (offline coder)\n{pd.DataFrame(means).T.round(2).to_string()}")
        for other in arms[1:]:
            print(f"\n{arms[0]} against {other}")
            compare(runs[arms[0]].merit, runs[other].merit)


if __name__ == "__main__":
    main()
