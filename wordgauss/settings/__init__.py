"""Every option, with its limits. The command line derives its flags and help from these classes."""

from wordgauss.settings.limits import MAX_SEED, flag, subset
from wordgauss.settings.preparing import MAX_VOCABULARY, PrepareSettings, StageName
from wordgauss.settings.training import (
    MAX_COMPONENTS,
    MAX_DIM,
    MAX_FULL_DIM,
    PRESETS,
    Covariance,
    EngineName,
    Grid,
    ModelName,
    Runtime,
    TrainSettings,
)

__all__ = [
    "Covariance",
    "EngineName",
    "Grid",
    "MAX_COMPONENTS",
    "MAX_DIM",
    "MAX_FULL_DIM",
    "MAX_SEED",
    "MAX_VOCABULARY",
    "ModelName",
    "PRESETS",
    "PrepareSettings",
    "Runtime",
    "StageName",
    "TrainSettings",
    "flag",
    "subset",
]
