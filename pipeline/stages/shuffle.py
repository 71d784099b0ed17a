"""Send rows from tasks to buckets, in a bounded number of pieces.

A *piece* is what one task sends to one other. Sent directly, pieces grow in number with the square
of the corpus, and shrink until fetching them is all that a cluster does. So a large shuffle is a
two-phase all-to-all on a grid: the table of tasks by buckets is cut into square tiles, and each
tile's rows pass through one *relay* task. A bucket gets the same rows either way.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.pipeline.stages.contract import Cluster, Relays

# Past this, relays make pieces larger but move every byte twice. Not tuned: it is the size at
# which the largest shuffles' pieces fall to tens of kilobytes.
MAX_DIRECT_PIECES = 2**20

Rows = Any  # an array whose first axis counts them, or an Arrow table


class Dealt(NamedTuple):
    rows: Rows  # in the order of their buckets
    sizes: np.ndarray  # each bucket's number of them


class Routes(NamedTuple):
    """A tile holds consecutive tasks, but spaced buckets, since the first buckets are heaviest."""

    tasks: int
    buckets: int

    @property
    def is_direct(self) -> bool:
        return self.tasks * self.buckets <= MAX_DIRECT_PIECES

    @property
    def side(self) -> int:
        """Of a tile. A relay then holds no more than an average task sends, or bucket gets."""
        return math.ceil(math.sqrt(max(self.tasks, self.buckets)))

    @property
    def tiles_down(self) -> int:
        return -(-self.tasks // self.side)

    @property
    def tiles_across(self) -> int:
        return -(-self.buckets // self.side)

    @property
    def relays(self) -> int:
        return 0 if self.is_direct else self.tiles_down * self.tiles_across

    @property
    def pieces(self) -> list[int]:
        """The most that each phase sends."""
        if self.is_direct:
            return [self.tasks * self.buckets]
        return [self.tasks * self.tiles_across, self.tiles_down * self.buckets]


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The whole numbers of each range in turn."""
    return np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)


def by_bucket(table: pa.Table, homes: np.ndarray, buckets: int) -> Dealt:
    order = np.argsort(homes.astype(np.min_scalar_type(buckets)), kind="stable")  # a radix sort
    return Dealt(table.take(order), np.bincount(homes, minlength=buckets))


def _columns(rows: Rows, sizes: np.ndarray) -> Iterator[tuple[int, Dealt]]:
    """`rows` fill a grid's cells, which have these sizes, line by line. Gives each used column."""
    starts = sizes.cumsum().reshape(sizes.shape) - sizes
    for column in np.flatnonzero(sizes.any(0)).tolist():
        first, own = starts[:, column], sizes[:, column]
        if isinstance(rows, pa.Table):  # a slice would be pickled with the whole table
            yield column, Dealt(rows.take(ranges(first, own)), own)
        elif len(own) == 1:
            yield column, Dealt(rows[first[0] : first[0] + own[0]], own)
        else:
            yield column, Dealt(rows.take(ranges(first, own), axis=0), own)


def _joined(pieces: list[Rows]) -> Rows:
    if isinstance(pieces[0], pa.Table):
        return pa.concat_tables(pieces).combine_chunks()
    return np.concatenate(pieces)


def shuffle(
    cluster: Cluster,
    tasks: Sequence[Any],
    scatter: Callable[[Any], Iterable[Dealt]],
    buckets: int,
    gather: Callable[[int, Iterator[Rows]], Any],
    in_order: bool = False,
) -> list[Any]:
    """Each bucket's result. Its rows stream in any order, or are held to come in the tasks'."""
    routes = Routes(len(tasks), buckets)
    side, across = routes.side, routes.tiles_across

    def to_buckets(numbered: tuple[int, Any]) -> Iterator[tuple[int, tuple[int, Rows]]]:
        number, task = numbered
        for rows, sizes in scatter(task):
            for bucket, piece in _columns(rows, sizes[None]):
                yield bucket, (number, piece.rows)

    def to_relays(numbered: tuple[int, Any]) -> Iterator[tuple[int, tuple[int, Dealt]]]:
        number, task = numbered
        for rows, sizes in scatter(task):
            grid = np.pad(sizes, (0, side * across - buckets)).reshape(side, across)
            for column, piece in _columns(rows, grid):
                yield number // side * across + column, (number, piece)

    def forward(relay: int, sent: Iterator[Any]) -> Iterator[tuple[int, tuple[int, Rows]]]:
        if not (held := [piece for _, piece in sorted(sent, key=itemgetter(0))]):
            return
        rows, grid = _joined([piece.rows for piece in held]), np.stack([p.sizes for p in held])
        held.clear()
        for place, piece in _columns(rows, grid):
            yield place * across + relay % across, (relay, piece.rows)

    def receive(bucket: int, sent: Iterator[tuple[int, Rows]]) -> Any:
        pieces = sorted(sent, key=itemgetter(0)) if in_order else sent
        return gather(bucket, (rows for _, rows in pieces))

    numbered = list(enumerate(tasks))
    if routes.is_direct:
        return cluster.shuffle(numbered, to_buckets, buckets, receive)
    return cluster.shuffle(numbered, to_relays, buckets, receive, Relays(routes.relays, forward))
