"""`harness extend`"""

import argparse
import sys
from pathlib import Path

from joblib import Parallel, delayed
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from harness.app.job import die_with_launcher, logging_to_mlflow
from harness.app.progress import outcome
from harness.common.errors import HarnessError, reason
from harness.common.nesting import dotted
from harness.llm.model import RefusedError
from harness.record.folder import find_runs
from harness.sandbox import available_cores
from harness.study.extending import extensions, inherit
from harness.study.running import run
from harness.study.settings import Settings


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("path", type=Path, help="a run, or a folder of runs")
    parser.add_argument(
        "overrides", nargs="+", metavar="key=value", help="the limits, as in budget.steps=100"
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, which share the cores")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    for override in arguments.overrides:
        if not override.partition("=")[2]:  # it would mean no limit at all
            parser.error(f"{override} needs a value, as in budget.steps=100")
    try:
        changes = dotted(OmegaConf.to_container(OmegaConf.from_dotlist(arguments.overrides)))
    except (YAMLError, OmegaConfBaseException) as error:
        parser.error(f"a value cannot be read: {error}")
    chosen = extensions(find_runs([arguments.path]), changes)
    if not chosen:
        print("No finished run has a limit that this raises, without lowering another.")
        return 0
    runs = {inherit(shorter, settings).path: settings for shorter, settings in chosen.items()}
    print(f"{len(runs)} runs to extend.", flush=True)
    cores = max(1, available_cores() // arguments.jobs)
    jobs = Parallel(arguments.jobs, return_as="generator_unordered", batch_size=1)
    with logging_to_mlflow(runs):
        finished = sum(jobs(delayed(_extend)(settings, cores) for settings in runs.values()))
    print(f"{finished} of {len(runs)} are finished. The same command resumes any others.")
    return int(finished < len(runs))


def _extend(settings: Settings, cores: int) -> bool:
    die_with_launcher()
    try:
        print(outcome(run(settings, cores)), flush=True)
    except RefusedError:
        raise
    except HarnessError as error:
        print(f"error: {settings.source.id} seed={settings.seed}: {reason(error)}", file=sys.stderr)
        return False
    return True
