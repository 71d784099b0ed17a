"""Sample shards, decoded ahead of the kernel and kept in a cache of bounded size."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import CONTEXTS, NO_WORD, Dataset, flat_ids, read_shard
from wordgauss.training.kernels import Records
from wordgauss.training.models.gaussian.shares import Ranges

READ_AHEAD = 4  # shards


def _pad(column: pa.ChunkedArray, out: np.ndarray) -> None:
    ids, offsets = flat_ids(column)
    if len(ids) < out.size:
        lengths = np.diff(offsets)
        short = np.flatnonzero(lengths < out.shape[1])
        ids = np.insert(ids, np.repeat(offsets[short + 1], out.shape[1] - lengths[short]), NO_WORD)
    out[:] = ids.reshape(out.shape)


def decode(table: pa.Table, negatives: int) -> Records:
    rows, heads = len(table), 1 + CONTEXTS
    block = np.empty(rows * (heads + negatives), np.int32)  # large enough for NumPy's huge pages
    records = Records(*(ids.reshape(rows, -1) for ids in np.split(block, [rows * heads])))
    records.heads[:, 0] = table["word"].to_numpy()
    _pad(table["contexts"], records.heads[:, 1:])
    _pad(table["negatives"], records.negatives)
    return records


class Feed:
    def __init__(
        self, dataset: Dataset, seed: int, cache_bytes: int, readers: int = 1, sharing: int = 1
    ) -> None:
        """Runs of `sharing` records take the same negatives, whose rows then stay in the cache."""
        self._sharing = sharing
        self._dataset, self._seed, self._room = dataset, seed, cache_bytes
        self._shards = dataset.shards("samples")
        self._starts = np.cumsum([0, *(shard.rows for shard in self._shards)])
        self._pool = ThreadPoolExecutor(readers)
        self._read_ahead = READ_AHEAD * readers
        # Epochs come round in the same order, so evicting would lose each shard before its reuse.
        self._kept: dict[int, Future[Records]] = {}
        self._passing: dict[int, Future[Records]] = {}

    def _read(self, number: int) -> Records:
        dataset, shard = self._dataset, self._shards[number]
        try:
            records = decode(read_shard(dataset.folder, shard), dataset.settings["negatives"])
        except (ValueError, KeyError) as error:
            raise WordgaussError(f"{dataset.folder / shard.path} is not a sample shard") from error
        words = dataset.counts["vocabulary"]
        if len(records.heads) != shard.rows or any(ids.max() >= words for ids in records):
            raise WordgaussError(f"{dataset.folder / shard.path} belongs to another dataset")
        return records

    def _request(self, number: int) -> Future[Records]:
        if number not in self._kept and number not in self._passing:
            size = (
                4 * self._shards[number].rows * (1 + CONTEXTS + self._dataset.settings["negatives"])
            )
            fits = size <= self._room
            self._room -= size * fits
            (self._kept if fits else self._passing)[number] = self._pool.submit(self._read, number)
        return self._kept.get(number) or self._passing[number]

    def _pieces(self, ranges: Ranges) -> Iterator[tuple[int, int, int]]:
        """Each shard that `ranges` cover, with the rows covered."""
        for start, stop in ranges:
            number = int(self._starts.searchsorted(start, "right")) - 1
            while self._starts[number] < stop:
                first, end = self._starts[number : number + 2]
                yield number, int(max(start, first) - first), int(min(stop, end) - first)
                number += 1

    def take(self, ranges: Ranges, epoch: int, upcoming: Ranges) -> Iterator[Records]:
        """The records in `ranges`. Reading goes on into `upcoming`, which starts with them."""
        ahead = (number for number, _, _ in self._pieces(upcoming))
        wanted = deque(islice(ahead, self._read_ahead), maxlen=1 + self._read_ahead)
        for piece in self._pieces(ranges):
            wanted.extend(islice(ahead, 1))
            self._passing = {n: shard for n, shard in self._passing.items() if n in wanted}
            for number in wanted:
                self._request(number)
            yield from self._dealt(*piece, epoch)

    def _dealt(self, number: int, start: int, stop: int, epoch: int) -> Iterator[Records]:
        """Each epoch pairs a record with another record's negatives, by rotating the shard's."""
        heads, negatives = self._request(number).result()
        random = np.random.default_rng([self._seed, epoch, number])
        shift = int(random.integers(len(heads))) if epoch else 0
        while start < stop:
            source = (start + shift) % len(heads)
            size = min(stop - start, len(heads) - source)
            dealt = negatives[source : source + size : self._sharing]
            if self._sharing > 1:
                dealt = dealt.repeat(self._sharing, axis=0)[:size]
            yield Records(heads[start : start + size], dealt)
            start += size

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
