"""What the server imports on behalf of every script."""

import ctypes
import gc
import importlib
import importlib.metadata
import importlib.util
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_PRELOADED = {
    "numpy": "numpy",
    "pandas": "pandas",
    "scipy": "scipy",
    "scikit-learn": "sklearn",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
}
_SUBMODULES = """
    numpy.random scipy.stats scipy.optimize scipy.sparse
    sklearn.compose sklearn.ensemble sklearn.impute sklearn.linear_model sklearn.metrics
    sklearn.model_selection sklearn.neighbors sklearn.pipeline sklearn.preprocessing sklearn.tree
"""
# Rarely used, slow to import, or not known to survive a fork: a script imports these for itself.
_OTHERS = {
    "accelerate": "accelerate",
    "albumentations": "albumentations",
    "catboost": "catboost",
    "category-encoders": "category_encoders",
    "gensim": "gensim",
    "h5py": "h5py",
    "imbalanced-learn": "imblearn",
    "jax": "jax",
    "keras": "keras",
    "librosa": "librosa",
    "lightning": "lightning",
    "nltk": "nltk",
    "opencv-python": "cv2",
    "optuna": "optuna",
    "peft": "peft",
    "pillow": "PIL.Image",
    "polars": "polars",
    "pydicom": "pydicom",
    "scikit-image": "skimage",
    "sentence-transformers": "sentence_transformers",
    "soundfile": "soundfile",
    "spacy": "spacy",
    "statsmodels": "statsmodels",
    "tensorflow": "tensorflow",
    "tifffile": "tifffile",
    "timm": "timm",
    "torch": "torch",
    "torchaudio": "torchaudio",
    "torchvision": "torchvision",
    "transformers": "transformers",
}


def preload(scratch: Path) -> dict[str, Any]:
    """The versions of what was imported, why the rest was not, and a script to try each other library."""
    versions, broken = {}, {}
    gc.disable()
    _lend_openmp(scratch / "lib")
    with _silence():
        for name, module in _installed(_PRELOADED).items():
            try:
                versions[name] = importlib.import_module(module).__version__
            except Exception as error:
                broken[name] = f"{type(error).__name__}: {error}"[:500]
        for module in _SUBMODULES.split():
            with suppress(Exception):
                importlib.import_module(module)
        with suppress(Exception):
            _warm_up()
    gc.freeze()
    gc.enable()
    with suppress(ImportError):  # FLAML is pure Python on top of these, and takes a second to import.
        versions["flaml"] = importlib.metadata.version("flaml")
    untried = {name: _trial(module) for name, module in _installed(_OTHERS).items()}
    return {"versions": versions, "broken": broken, "untried": untried}


def _installed(modules: dict[str, str]) -> dict[str, str]:
    return {name: module for name, module in modules.items() if importlib.util.find_spec(_top(module))}


def _trial(module: str) -> str:
    return f"import {module}\nprint('', {_top(module)}.__version__)"


def _top(module: str) -> str:
    return module.partition(".")[0]


def _warm_up() -> None:
    """Trigger what loads on first use. Nothing here may start OpenMP's threads: a fork would hang."""
    import joblib
    import pandas as pd
    from sklearn import compose, impute, model_selection, pipeline, preprocessing, tree
    from sklearn.utils import parallel

    table = pd.read_csv(io.StringIO("number,text,label\n" + "0.5,a b,0\n,c d,1\n1.5,a d,1\n" * 4))
    table["text"].str.split(expand=True)
    table.groupby("text")["number"].mean()
    pd.get_dummies(table).fillna(0).to_csv()
    features = compose.make_column_transformer(
        (impute.SimpleImputer(), ["number"]), (preprocessing.OneHotEncoder(), ["text"])
    )
    model = pipeline.make_pipeline(features, tree.DecisionTreeClassifier())
    model_selection.cross_val_score(model, table, table["label"], cv=2)
    joblib.cpu_count(only_physical_cores=True)
    parallel._get_threadpool_controller()


def _lend_openmp(folder: Path) -> None:
    """LightGBM's wheel needs the system's libgomp, which slim images lack. scikit-learn's has a copy."""
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        for site in sys.path:
            for copy in Path(site).glob("scikit_learn.libs/libgomp*"):
                (folder / "libgomp.so.1").symlink_to(copy)
                return


@contextmanager
def _silence() -> Iterator[None]:
    """Nobody reads the server's output until it ends, so a talkative import could fill the pipe."""
    original, nothing = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nothing, stream)
    yield
    for stream in (1, 2):
        os.dup2(original, stream)
    os.close(original)
    os.close(nothing)
