"""What every task of finishing is given, and how it reads the results of earlier ones.

A task's result is a NumPy .npz file, which holds a CRC-32 of each array. Tasks are cut by the
dataset alone and their results are read in order, so a model does not depend on where they ran.
"""

import ctypes
import io
import threading
import zipfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import numpy as np
import pyarrow as pa

from wordgauss.errors import DamagedResultError
from wordgauss.storage.locations import Location
from wordgauss.training.models.gaussian.defaults import GaussianSettings

WORK = "_finishing"  # in a model's folder, until the model is whole
BLOCK_FLOATS = 2**19  # temporary memory against the number of calls; not tuned
# Bytes to read ahead, which trade requests to an object store against waste. Not tuned.
_WHOLE_READ_AHEAD = 2**24
_PIECE_READ_AHEAD = 2**16

Held = TypeVar("Held")
# A task's result: arrays by name. A generator can let each go once it is written.
Arrays = Iterable[tuple[str, Any]]

_held: dict[tuple[Hashable, ...], Any] = {}
_loading = threading.Lock()


def release() -> None:
    """Drop what this process holds for its tasks, and give the memory back."""
    _held.clear()
    pa.default_memory_pool().release_unused()
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if malloc_trim:  # glibc keeps what is freed
        malloc_trim(0)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut an array [rows, width] into runs of rows whose temporary copies are small."""
    step = max(BLOCK_FLOATS // max(width, 1), 1)
    for start in range(0, rows, step):
        yield slice(start, min(start + step, rows))


def concatenated(parts: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
    """Join the first arrays of all `parts`, then their second arrays, and so on."""
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def _save(file: IO[bytes], values: Any) -> None:
    """As `np.save`, which would first copy the array while it held Python's lock."""
    array = np.asarray(values, order="C")
    np.lib.format.write_array_header_2_0(file, np.lib.format.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)


@dataclass(frozen=True)
class Job:
    """One run of finishing. It is small, since every task is sent a copy."""

    settings: GaussianSettings
    dataset: Location
    words: int  # of the dataset. They come first, and then those that only an earlier model has
    tokens: int
    subsample: float  # the dataset's
    out: Location
    run: str  # unique, so that a process never gives one run what it holds for another

    def file(self, step: str, number: int = 0) -> Location:
        return self.out / WORK / step / f"{number:06}.npz"

    def done(self, step: str) -> list[int]:
        """The numbers of the step's tasks that have stored a result."""
        entries = self.file(step).parent.entries()
        names = [entry.base_name for entry in entries if entry.size]
        return [int(name.removesuffix(".npz")) for name in names if name.endswith(".npz")]

    def write(self, step: str, number: int, arrays: Arrays) -> None:
        with (
            self.file(step, number).create(streamed=True) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            for name, array in arrays:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _save(member, array)
                del array  # before the generator makes the next

    def read(self, step: str, *names: str, number: int = 0, is_piece: bool = False) -> list[Any]:
        """Some arrays of one task's result. `is_piece` says that they are a small part of it."""
        file = self.file(step, number)
        ahead = _PIECE_READ_AHEAD if is_piece or file.is_local else _WHOLE_READ_AHEAD
        try:
            with io.BufferedReader(file.open(), ahead) as raw, np.lib.npyio.NpzFile(raw) as arrays:
                return [arrays[name] for name in names]
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise DamagedResultError(f"{file} is damaged") from error

    def each(self, step: str, *names: str, is_piece: bool = False) -> Iterator[list[Any]]:
        """Those arrays from each of the step's tasks, in order."""
        for number in self.done(step):
            yield self.read(step, *names, number=number, is_piece=is_piece)

    def joined(self, step: str, *names: str, is_piece: bool = False) -> list[np.ndarray]:
        """Each of those arrays, joined over the step's tasks."""
        return concatenated(self.each(step, *names, is_piece=is_piece))

    def held(self, load: Callable[..., Held], *arguments: Hashable) -> Held:
        """`load(job, *arguments)`, which a process calls once for all its tasks.

        Only the last result is held.
        """
        key = self.run, f"{load.__module__}.{load.__name__}", *arguments
        with _loading:
            if key not in _held:
                release()
                _held[key] = load(self, *arguments)
            return _held[key]
