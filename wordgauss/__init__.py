"""Words as probability distributions. Importing this loads no Spark, Ray or torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordgauss.version import __version__

if TYPE_CHECKING:
    from wordgauss.change import changes
    from wordgauss.energies import Density, register_energy
    from wordgauss.errors import UnknownWordError, WordgaussError
    from wordgauss.evaluation import evaluate
    from wordgauss.exports import export
    from wordgauss.fitting import fit
    from wordgauss.plots import explore, plot
    from wordgauss.query.model import Model, load
    from wordgauss.senses.inventory import Sense
    from wordgauss.senses.splitting import SenseGroup, SenseSplit
    from wordgauss.settings import PrepareSettings, Runtime, TrainSettings
    from wordgauss.shrinking import shrink

__all__ = [
    "Density",
    "Model",
    "PrepareSettings",
    "Runtime",
    "Sense",
    "SenseGroup",
    "SenseSplit",
    "TrainSettings",
    "UnknownWordError",
    "WordgaussError",
    "__version__",
    "changes",
    "evaluate",
    "explore",
    "export",
    "fit",
    "load",
    "plot",
    "register_energy",
    "shrink",
]

# The module that holds each public name.
_HOMES = {
    "change": ("changes",),
    "energies": ("Density", "register_energy"),
    "errors": ("UnknownWordError", "WordgaussError"),
    "evaluation": ("evaluate",),
    "exports": ("export",),
    "fitting": ("fit",),
    "plots": ("explore", "plot"),
    "query.model": ("Model", "load"),
    "senses.inventory": ("Sense",),
    "senses.splitting": ("SenseGroup", "SenseSplit"),
    "settings": ("PrepareSettings", "Runtime", "TrainSettings"),
    "shrinking": ("shrink",),
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that the command line can catch Ctrl-C from its first moment.
    for home, names in _HOMES.items():
        if name == home:
            return import_module(f"wordgauss.{home}")
        if name in names:
            return getattr(import_module(f"wordgauss.{home}"), name)
    raise AttributeError(f"module 'wordgauss' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
