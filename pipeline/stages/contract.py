"""What every stage is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from wordgauss.formats.dataset import Shard, read_shard
from wordgauss.formats.storage import Location
from wordgauss.settings import PrepareSettings

WORK = "_work"  # Spark and pyarrow ignore names that start with an underscore


class Cluster(Protocol):
    """The two shapes of Spark job that the stages use. Results must be small."""

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        """The result of `work(task)` for each task, in order."""

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
    ) -> list[Any]:
        """`scatter` yields (bucket, value); `gather` gets a bucket's values, in any order."""


@dataclass(frozen=True)
class Job:
    folder: Location
    settings: PrepareSettings

    @property
    def work(self) -> Location:
        return self.folder / WORK

    def random(self, *purpose: int) -> np.random.Generator:
        """A stream that depends on the seed and the task, never on where or when it runs."""
        return np.random.default_rng([self.settings.seed, *purpose])

    def vocabulary_column(self, vocabulary: dict[str, Any], name: str) -> pa.ChunkedArray:
        """Read a column of the vocabulary stage's result."""
        return read_shard(self.work, Shard(**vocabulary["shards"][0]), [name])[name]
