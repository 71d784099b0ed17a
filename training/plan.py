"""All that a worker needs to know, and what it must be able to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol

import numpy as np

from wordgauss.energies import Energy
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.recipes import ModelRecipe
from wordgauss.formats.storage import Location
from wordgauss.settings import Runtime, TrainSettings
from wordgauss.training.devices import Device
from wordgauss.training.models import MODELS
from wordgauss.training.models.definition import ModelDefinition, Settings

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Plan(Generic[Settings]):
    dataset: Dataset
    out: Location
    settings: Settings
    runtime: Runtime
    recipe: ModelRecipe
    own_energy: Energy | None = None
    draft: Location | None = None  # where the model's files go, if not straight into `out`

    @property
    def model(self) -> ModelDefinition[Settings]:
        return MODELS[self.settings.model]

    @property
    def options(self) -> TrainSettings:
        """The same fields for every model, with None for an option that this one lacks."""
        return self.settings.as_options()

    @property
    def words(self) -> int:
        return self.dataset.counts["vocabulary"]

    def metadata(self) -> dict[str, Any]:
        """What a reader of the Arrow table needs to know."""
        described = {
            name: getattr(self.options, name) for name in ("model", "energy", "covariance")
        }
        return described | self.dataset.rules


class Worker(NamedTuple):
    """One worker's place in the run."""

    device: Device
    threads: int = 1
    rank: int = 0
    peers: int = 1  # the number of workers, this one included
    all_reduce: Callable[["torch.Tensor"], object] = lambda tensor: None  # sums in place
    say: Callable[[str], object] = lambda message: None  # to the user


class State(NamedTuple):
    values: dict[str, Any]
    arrays: dict[str, np.ndarray]


class Learner(Protocol):
    """A model in training. Between rounds, every worker's learner holds the same state."""

    kernel_name: str
    epochs: int

    @property
    def epoch(self) -> int:
        """The number of finished epochs."""

    @property
    def fraction(self) -> float:
        """How much of the whole run is done."""

    def train_round(self) -> tuple[float, int]:
        """Train for a short while. Returns this worker's summed loss and number of examples."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...

    def export(self) -> dict[str, Any]:
        """The model's files by name: Arrow tables, or bytes."""

    def close(self) -> None: ...
