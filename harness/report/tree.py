"""A run's search tree, as one page that works offline."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from harness.common.files import write_text
from harness.record.call import Call, read_calls
from harness.record.folder import RunFolder
from harness.record.node import Node
from harness.record.result import Result, Standing
from harness.report.pages import render
from harness.report.transcript import Transcript

OFFLINE = (
    "Made with the offline coder. It shows that the machinery works and says nothing about language models."
)
SELF_REPORTED = "The program reported its own figure: no separate evaluator checked it."
COUNTED = {"valid": "valid", "buggy": "buggy", "exploratory": "without an answer", "censored": "cut off"}


def write_tree(folder: RunFolder, state: Standing) -> None:
    """The run may be finished or not."""
    page = tree_page(state, list(folder.nodes()), read_calls(folder.calls_file), folder.test_scores())
    write_text(folder.tree_file, page)


def tree_page(
    state: Standing,
    nodes: list[Node],
    calls: Iterable[Call] = (),
    test_scores: Mapping[int, float] | None = None,
) -> str:
    shown, transcript = [], Transcript(calls)
    for node in nodes:
        test_score = (test_scores or {}).get(node.step)
        fields = {**vars(node), "outcome": node.outcome, "test_score": test_score}
        fields["added"] = transcript.additions(fields.get("added", {}))
        shown.append(fields)
    data: dict[str, Any] = {"nodes": shown, "lower_is_better": state.lower_is_better}
    data |= state.model_dump(include={"best_step", "blend"})
    return render(
        "tree.html",
        title=f"{state.task} · {state.agent} · {state.variant} · seed {state.seed}",
        warnings=_warnings(state),
        facts=_facts(state, nodes),
        data=data | transcript.plain(),
    )


def _warnings(state: Standing) -> list[str]:
    warnings = [OFFLINE] if state.offline else []
    if isinstance(state, Result):
        warnings += [f"Known leak: {leak}" for leak in state.known_leaks]
        if state.grade.get("self_reported"):
            warnings.append(SELF_REPORTED)
    elif state.status != "finished":
        advice = state.reason or "Reload the page for newer nodes."
        warnings.append(f"This run is unfinished, at {state.progress:.0%} of its budget. {advice}")
    return warnings


def _facts(state: Standing, nodes: list[Node]) -> dict[str, str]:
    direction = "lower" if state.lower_is_better else "higher"
    counts = Counter[str](node.outcome for node in nodes)
    kinds = [f"{counts[kind]} {words}" for kind, words in COUNTED.items() if counts[kind]]
    facts = {
        "Metric": f"{state.metric or 'score'}, {direction} is better",
        "Validation score": _shown(state.validation_score, "{:.6g}"),
        **(_grade(state) if isinstance(state, Result) else {}),
        "Nodes": ", ".join(kinds) or "none",
        "Model": state.model,
        "Time": _shown(state.seconds or None, "{:,.0f} s"),
        "Cost": _shown(state.cost_usd, "${:,.3f}"),
    }
    return {name: value for name, value in facts.items() if value is not None}


def _grade(result: Result) -> dict[str, str | None]:
    grade, medal = result.grade, result.medal
    if medal and grade.get("leaderboard"):
        medal += f" ({grade['leaderboard']} leaderboard of {grade.get('teams')})"
    return {
        "Test score": _shown(result.score, "{:.6g}") if result.valid_submission else "null run",
        "Scaled score": _shown(grade.get("scaled_score"), "{:.3f} (start 0, reference 1)"),
        "Medal": medal,
        "Stopped by": result.stopped_by,
    }


def _shown(value: object, pattern: str) -> str | None:
    return None if value is None else pattern.format(value)
