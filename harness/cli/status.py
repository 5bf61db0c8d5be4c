"""`harness status`"""

import argparse
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import mean

from harness.app.following import follow
from harness.app.progress import summary
from harness.common.text import dollars, duration, printable
from harness.llm.ledger import total
from harness.record.call import read_calls
from harness.record.folder import RunFolder, find_runs
from harness.record.result import Result, Standing, Status

STATUSES: tuple[Status, ...] = ("finished", "running", "failed", "waiting")


def main(parser: argparse.ArgumentParser, argv: list[str]) -> int:
    parser.add_argument("paths", nargs="*", type=Path, default=[Path("results")], metavar="PATH")
    parser.add_argument("--all", action="store_true", help="list the runs that have not started, too")
    parser.add_argument("-f", "--follow", action="store_true", help="then show what running scripts print")
    arguments = parser.parse_args(argv)
    folders = find_runs(arguments.paths)
    states = [_state(folder) for folder in folders]
    counts = Counter(state.status for state in states)
    print(f"{len(states)} runs: " + ", ".join(f"{counts[status]} {status}" for status in STATUSES))
    if counts["stopped"]:
        print(f"{counts['stopped']} were not needed, by the study's stopping rule.")
    nulls = sum(isinstance(state, Result) and not state.valid_submission for state in states)
    offline = sum(state.offline for state in states)
    if nulls:
        print(f"{nulls} of the finished runs made no valid submission.")
    if offline:
        print(f"{offline} use the offline coder, not a language model.")
    print(f"Spent: {_spent(states)}")
    print(f"Time left: {_time_left(states, counts['running'])}")
    for status in ("running", "failed", "waiting"):
        for folder, state in zip(folders, states, strict=True):
            if state.status == status and (arguments.all or state.reason or status == "running"):
                _describe(folder, state)
    if arguments.follow:
        with suppress(KeyboardInterrupt):
            follow(folders)
    return 0


def _describe(folder: RunFolder, state: Standing) -> None:
    if state.status != "running":
        print(printable(f"{state.status:8} {state.name}: {state.reason or 'not started'}"))
        return
    print(printable(f"running  {state.name}: {summary(state)}"))
    for path in (folder.tree_file, *folder.logs()):
        if path.exists():
            print(f"         {path}")


def _state(folder: RunFolder) -> Standing:
    state = folder.state()
    if state.status != "finished":
        state.cost_usd = total(call.cost_usd for call in read_calls(folder.calls_file))
    return state


def _spent(states: list[Standing]) -> str:
    """An extension's cost includes that of the run that it continues."""
    costs = {state.id: state.cost_usd or 0 for state in states}
    amount = 0.0
    for state in states:
        amount += max(0, (state.cost_usd or 0) - costs.get(state.extends or "", 0))
    spent = dollars(amount)
    unknown = sum(state.cost_usd is None for state in states)
    return f"{spent}, and an unknown amount in {unknown} runs" if unknown else spent


def _time_left(states: list[Standing], running: int) -> str:
    unfinished = [state for state in states if state.status not in ("finished", "stopped")]
    taken = [state.seconds for state in states if state.status == "finished"]
    if not unfinished:
        return "none"
    if all(state.budget["seconds"] for state in unfinished):
        left = sum(max(0, (state.budget["seconds"] or 0) - state.seconds) for state in unfinished)
        text = f"at most {duration(left)} of search"
    elif taken:
        left = mean(taken) * sum(1 - state.progress for state in unfinished)
        text = f"about {duration(left)} of search"
    else:
        return "unknown until a run has finished"
    if running > 1:
        text += f", {duration(left / running)} at {running} at a time"
    return text
