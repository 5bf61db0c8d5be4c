import argparse
import sys
from pathlib import Path
from typing import Any

from harness.llm.model import PromptRejectedError
from harness.record.folder import find_runs
from harness.study.settings import Settings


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
            judging, name = _judging(Settings.stored(folder.config()), chosen, typed), folder.result().name
            if judging.llm is None:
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
    llm = chosen.llm
    if not any(key.partition(".")[0] == "llm" for key in typed):
        llm = own.llm
    elif typed.isdisjoint({"llm", "llm.base_url"}) and (url := (own.llm or {}).get("base_url")):
        llm = (llm or {}) | {"base_url": url}
    return chosen.but(llm=llm)


def _summary(answers: dict[str, Any]) -> str:
    said = [key for key, answer in answers.items() if answer]
    unread = list(answers.values()).count(None)
    if unread:
        said.append(f"{unread} of {len(answers)} answers could not be read (--again asks anew)")
    return ", ".join(said) or "no to every question"
