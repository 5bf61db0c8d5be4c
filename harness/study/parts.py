"""From settings to the objects that they name."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from harness.common.checking import check_arguments
from harness.common.errors import HarnessError, reason
from harness.llm.model import Model, NoModel, RefusedError
from harness.sandbox import Sandbox
from harness.study.settings import Settings

if TYPE_CHECKING:
    from harness.search.runner import Runner
    from harness.search.seams import Intervention

Parts = tuple["Runner", dict[str, "Intervention"]]

ABOUT_AN_AGENT = ("name", "uses_model", "uses_workers")  # in its YAML, but not arguments of its class


def make_sandbox(settings: Settings, cores: int | None = None) -> Sandbox:
    """`cores` is the share of the machine that a launcher gives the run."""
    options = settings.sandbox
    isolation = options.isolation
    if isolation == "required" and not settings.has_language_model:
        isolation = "preferred"  # every script then comes from our own templates
    limits = [limit for limit in (settings.cores, cores) if limit]
    return Sandbox(
        options,
        isolation=isolation,
        python=options.python,
        hidden=[*settings.source.secret_paths(), settings.results],
        workers=settings.workers,
        total_cores=min(limits, default=None),
    )


def make_model(settings: Settings) -> Model:
    model: Model = make(settings.llm, "llm") if settings.llm else NoModel()
    if settings.budget.usd and not model.priced:
        raise RefusedError(
            "budget.usd needs a price for every model. Set llm.price.input and llm.price.output "
            "(and llm.judge_price for a different judge) in dollars per million tokens, or budget.usd=null."
        )
    return model


def make_arm(settings: Settings) -> Parts:
    """The runner and the interventions, if each has what it needs."""
    from harness.search.loop import Search  # It loads pandas, which a sandbox need not wait for.
    from harness.search.runner import Runner

    arguments = {key: value for key, value in settings.agent.items() if key not in ABOUT_AN_AGENT}
    runner = make(arguments, "agent")
    if not isinstance(runner, Runner):
        runner = Search(runner, settings.workers, llm_review=settings.review == "llm")
    interventions = {name: make(part, f"variant.{name}") for name, part in settings.interventions.items()}
    offered = settings.source.offers | runner.offers
    parts: dict[str, Any] = {"The task": settings.source, settings.agent_name: runner, **interventions}
    for name, part in parts.items():
        if lacking := sorted(part.needs - offered):
            raise HarnessError(
                f"{name} cannot work with agent={settings.agent_name} on {settings.source.id}. "
                f"It needs {' and '.join(lacking)}."
            )
    return runner, interventions


def make(config: Mapping[str, Any], section: str) -> Any:
    """Call `_target_` with the other keys, once they fit its annotations. Parts may hold parts."""
    arguments = dict(config)
    if "_target_" not in arguments:
        raise HarnessError(f"{section} needs a `_target_` that names its class.")
    for key, value in config.items():
        if isinstance(value, Mapping) and "_target_" in value:
            arguments[key] = make(value, f"{section}.{key}")
    try:
        target = pkgutil.resolve_name(arguments.pop("_target_"))
        return target(**check_arguments(inspect.signature(target), arguments, section))
    except HarnessError:
        raise
    except Exception as error:
        raise HarnessError(f"The settings of {section} do not work: {reason(error)}") from error
