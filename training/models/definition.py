"""All that there is to know about one model. Reading a definition loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from wordgauss.energies.definition import EnergyDefinition
from wordgauss.settings import TrainSettings

if TYPE_CHECKING:
    from wordgauss.training.plan import Learner, Plan, Worker

Counts = Mapping[str, int]  # a dataset's, as its manifest has them


@dataclass(frozen=True, kw_only=True)
class Resolved:
    """A model's settings with every default filled in. Its fields are the options that apply."""

    model: str
    dim: int
    seed: int

    def as_options(self) -> TrainSettings:
        return TrainSettings(**asdict(self))


Settings = TypeVar("Settings", bound=Resolved, covariant=True)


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
    worker_bytes: Callable[["Plan[Settings]"], int]  # parameters and optimiser state
    finishing_bytes: Callable[["Plan[Settings]"], int] = lambda plan: 0  # more, after training
    learner: Callable[["Plan[Settings]", "Worker"], "Learner"]
    runtime_options: frozenset[str]  # those that it heeds
    idle_options: Callable[[Settings], tuple[str, ...]] = lambda settings: ()  # taken, to no effect
    studied_with: Callable[[EnergyDefinition], bool] = lambda energy: False  # by compare
    # So that a command still resumes, or finds finished, what it began before a default changed.
    with_old_defaults: Callable[[TrainSettings, Settings], list[TrainSettings]] = lambda *_: []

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
)
