import argparse
import sys
from pathlib import Path
from typing import Any

from harness.llm.model import PromptRejectedError
from harness.record.folder import find_runs
from harness.study.settings import Settings
from harness.tasks.seam import Capability


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("path", type=Path, help="a run, or a folder of runs")
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="the judge, as in llm.model=NAME")
    parser.add_argument("--again", action="store_true", help="also the runs that have been judged")
    arguments = parser.parse_intermixed_args(argv)
    from harness.app.config import compose
    from harness.common.waiting import complete
    from harness.study.eda_judge import BLIND, INFORMED, judge

    chosen = compose(["task=abalone", *arguments.overrides]) if arguments.overrides else None
    typed = {override.lstrip("+").partition("=")[0] for override in arguments.overrides}
    rejected = False
    for folder in find_runs([arguments.path]):
        if folder.finished and (arguments.again or not folder.judgement_file.exists()):
            own, name = Settings.stored(folder.config()), folder.result().name
            judging = _judging(own, chosen, typed)
            if judging.llm is None or Capability.TABLE not in own.source.offers:
                continue
            try:
                judgement = complete(judge(folder, judging))
            except PromptRejectedError as error:
                rejected = True
                print(f"error: {name}: {error}. llm.model=NAME names another judge.", file=sys.stderr)
            else:
                answers = {key: judgement[key] for key in BLIND | INFORMED if key in judgement}
                print(f"{name}: {_summary(answers)}", flush=True)
    print(f"The uptake table: harness report {arguments.path}")
    return int(rejected)


def _judging(own: Settings, chosen: Settings | None, typed: set[str]) -> Settings:
    """The run's model unless another is named, and the run's server unless another is named."""
    if chosen is None:
        return own
    named = {key.split(".")[1] for key in typed if key.startswith("llm.")}
    if "llm" in typed or (named and not own.has_language_model):
        return chosen
    theirs, llm = chosen.llm or {}, own.llm or {}
    if "model" in named:  # The run's judge, parameters and prices belong to its own model.
        llm = theirs | {"base_url": llm.get("base_url") or theirs["base_url"]}
    for name in named & theirs.keys():
        llm = llm | {name: theirs[name]}
    return chosen.but(llm=llm or None)


def _summary(answers: dict[str, Any]) -> str:
    said = [key for key, answer in answers.items() if answer]
    unread = list(answers.values()).count(None)
    if unread:
        said.append(f"{unread} of {len(answers)} answers could not be read (--again asks anew)")
    return ", ".join(said) or "no to every question"
