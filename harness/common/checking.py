"""What users type is checked once, by pydantic, and a fault is one sentence that names the setting."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from harness.common.errors import HarnessError, nearest

Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(gt=0, lt=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(_digits_as_text)]


class Checked(BaseModel):
    """Strict, because to Hydra `no` and `1O` are just text, and `+` lets a misspelt key in."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def check(cls, values: Mapping[str, Any], section: str = "") -> Self:
        with explained(section):
            return cls.model_validate(values)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(_no_such(key, cls.model_fields))
        return values


def check_arguments(signature: inspect.Signature, given: Mapping[str, Any], section: str) -> dict[str, Any]:
    """The keyword arguments of a user's or our own class, held to its annotations."""
    parameters, checked = signature.parameters, dict(given)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key, value in given.items():
        if key not in parameters:
            if not takes_any:
                raise HarnessError(f"{section}: {_no_such(key, parameters)}")
        elif _is_setting(parameters[key].annotation) and value is not parameters[key].default:
            with explained(f"{section}.{key}"):
                checked[key] = TypeAdapter(parameters[key].annotation).validate_python(value, strict=True)
    return checked


def _is_setting(annotation: Any) -> bool:
    """Whether YAML can spell a value of this type exactly. It cannot spell a tuple or a path."""
    if get_origin(annotation) in (Union, UnionType):
        return all(map(_is_setting, get_args(annotation)))
    if isinstance(annotation, type) and issubclass(annotation, Checked):
        return True
    return annotation in (int, float, bool, NoneType) or get_origin(annotation) in (Annotated, Literal)


def _no_such(key: object, known: Collection[str]) -> str:
    hint = nearest(str(key), known) or f" There are {', '.join(known) or 'none'}."
    return f"there is no setting {key!r}.{hint}"


@contextmanager
def explained(section: str = "") -> Iterator[None]:
    """Turn pydantic's report into a message about the first fault."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(str(part) for part in (section, *fault["loc"]) if part != "")
        if fault["type"] == "value_error":
            problem = str(fault["ctx"]["error"])
            message = f"{name}: {problem}" if name else problem[0].upper() + problem[1:]
        elif fault["type"] == "missing":
            message = f"{name} is missing."
        else:
            message = f"{name} {fault['msg'].removeprefix('Input ')}, not {fault['input']!r}."
        raise HarnessError(message) from None
