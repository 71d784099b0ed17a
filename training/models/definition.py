"""All that there is to know about one model. Reading a definition loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Generic, NamedTuple

from wordgauss.energies.definition import EnergyDefinition
from wordgauss.settings import TrainSettings
from wordgauss.training.plan import Learner, Plan, Settings, Worker

Counts = Mapping[str, int]  # a dataset's, as its manifest has them; and the workers


class Memory(NamedTuple):
    """What one worker holds as it trains."""

    table: int  # bytes of parameters and optimiser state
    replicas: int = 1
    samples: int = 0  # bytes, always on the host


def filled(given: TrainSettings, **defaults: Any) -> dict[str, Any]:
    """The options that were given, and `defaults` for the rest."""
    return defaults | {name: value for name, value in asdict(given).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class ModelDefinition(Generic[Settings]):
    name: str
    summary: str
    settings: type[Settings]
    defaults: Mapping[str, Any]  # those that depend on nothing else
    resolve: Callable[[TrainSettings, Counts], Settings]
    parts: Callable[[Settings], tuple[str, ...]]  # of the dataset, which it reads
    memory: Callable[[Plan[Settings]], Memory]
    learner: Callable[[Plan[Settings], Worker], Learner]
    runtime_options: frozenset[str]  # those that it heeds
    idle_options: Callable[[Settings], tuple[str, ...]] = lambda settings: ()  # taken, to no effect
    studied_with: Callable[[EnergyDefinition], bool] = lambda energy: False  # by compare
    # So that a command still resumes, or finds finished, what it began before a default changed.
    # It is given the options, today's settings and the folder's.
    with_old_defaults: Callable[
        [TrainSettings, Settings, Mapping[str, Any]], list[TrainSettings]
    ] = lambda *_: []

    @property
    def options(self) -> frozenset[str]:
        return frozenset(field.name for field in fields(self.settings))

    @property
    def uses_workers(self) -> bool:
        return "workers" in self.runtime_options

    def with_defaults(self, given: TrainSettings) -> TrainSettings:
        return replace(given, **filled(given, model=self.name, **self.defaults))


DATA_PARALLEL = frozenset(
    {"engine", "address", "workers", "threads", "device", "checkpoint_seconds", "wait_seconds"}
    | {"validate"}
)
