"""What all classes of settings share: their flags' names, and the check of their limits."""

import math
from dataclasses import fields
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np

from wordgauss.errors import WordgaussError

MAX_SEED = 2**63 - 1

Settings = TypeVar("Settings")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check(settings: Any, **limits: tuple[float, float]) -> None:
    """Refuse a value outside its limits or its choices. None stands for a default."""
    for name, value in vars(settings).items():
        if isinstance(value, np.generic):  # as a grid search over np.arange gives
            object.__setattr__(settings, name, value.item())
    for name, (low, high) in limits.items():
        value = getattr(settings, name)
        if value is not None and not (low <= value <= high and math.isfinite(value)):
            allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise WordgaussError(f"{flag(name)} must be {allowed}, not {value}")
    for field in fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, int) and float in (field.type, *get_args(field.type)):
            object.__setattr__(settings, field.name, float(value))  # 0 and 0.0 are one setting
        kinds = [
            kind for kind in (field.type, *get_args(field.type)) if get_origin(kind) is Literal
        ]
        choices = get_args(kinds[0]) if kinds else ()
        if choices and value not in (*choices, field.default):
            raise WordgaussError(
                f"{flag(field.name)} must be one of {', '.join(choices)}, not {value!r}"
            )


def subset(kind: type[Settings], options: Any) -> Settings:
    """The part of some settings, or of a dict of options, that belongs to the class `kind`."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    given = options if isinstance(options, dict) else vars(options)
    return kind(**{name: given[name] for name in names if name in given})
