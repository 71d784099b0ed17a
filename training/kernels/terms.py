"""An energy's fused term, as each compiler must see it."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from wordgauss.energies import definition_of
from wordgauss.energies.definition import Fused, Value


def fused_form(energy: str) -> Fused:
    fused = definition_of(energy).fused
    assert fused is not None, f"{energy} has no fused kernel"
    return fused


def with_names(term: Callable[..., Value], **names: Any) -> FunctionType:
    """A copy of a term that sees one compiler's own functions, such as its sqrt."""
    return FunctionType(term.__code__, {"__name__": term.__module__, **names})
