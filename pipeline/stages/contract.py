"""What every stage is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypedDict

import numpy as np
import pyarrow as pa

from wordgauss.formats.dataset import Shard, read_shard
from wordgauss.settings import PrepareSettings
from wordgauss.storage.locations import Location
from wordgauss.text.tokenizers import Rules

if TYPE_CHECKING:  # executors lack the progress bar's library
    from wordgauss.system.progress import Reporter, Stage

WORK = "_work"  # Spark and pyarrow ignore names that start with an underscore
MAX_WORD_LENGTH = 128  # characters; a longer token is left out, and counted


class Relays(NamedTuple):
    """Tasks that stand between a shuffle's two ends, so that it moves fewer and larger pieces."""

    tasks: int
    # Given a relay's number and its values, it yields (bucket, value).
    forward: Callable[[int, Iterator[Any]], Iterable[tuple[int, Any]]]


class Cluster(Protocol):
    """The two shapes of job that the stages use, on any engine. Results must be small."""

    @property
    def cores(self) -> int:
        """How many tasks run at once."""

    def say(self, message: str) -> None:
        """Tell the user."""

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        """The result of `work(task)` for each task, in order."""

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        """The result of `gather(bucket, values)` for each bucket, in order.

        `scatter(task)` yields (bucket, value), and a bucket's values arrive in any order. With
        `relays`, `scatter` names a relay instead, which gets its values and yields anew. The
        values need not fit in memory together.
        """


# An engine runs for the length of a block. It gives each stage a cluster that moves its bar.
Engine = Callable[["Reporter"], AbstractContextManager[Callable[["Stage"], Cluster]]]


class Given(NamedTuple):
    """What the user's list and an earlier model add to the corpus."""

    words: pa.ChunkedArray  # kept however rare
    phrases: pa.Array  # joined wherever they occur
    listed: pa.Array  # those of the words that are in the list


# The stages' results follow. They are stored as JSON, so that a rerun can go on from them.
ShardRecord = dict[str, Any]  # a Shard's fields


class Part(TypedDict):
    """One file of tokenized text."""

    path: str  # in the work folder
    tokens: int


class Tokenized(TypedDict):
    """The result of the stages tokenize and phrases."""

    parts: list[Part]
    tally: dict[str, int]  # what was read, and what was left out, by reason


class Sharded(TypedDict):
    """The result of a stage that writes one of the dataset's parts."""

    shards: list[ShardRecord]


class Counted(Sharded):
    """The result of the stage vocab."""

    tally: dict[str, int]


class Encoded(Sharded):
    """The result of the stage tokens."""

    lengths: list[int]  # each shard's tokens


class Paired(Sharded):
    """The result of the stage cooccurrence."""

    weights: list[float]  # each shard's total
    subsample: float  # the threshold that was given, or chosen from the counts
    subsampled_tokens: int  # how many that threshold is expected to drop


@lru_cache(maxsize=1)
def _column(folder: Location, shard: Shard, name: str) -> pa.ChunkedArray:
    """A shard's column, kept because every task of a stage asks for the same one.

    `shard` holds its checksum, so a file that was written anew is read anew.
    """
    return read_shard(folder, shard, [name])[name]


@dataclass(frozen=True)
class Job:
    """All that a task needs to know of its run. Every task is sent a copy."""

    folder: Location  # for the dataset's shards
    work: Location  # for what only later stages need
    settings: PrepareSettings
    rules: Rules

    def random(self, *purpose: int) -> np.random.Generator:
        """A stream that depends on the seed and the task, never on where or when it runs."""
        return np.random.default_rng([self.settings.seed, *purpose])

    def vocabulary_column(self, vocabulary: Counted, name: str) -> pa.ChunkedArray:
        """One column of the vocabulary, which is a single shard."""
        return _column(self.work, Shard(**vocabulary["shards"][0]), name)
