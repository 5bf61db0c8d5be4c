"""Plain rules for what neither the user nor a model has said. In doubt, a message names the option."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import pandas as pd

from harness.common.errors import HarnessError
from harness.tasks.tabular.cells import dates
from harness.tasks.tabular.cells.reading import find_name, listed
from harness.tasks.tabular.cells.spelling import NO_VALUE, NUMBER, label_key, words
from harness.tasks.tabular.intake.request import ALL, NONE
from harness.tasks.tabular.metrics import METRICS

ANSWERS = r"\b(solutions?|answers?|truths?|labels?|targets?|y|gold|key|private)\b"
TO_PREDICT = r"\b(test(ing|set|data)?|unlabell?ed|to predict|to score)\b"
SAMPLE = r"(sample|example|gender|format|template).*submi|submi.*(sample|example|format)"
FORECAST, AHEAD = r"\b(forecast\w*|time series)\b", r"\b(future|next|tomorrow|ahead|coming|upcoming)\b"
COUNTERS = ("date", "timestamp", "time stamp", "time", "period", "year", "month", "week", "day")
NO_TIME = r"birth|\b(dob|born|id|zip|postcode)\b"
YES_AND_NO = {"yes", "no", "y", "n", "0", "1"}
MOST_GRADES = 10
METRIC_PHRASES = {
    "rmsle": "root mean squared? log\\w* error",
    "log_rmse": "rmse (of|between|on) the log\\w*",
    "rmse": "mse|mean squared? error",
    "mae": "mean absolute error",
    "median_absolute_error": "medae",
    "mape": "mean absolute percent(age)? error",
    "smape": "symmetric (mape|mean absolute percent(age)? error)",
    "r2": "r²|r 2|r squared",
    "roc_auc": "auc|auroc|roc",
    "average_precision": "pr auc|auc pr|auprc|precision recall (auc|curve)",
    "log_loss": "logloss|logarithmic loss|cross entropy",
    "f1_macro": "macro (averaged )?f1",
    "f1_micro": "micro (averaged )?f1",
    "quadratic_weighted_kappa": "kappa|qwk",
}


def sample_file(tables: list[str]) -> str | None:
    samples = _named(tables, SAMPLE) or _named(tables, "^submission$")
    return samples[0] if samples and len(tables) > 1 else None


def train_file(tables: list[str]) -> str:
    others = [name for name in tables if name != test_file(tables)]
    for found in (tables, _named(tables, "^train(ing)?$"), _named(tables, r"\btrain"), others):
        if len(found) == 1:
            return found[0]
    raise HarnessError(f"Which is the training table? Give --train with one of {listed(tables)}.")


def test_file(tables: list[str]) -> str | None:
    tables = [name for name in tables if name not in _named(tables, ANSWERS)]
    found = _named(tables, "^test(ing)?$") or _named(tables, TO_PREDICT)
    if len(found) > 1:
        raise HarnessError(f"Which rows are to be predicted? Give --test with one of {listed(found)}.")
    return next(iter(found), None)


def targets(goal: str, train: pd.DataFrame, test: pd.DataFrame | None, sample: Iterable[str]) -> list[str]:
    lacking = [name for name in train if test is not None and lacks(test, name)]
    asked = [name for name in lacking if _named(list(sample), rf"^{re.escape(words(name))}\b")]
    if asked or len(lacking) == 1:
        return asked or lacking
    choices = lacking or list(train)
    if named := _in_goal(goal, choices):
        return named
    usual = [name for name in choices if words(name) in ("target", "label", "class", "y")]
    if len(usual) == 1:
        return usual
    raise HarnessError(f"Which column is to be predicted? Give --target with one of {listed(train)}.")


def lacks(test: pd.DataFrame, name: str) -> bool:
    found = find_name(name, test)
    return not found or bool((test[found] == "").all())


def gap_marks(target: pd.Series, keep: Iterable[str], drop: Iterable[str]) -> list[str]:
    """The cells that mean "no target". NA may as well be a class, such as North America."""
    values = pd.Series(target.unique())
    labels = values[~values.isin(NO_VALUE)]
    marks = [mark for mark in NO_VALUE if mark not in keep and mark in values.array]
    if labels.str.fullmatch(NUMBER).sum() > MOST_GRADES:
        return [*marks, "None"]
    for mark in marks:
        is_doubtful = words(mark) in ("na", "n a") and mark[0] != "#" and mark not in drop
        if is_doubtful and not set(map(label_key, labels)) <= YES_AND_NO:
            raise HarnessError(
                f"Is {mark!r} a class of {target.name!r}, like {listed(labels, 3)}? Give --keep {mark} "
                f"if it is, or --drop {mark} if it marks the rows that have no target."
            )
    return marks


def id_column(features: pd.DataFrame, sample: Iterable[str]) -> str | None:
    """The sample's own, else a column called id, else an ...Id that is the first or has no repeats."""
    for name in (*sample, "id"):
        if found := find_name(name, features):
            return found
    for name in features:
        is_named_so = re.search(r" (id|key)$|^uuid$", words(name))
        if is_named_so and (name == features.columns[0] or features[name].is_unique):
            return str(name)
    return None


def metric(goal: str, target: pd.Series, guesses: pd.DataFrame, count: int) -> str:
    """`guesses` are the sample submission's predictions for `count` targets, if there is one."""
    if named := _metric_in(goal):
        return named
    values = pd.Series(target.unique())
    fractions = not guesses.empty and guesses.iloc[:, 0].str.fullmatch(r"\d*\.\d*[1-9]\d*").any()
    has_class_columns = guesses.shape[1] > count
    amounts = values.str.fullmatch(f"{NUMBER} ?%?")
    if amounts.sum() > MOST_GRADES and amounts.mean() > 0.9:
        return "rmse"  # It refuses stray text, which would make a class of each amount.
    if amounts.all() and len(values) > 2:
        are_grades = len(values) <= len(target) / 5 and values.str.fullmatch(r"-?\d+(\.0*)?").all()
        if not are_grades or (fractions and not has_class_columns):
            return "rmse"
    if has_class_columns:
        return "log_loss"
    if fractions or re.search(r"\b(probabilit\w+|chances?|likelihood|how likely)\b", words(goal)):
        return "roc_auc" if len(values) == 2 else "log_loss"
    return "accuracy"


def positive(goal: str, classes: list[str]) -> str | None:
    """Yes, or the one of two words that the goal names. Of two numbers, it is the larger without saying."""
    keys = [label_key(label) for label in classes]
    named = [name for name in classes if f" {words(name)} " in f" {words(goal)} "]
    are_numbers = all(re.fullmatch(NUMBER, key) for key in keys)
    if set(keys) == {"0", "1"} or (are_numbers and named != classes[:1]):
        return None
    if not are_numbers and set(keys) <= YES_AND_NO:
        return classes[-1]
    if are_numbers or len(named) != 1:  # A goal's number may mean anything, as in "within 1 year".
        raise HarnessError(
            f"Which class is the prediction about? Give --positive with one of {listed(classes)}."
        )
    return named[0]


def time_column(goal: str, known: pd.DataFrame, unknown: pd.DataFrame, time_format: str | None) -> str | None:
    """A column in which the rows to predict come last. Without such rows, the only column of dates."""
    looks_ahead = re.search(f"{FORECAST}|{AHEAD}", words(goal))
    varied = [name for name in known if known[name].nunique() > 1 and not re.search(NO_TIME, words(name))]
    dated = [
        name for name in varied if dates.holds_dates(known[name]) or dates.holds_serial_dates(known[name])
    ]
    if not looks_ahead:
        dated = [name for name in dated if not dates.gaps(known[name]).any()]
    counted = _counter(known[varied], COUNTERS if looks_ahead or len(unknown) else COUNTERS[:3])
    if len(unknown):
        for name in (*dated, *counted):
            if name in unknown and not dates.gaps(unknown[name]).any():
                when = dates.times(pd.concat([known[name], unknown[name]]), time_format)
                end, wanted = when.iloc[: len(known)].max(), when.iloc[len(known) :]
                if wanted.min() >= end or wanted.median() > end:  # A few may be gaps in the series.
                    return str(name)
        return None
    found = dated or counted
    if len(found) == 1 and known[found[0]].nunique() > 2:
        return found[0]
    possible = found or [name for name in varied if dates.is_between(known[name], *dates.RECENT_SERIALS)]
    if possible or asks_for_forecast(goal):
        hint = "" if found or not possible else ", whose numbers may be a spreadsheet's dates"
        raise HarnessError(
            "Does a column order the rows in time? Give --time-column with one of "
            f"{listed(possible or known)}{hint}, or --time-column none."
        )
    return None


def asks_for_forecast(goal: str) -> bool:
    return bool(re.search(FORECAST, words(goal)))


def known_in_advance(
    goal: str, features: pd.DataFrame, when: pd.Series, series: list[str] | None, is_scored: bool
) -> list[str] | None:
    """None unless it is a forecast. "Next month" makes it one only if the table is a regular series."""
    steps = when.drop_duplicates().sort_values().diff().value_counts(normalize=True)
    is_regular = series is not None and steps.max() >= 0.5
    if not (asks_for_forecast(goal) or (is_regular and re.search(AHEAD, words(goal)))):
        return None
    if not is_scored:
        return list(features)  # Whatever the user's own unlabelled rows hold is known by now.
    if series is None:
        raise HarnessError(
            f"Several rows share a time in {when.name!r}. Which columns are known before then? Give "
            f"--known-in-advance for each of {listed(features)} that is, or with {ALL} or {NONE}."
        )
    return series


def series_columns(features: pd.DataFrame, when: pd.Series) -> list[str] | None:
    """The fewest columns that leave one row for each time. A series has rows at a good part of the times."""

    def are_enough(names: list[str]) -> bool:
        return not pd.concat([when, features[names]], axis=1).duplicated().any()

    names: list[str] = []
    if when.is_unique:
        return names
    if when.nunique() > len(when) * 0.75:
        return None  # Any column might tell a few stray repeats apart.
    for name in features:
        if when.groupby(features[name]).nunique().median() >= max(2, when.nunique() / 4):
            names.append(name)
    if not are_enough(names):
        return None
    for name in names[::-1]:
        fewer = [other for other in names if other != name]
        if are_enough(fewer):
            names = fewer
    return names


def _counter(table: pd.DataFrame, units: Iterable[str]) -> list[str]:
    """The coarsest column that counts time, since months start again each year."""
    for unit in units:
        for name in table:
            if words(name) == unit and table[name].str.fullmatch(NUMBER).all():
                return [name]
    return []


def _named(files: list[str], pattern: str) -> list[str]:
    return [name for name in files if re.search(pattern, words(Path(name).stem))]


def _in_goal(goal: str, columns: list[str]) -> list[str]:
    """The columns between "predict" and a word such as "from", if they are one or a list."""
    text = f" {words(goal)} "
    for name in sorted(columns, key=len, reverse=True):
        if letters := words(name).replace(" ", ""):
            text = re.sub(rf"(?<= ){' ?'.join(letters)}(?:e?s|e?d)?(?= )", f"<{columns.index(name)}>", text)
    text = re.split(r" (?:predict|forecast|estimat|classif)\w*", text, maxsplit=1)[-1]
    text = re.sub(r" (?:each|every|next) <\d+>(?: s)?", "", text)
    for stop in ("from|using|given|based|with|by|for|per", "of|in|at|on"):
        text = re.split(rf" (?:{stop}) ", text)[0] + " "
        found = list(re.finditer(r"<(\d+)>", text))
        gaps = {text[first.end() : second.start()].strip() for first, second in pairwise(found)}
        if not gaps or (gaps <= {"", "and", "and the"} and gaps != {""}):
            return list(dict.fromkeys(columns[int(match[1])] for match in found))
    return []


def _metric_in(goal: str) -> str | None:
    """The one with the longest mention. "Accuracy" counts last, as it is an everyday word."""
    if ranked := re.search(r"\bmap ?@ ?([1-9]\d?)\b", goal, re.I):
        return f"map@{ranked[1]}"
    mentions = []
    text = f"{words(goal)}; {words(goal.lower())}"  # for RocAuc, and for sMAPE
    for name in METRICS:
        for match in re.finditer(rf"\b({METRIC_PHRASES.get(name, words(name))}|{words(name)})\b", text):
            mentions.append((name != "accuracy", len(match[0]), name))
    return max(mentions)[2] if mentions else None
