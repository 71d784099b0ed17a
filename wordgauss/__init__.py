"""Words as probability distributions. Importing this loads no Spark, Ray or torch."""

from wordgauss.energies import Density, register_energy
from wordgauss.errors import UnknownWordError, WordgaussError
from wordgauss.model import Model, load
from wordgauss.settings import PrepareSettings, Runtime, TrainSettings
from wordgauss.version import __version__

__all__ = [
    "Density",
    "Model",
    "PrepareSettings",
    "Runtime",
    "TrainSettings",
    "UnknownWordError",
    "WordgaussError",
    "__version__",
    "load",
    "register_energy",
]
