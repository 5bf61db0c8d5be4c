"""Benchmark and ablate LLM agents that do ML engineering. The names below load when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.app.api import grade, run
    from harness.common.errors import HarnessError
    from harness.optimizing.optimize import Optimization, optimize
    from harness.report.build import report as write_report
    from harness.report.frames import load
    from harness.solving.solve import Solution, solve

__all__ = [
    "HarnessError",
    "Optimization",
    "Solution",
    "grade",
    "load",
    "optimize",
    "run",
    "solve",
    "write_report",
]

_HOMES = {
    "HarnessError": ("harness.common.errors", "HarnessError"),
    "Optimization": ("harness.optimizing.optimize", "Optimization"),
    "Solution": ("harness.solving.solve", "Solution"),
    "grade": ("harness.app.api", "grade"),
    "load": ("harness.report.frames", "load"),
    "optimize": ("harness.optimizing.optimize", "optimize"),
    "run": ("harness.app.api", "run"),
    "solve": ("harness.solving.solve", "solve"),
    "write_report": ("harness.report.build", "report"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    module, attribute = _HOMES[name]
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
