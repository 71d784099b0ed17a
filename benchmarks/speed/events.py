"""Events in random order, grouped with --group-by: whether it is right, and in how much memory.

The CPU seconds leave out Spark's own processes, which the command does not wait for.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import THREADS, Bench, Cost, command, header, row

from wordgauss.formats.dataset import Dataset

EVENTS = 5 * 10**6
_EVENTS_PER_USER = 25  # on average
_ITEMS = 20_000
_TIMES = 1000  # few, so that some of a user's events tie
_ROW_GROUP = 250_000
_SCHEMA = pa.schema({"user": pa.int64(), "item": pa.string(), "time": pa.int64()})
_GROUPING = ("--group-by", "user", "--order-by", "time", "--text-column", "item")
ENGINES = {
    "in process": ("--engine", "local"),
    "Spark": ("--master", f"local[{THREADS}]"),
}


def write_events(file: Path, count: int) -> None:
    """One user has a fiftieth of the events, and items follow Zipf's law."""
    random = np.random.default_rng(0)
    names = pa.array([f"item{number}" for number in range(_ITEMS)])
    with pq.ParquetWriter(file, _SCHEMA) as writer:
        for _ in range(count // _ROW_GROUP):
            users = random.integers(count // _EVENTS_PER_USER, size=_ROW_GROUP)
            users[::50] = 77
            items = (_ITEMS ** random.random(_ROW_GROUP)).astype(int)
            times = random.integers(_TIMES, size=_ROW_GROUP)
            writer.write_table(pa.table([users, names.take(items), times], _SCHEMA))


def write_plainly(events_file: Path, file: Path) -> None:
    """The same lines as a text file, by one stable sort of the whole table."""
    events = pq.read_table(events_file).sort_by([("user", "ascending"), ("time", "ascending")])
    _, starts = np.unique(events["user"], return_index=True)
    lines = pa.ListArray.from_arrays(
        np.append(starts, len(events)), events["item"].combine_chunks()
    )
    file.write_text("".join(f"{line}\n" for line in pc.binary_join(lines, " ").to_pylist()))


def grouped(file: Path, out: Path, engine: str) -> Cost:
    return command("prepare", file, "--out", out, *_GROUPING, *ENGINES[engine])


def same_as_plain_lines(bench: Bench) -> None:
    """The whole of prepare, on each engine, against the dataset of the plain file."""
    folder = bench.fresh("events")
    write_events(folder / "events.parquet", EVENTS)
    write_plainly(folder / "events.parquet", folder / "plain.txt")
    plain = command(
        "prepare", folder / "plain.txt", "--out", folder / "plain", *ENGINES["in process"]
    )
    checksums = Dataset.open(folder / "plain").manifest["shards"]
    header("input", "engine", "CPU seconds", "peak GB", "same shards")
    row("plain lines", "in process", plain.cpu_seconds, f"{plain.peak_gb:.2f}", "")
    for engine in ENGINES:
        cost = grouped(folder / "events.parquet", folder / engine, engine)
        is_same = Dataset.open(folder / engine).manifest["shards"] == checksums
        row("events", engine, cost.cpu_seconds, f"{cost.peak_gb:.2f}", is_same)


def tenfold_memory(bench: Bench) -> None:
    """The whole of prepare, at two sizes."""
    header("events", "engine", "CPU seconds", "peak GB")
    for count in (EVENTS, 10 * EVENTS):
        folder = bench.fresh("events")
        write_events(folder / "events.parquet", count)
        for engine in ENGINES:
            cost = grouped(folder / "events.parquet", folder / engine, engine)
            row(f"{count:,}", engine, cost.cpu_seconds, f"{cost.peak_gb:.2f}")
