"""Whether stored settings mean the same as today's, although settings have been added since."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import yaml
from pydantic import BaseModel

from harness.common.files import shipped
from harness.study.settings import Settings

Config = Mapping[str, Any]

# These change where and how a run is kept, or how its calls travel and what they cost, never its result.
NEUTRAL = {"results_dir", "keep_nodes", "retry", "mlflow", "agent_defaults", "vars", "study", "on_change"}
TRANSPORT = {"base_url", "stream", "breakpoints", "price", "judge_price"}
LOOPBACK = {"localhost", "127.0.0.1", "0.0.0.0", "::1"}


def essence(config: Config) -> dict[str, Any]:
    """The settings that make a run what it is. The task is known by its id and the hash of its data."""
    kept = {key: config[key] for key in Settings.model_fields if key in config and key not in NEUTRAL}
    kept.pop("task", None)
    if kept.get("llm"):
        kept["llm"] = {key: value for key, value in kept["llm"].items() if key not in TRANSPORT}
    kept["variant"] = {}
    for name, part in (config.get("variant") or {}).items():
        kept["variant"][name] = {key: value for key, value in part.items() if key != "includes"}
    return kept


def same_settings(stored: Config, config: Config) -> bool:
    """For runs under one label. If `full` has other parts now, it is the same run, changed."""
    old, new = essence(stored), essence(config)
    shared = old["variant"].keys() & new["variant"].keys()
    for side in (old, new):
        side["variant"] = {name: side["variant"][name] for name in shared}
    return _same(old, new, _own_defaults())


def new_settings(stored: Config, config: Config, prefix: str = "") -> Iterator[str]:
    """Those that our YAML files have gained since, and that make a part do something else."""
    for key in sorted(_came_with_an_upgrade(stored, config)):
        if config[key] != (_arguments(config["_target_"]) or {}).get(key):
            yield prefix + key
    for key, value in config.items():
        if isinstance(value, Mapping) and isinstance(stored.get(key), Mapping):
            yield from new_settings(stored[key], value, f"{prefix}{key}.")


def server(config: Config) -> str:
    """Where the model is, but for the port."""
    url = urlsplit((config.get("llm") or {}).get("base_url") or "https://api.openai.com/v1")
    host = "localhost" if url.hostname in LOOPBACK else url.hostname
    return f"{host}{url.path.rstrip('/')}"


def _same(old: Any, new: Any, defaults: Any) -> bool:
    """A setting that one side lacks has its default there, unless it came with an upgrade."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return bool(old == new)
    keys = old.keys() | new.keys()
    if "_target_" in new and old.keys() != new.keys():
        if old.get("_target_") != new["_target_"]:
            return False
        defaults = _arguments(new["_target_"])
        if defaults is not None:
            keys = new.keys() | (old.keys() & defaults.keys())  # without those that the class has lost
    for key in keys - _came_with_an_upgrade(old, new):
        default = defaults.get(key) if isinstance(defaults, Mapping) else None
        if not _same(old.get(key, default), new.get(key, default), default):
            return False
    return True


def _came_with_an_upgrade(old: Config, new: Config) -> set[str]:
    """The keys of a part that only today's side has, with the value that we ship. The user typed none."""
    added = new.keys() - old.keys()
    if not added or "_target_" not in new:
        return set()
    ours: set[str] = set()
    for part in _shipped_parts():
        if (part["_target_"], part.get("name")) == (new["_target_"], new.get("name")):
            ours.update(key for key in added & part.keys() if part[key] == new[key])
    return ours


@cache
def _shipped_parts() -> list[Config]:
    parts: list[Config] = []
    values: list[Any] = []
    for group in ("agent", "variant", "llm"):
        values += [yaml.safe_load(path.read_bytes()) for path in (shipped("conf") / group).rglob("*.yaml")]
    while values:
        value = values.pop()
        if isinstance(value, Mapping):
            values += value.values()
            if "_target_" in value:
                parts.append(value)
    return parts


@cache
def _own_defaults() -> dict[str, Any]:
    return {name: _plain(field.default) for name, field in Settings.model_fields.items()}


def _arguments(target: str) -> dict[str, Any] | None:
    """Each with its default, or None if there is no telling which arguments it takes."""
    try:
        parameters = inspect.signature(pkgutil.resolve_name(target)).parameters
    except (ImportError, AttributeError, ValueError, TypeError, SyntaxError):
        return None
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return {name: _plain(parameter.default) for name, parameter in parameters.items()}


def _plain(default: Any) -> Any:
    if isinstance(default, BaseModel):
        return default.model_dump()
    return list(default) if isinstance(default, tuple) else default
