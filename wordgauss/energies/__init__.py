"""The energies, each defined in one file. A higher energy means more alike.

Their formulas run on NumPy arrays (queries) and torch tensors (training). Leading axes broadcast.
"""

import os
import runpy
from collections.abc import Callable

from wordgauss.energies import cs, el, kl, l2, w2
from wordgauss.energies.definition import Energy, EnergyDefinition
from wordgauss.energies.density import Array, Density
from wordgauss.energies.el import log_overlap
from wordgauss.energies.kl import negative_kl
from wordgauss.energies.l2 import negative_l2
from wordgauss.energies.w2 import negative_w2
from wordgauss.errors import WordgaussError

__all__ = [
    "Array",
    "Density",
    "Energy",
    "log_overlap",
    "negative_kl",
    "negative_l2",
    "negative_w2",
    "register_energy",
]

DEFINITIONS = {module.DEFINITION.name: module.DEFINITION for module in (el, l2, kl, w2, cs)}
BUILT_IN = tuple(DEFINITIONS)
ENERGIES: dict[str, Energy] = {name: known.formula for name, known in DEFINITIONS.items()}
SINGLE_COMPONENT_ONLY = frozenset(name for name in BUILT_IN if not DEFINITIONS[name].for_mixtures)
# Any later built-in gives way to a user's energy of its name, which may be the older of the two.
_RESERVED = ("el", "l2", "kl", "w2")


def register_energy(name: str) -> Callable[[Energy], Energy]:
    """Make `function(f, g)` an energy. Training calls it with f the context and g the word."""

    if name in _RESERVED:
        raise WordgaussError(f"{name} is a built-in energy; give yours another name")

    def register(function: Energy) -> Energy:
        ENERGIES[name] = function
        return function

    return register


def run_energy_file(path: str) -> str:
    """Register the energies in a user's Python file. Returns its absolute path."""
    path = os.path.abspath(path)
    try:
        runpy.run_path(path)
    except Exception as error:
        raise WordgaussError(f"--energy-file {path}: {error!r}") from error
    return path


def is_users_own(name: str) -> bool:
    return name not in DEFINITIONS or DEFINITIONS[name].formula is not ENERGIES[name]


def definition_of(name: str, option: str = "--energy", others: str = "") -> EnergyDefinition:
    """A user's own energy trains with the defaults of el."""
    if name not in ENERGIES:
        raise WordgaussError(
            f"{option} must be one of {others}{', '.join(ENERGIES)}, "
            f"or one that --energy-file registers, not {name!r}"
        )
    if not is_users_own(name):
        return DEFINITIONS[name]
    return EnergyDefinition(
        name=name,
        summary="your own",
        formula=ENERGIES[name],
        tuning=el.DEFINITION.tuning._replace(merges=kl.DEFINITION.tuning.merges),
        needs_gaussians=False,
    )
