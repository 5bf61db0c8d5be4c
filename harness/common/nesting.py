"""Nested settings as dotted keys."""

from collections.abc import Mapping
from typing import Any


def dotted(settings: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted, and the same for equal settings: unset values are left out, and 60.0 is 60."""
    flat = {}
    for key, value in dotted(settings).items():
        if isinstance(value, float) and value.is_integer():
            flat[key] = int(value)
        elif value is not None:
            flat[key] = value
    return flat


def differing(*settings: Mapping[str, Any]) -> list[str]:
    """The keys that do not have one value in all of these."""
    keys = sorted(set().union(*settings))
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]
