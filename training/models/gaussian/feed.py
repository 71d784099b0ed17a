"""Sample shards, decoded ahead of the kernel and kept in a cache of bounded size."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import CONTEXTS, NO_WORD, Dataset, flat_ids, read_shard_by
from wordgauss.formats.plain_lists import NotPlainError, plain_lists
from wordgauss.training.kernels import Records
from wordgauss.training.kernels.table import as_tensor
from wordgauss.training.models.gaussian.shares import Ranges

READ_AHEAD = 4  # shards


class DeviceCache(NamedTuple):
    """Where kept shards go first, so that later epochs cost the host nothing."""

    device: str
    room: int  # bytes


def _pad(ids: np.ndarray, offsets: np.ndarray | None, out: np.ndarray) -> int:
    """Write lists into the first rows of `out`, and return their number. See `plain_lists`."""
    width, row = out.shape[1], f"V{4 * out.shape[1]}"  # a row is copied as one value
    if offsets is not None and len(short := np.flatnonzero((lengths := np.diff(offsets)) != width)):
        is_id = np.ones(len(lengths) * width, bool)
        is_id.reshape(-1, width)[short] = np.arange(width) < lengths[short, None]
        padded = np.full(len(is_id), NO_WORD, np.int32)
        padded[is_id], ids = ids, padded
    out[: len(ids) // width].view(row)[:, 0] = ids.view(row)
    return len(ids) // width


def decode(content: pa.Buffer, negatives: int) -> Records:
    file, heads = pq.ParquetFile(content), 1 + CONTEXTS
    rows = file.metadata.num_rows
    block = np.empty(rows * (heads + negatives), np.int32)  # large enough for NumPy's huge pages
    records = Records(*(ids.reshape(rows, -1) for ids in np.split(block, [rows * heads])))
    records.heads[:, 0] = file.read(["word"], use_threads=False)["word"].to_numpy()
    for name, out in (("contexts", records.heads[:, 1:]), ("negatives", records.negatives)):
        try:
            pages = list(
                plain_lists(memoryview(content).cast("B"), file.metadata, name, out.shape[1])
            )
        except NotPlainError:
            pages = [flat_ids(file.read([name], use_threads=False)[name])]
        for page in pages:
            out = out[_pad(*page, out) :]
        if len(out):
            raise ValueError("it has too few lists")
    return records


class Feed:
    def __init__(
        self,
        dataset: Dataset,
        seed: int,
        cache_bytes: int,
        readers: int = 1,
        on_device: DeviceCache | None = None,
    ) -> None:
        self._on_device = on_device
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
            records = read_shard_by(
                partial(decode, negatives=dataset.settings["negatives"]), dataset.folder, shard
            )
        except (ValueError, KeyError) as error:
            raise WordgaussError(f"{dataset.folder / shard.path} is not a sample shard") from error
        words = dataset.counts["vocabulary"]
        if len(records.heads) != shard.rows or any(ids.max() >= words for ids in records):
            raise WordgaussError(f"{dataset.folder / shard.path} belongs to another dataset")
        return records

    def _upload(self, device: str, number: int) -> Records:
        return Records(*(as_tensor(ids).to(device) for ids in self._read(number)))

    def _request(self, number: int) -> Future[Records]:
        if number not in self._kept and number not in self._passing:
            size = (
                4 * self._shards[number].rows * (1 + CONTEXTS + self._dataset.settings["negatives"])
            )
            fits = size <= self._room
            self._room -= size * fits
            read = self._read
            if fits and (cache := self._on_device) and size <= cache.room:
                self._on_device = cache._replace(room=cache.room - size)
                read = partial(self._upload, cache.device)
            (self._kept if fits else self._passing)[number] = self._pool.submit(read, number)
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
            yield Records(heads[start : start + size], negatives[source : source + size])
            start += size

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
