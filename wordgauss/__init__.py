"""Words as probability distributions. Importing this loads no Spark, Ray or torch."""

from wordgauss.energies import Density, register_energy
from wordgauss.errors import UnknownWordError, WordgaussError
from wordgauss.evaluation import evaluate
from wordgauss.exports import export
from wordgauss.plots import plot
from wordgauss.query.model import Model, load
from wordgauss.settings import PRESETS, PrepareSettings, Runtime, TrainSettings
from wordgauss.version import __version__

__all__ = [
    "PRESETS",
    "Density",
    "Model",
    "PrepareSettings",
    "Runtime",
    "TrainSettings",
    "UnknownWordError",
    "WordgaussError",
    "__version__",
    "evaluate",
    "export",
    "load",
    "plot",
    "register_energy",
]
