"""The tables that installed packages ship. They are found without importing those packages."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from harness.common.errors import HarnessError

if TYPE_CHECKING:
    from pandas import DataFrame

# The first is read. The others hold the same rows, so the sandbox hides them too.
FILES = {
    "abalone": ["sklego/data/abalone.zip"],
    "breast-cancer": ["sklearn/datasets/data/breast_cancer.csv"],
    "diamonds": ["plotnine/data/diamonds.csv"],
    "diamond-cut": ["plotnine/data/diamonds.csv"],
    "doctor-visits": [
        "statsmodels/datasets/randhie/src/randhie.csv",
        "statsmodels/datasets/randhie/randhie.csv",
    ],
    "fair": [
        "statsmodels/datasets/fair/fair.csv",
        "statsmodels/datasets/fair/fair_pt.csv",
        "statsmodels/datasets/fair/src/1978ADAT.asc",
    ],
    "segment": ["river/datasets/segment.csv.zip"],
}
CUTS = {"Fair": 1, "Good": 2, "Very Good": 3, "Premium": 4, "Ideal": 5}
HEALTH_COLUMNS = {
    "zper": "person",
    "year": "study_year",
    "site": "site",
    "plan": "plan",
    "coins": "coinsurance",
    "idp": "individual_deductible",
    "xage": "age",
    "female": "female",
    "black": "black",
    "income": "family_income",
    "num": "family_size",
    "educdec": "education_years",
    "physlm": "physical_limitation",
    "disea": "chronic_diseases",
    "mhi": "mental_health_index",
    "ghindx": "general_health_index",
    "hlthg": "health_good",
    "hlthf": "health_fair",
    "hlthp": "health_poor",
}


def packaged_files() -> list[Path]:
    names = set().union(*FILES.values())
    return sorted(filter(None, map(_locate, names)))


def load_builtin(name: str) -> DataFrame:
    if name not in FILES:
        raise HarnessError(f"Unknown built-in table {name!r}. Choose from {', '.join(FILES)}.")
    path = _locate(FILES[name][0])
    if path is None:
        raise HarnessError(
            f"The task {name} needs {FILES[name][0]}, which is not installed. Reinstall mle-harness."
        )
    return _READERS.get(name, _read)(path)


def _locate(name: str) -> Path | None:
    package, _, inside = name.partition("/")
    spec = find_spec(package)
    if not (spec and spec.origin):
        return None
    path = Path(spec.origin).parent / inside
    return path if path.exists() else None


def _read(path: Path) -> DataFrame:
    """Rounding undoes the noise that some copies carry, as in 0.10099999999999999."""
    import pandas as pd

    return pd.read_csv(path).round(10)


def _breast_cancer(path: Path) -> DataFrame:
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer(as_frame=True).frame.rename(columns=lambda name: name.replace(" ", "_"))
    return table.assign(malignant=1 - table["target"]).drop(columns="target")


def _diamond_cut(path: Path) -> DataFrame:
    table = _read(path)
    return table.drop(columns="cut").assign(cut=table["cut"].map(CUTS))


def _doctor_visits(path: Path) -> DataFrame:
    table = _read(path)
    features = table[list(HEALTH_COLUMNS)].rename(columns=HEALTH_COLUMNS)
    return features.assign(visited=(table["mdvis"] > 0).astype(int))


_READERS: dict[str, Callable[[Path], DataFrame]] = {
    "breast-cancer": _breast_cancer,
    "diamond-cut": _diamond_cut,
    "doctor-visits": _doctor_visits,
}
