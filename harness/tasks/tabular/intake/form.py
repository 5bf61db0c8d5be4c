"""The shape of the user's predictions, and the way to it from a submission."""

from pathlib import Path

import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells.reading import find_name, listed, read_plain
from harness.tasks.tabular.cells.spelling import label_key, sorted_labels, words
from harness.tasks.tabular.definition import Definition
from harness.tasks.tabular.grading.submission import InvalidSubmission, SubmissionFormat
from harness.tasks.tabular.intake.data import Data
from harness.tasks.tabular.intake.plan import guess_columns
from harness.tasks.tabular.intake.request import Plan
from harness.tasks.tabular.layout import NO_ANSWERS
from harness.tasks.tabular.metrics import get_metric

FORM = "form.csv"  # The predictions with only their ids filled in, after each row's place in test.csv.


def sample_columns(data: Data, plan: Plan, train: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The sample's name for each target, and its columns for classes if it has one for each."""
    if not plan.sample:
        return [], []
    columns = guess_columns(data.table(plan.sample), plan.id_column, plan.targets)
    classes = sorted_labels(train[plan.targets[0]]) if plan.metric == "log_loss" else []
    if len(columns) == len(plan.targets) and len(classes) <= 2:
        return [_column_for(target, columns, plan) for target in plan.targets], []
    for prefix in [plan.targets[0], *(columns[0].removesuffix(f"_{label}") for label in classes)]:
        named = [label_key(name.removeprefix(f"{prefix}_")) for name in columns]
        if sorted(named) == sorted(map(label_key, classes)):
            return [prefix], columns
    raise HarnessError(
        f"{plan.sample} asks for {listed(columns)}, which does not fit predicting {listed(plan.targets)} "
        f"by {plan.metric} ({get_metric(plan.metric).description}). "
        f"Give another --target or --metric, or --drop {plan.sample}."
    )


def _column_for(target: str, columns: list[str], plan: Plan) -> str:
    """Several columns are paired with the targets by name, as price_pred with price, and never by place."""
    alike = [name for name in columns if len(columns) == 1 or f" {words(target)} " in f" {words(name)} "]
    found = find_name(target, columns)
    if not found and len(alike) != 1:
        raise HarnessError(
            f"{plan.sample}: it is not clear which of {listed(columns)} is which of {listed(plan.targets)}. "
            f"Name them after the targets, or --drop {plan.sample}."
        )
    return found or alike[0]


def write_form(data: Data, plan: Plan, places: pd.Index, columns: list[str], prepared: Path) -> None:
    """`places` are those of test.csv's rows in the user's file."""
    naming = [plan.id_column]
    if plan.known_in_advance is not None or not plan.id_column:
        naming += [plan.time_column, *plan.series]
    names = list(dict.fromkeys(filter(None, naming)))
    table = data.table(plan.test or plan.train, like=names, verbatim=names)
    form = table.loc[places.sort_values()].filter(names)
    ids = form.get(plan.id_column)
    if plan.sample:
        form = _like_sample(data, plan, ids, len(form), columns)
    else:
        is_held_out = not plan.test and not (prepared / NO_ANSWERS).exists()
        if ids is None or (is_held_out and table.duplicated(names).any()):
            form.insert(0, unused("row", [*names, *columns]), form.index + 1)
        form = form.reindex(columns=[*form, *columns])
    form.set_axis(pd.Index(places.argsort(), name=unused("place", list(form)))).to_csv(prepared / FORM)


def _like_sample(
    data: Data, plan: Plan, ids: pd.Series | None, count: int, columns: list[str]
) -> pd.DataFrame:
    name = str(plan.sample)
    own = [column for column in data.table(name) if column not in columns]
    sample = data.table(name, verbatim=own).assign(**dict.fromkeys(columns, ""))
    for column in own:
        if ids is None:
            break
        theirs, ours = sample[column].str.lstrip("0"), ids.str.lstrip("0")
        if find_name(column, [str(ids.name)]) or sorted(theirs) == sorted(ours):
            stray = sample[column][~theirs.isin(ours)]
            if len(stray):
                raise HarnessError(f"{name} has the id {stray.iloc[0]!r}, which {plan.test} lacks.")
            return pd.DataFrame({column: ids.array}).reindex(columns=sample.columns)
    if own and len(sample) != count:
        raise HarnessError(f"{name} has {len(sample):,} rows, but {plan.test} has {count:,}.")
    return sample.reindex(range(count))


def fill_form(task: Definition, submission: Path) -> pd.DataFrame:
    """The submission in the user's row order, with their ids and their spelling of labels."""
    try:
        predicted = SubmissionFormat(task, task.public).read_as_saved(submission)
    except InvalidSubmission as error:
        raise HarnessError(f"{submission} has changed since its run: {error}") from None
    form = read_plain(task.prepared / FORM)
    predicted = predicted.iloc[form.pop(form.columns[0]).astype(int)]
    return form.assign(**{name: predicted[name].array for name in predicted})


def unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name
