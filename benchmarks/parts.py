"""Single steps, each timed in a new process, beside the baseline's."""

import numpy as np
import pyarrow as pa
from harness import Bench, header, row

import wordgauss
from wordgauss.formats.model_files import with_columns, write_embeddings
from wordgauss.formats.storage import Location

_DECODING = """
import sys, time
from wordgauss.formats.dataset import Dataset
from wordgauss.training.models.gaussian.feed import Feed
dataset = Dataset.open(sys.argv[1])
feed, started = Feed(dataset, 0, 0), time.perf_counter()
records = sum(len(feed._read(n).heads) for n in range(len(dataset.shards("samples"))))
print(records / (time.perf_counter() - started) / 1e6)
"""
_INFERRING = """
import psutil, sys, time, wordgauss
model = wordgauss.load(sys.argv[1])
model.most_similar("river")
before, started = psutil.Process().memory_info().rss, time.perf_counter()
model.infer("unrecapitalizing")
first = time.perf_counter()
model.infer("prerivered")
print(first - started, time.perf_counter() - first)
print((psutil.Process().memory_info().rss - before) / 1e6)
"""


def decoding(bench: Bench) -> None:
    header("", "millions of records a second, read and decoded on one core")
    for name, [speed] in zip(
        ("ours", "baseline"), bench.in_each_release(_DECODING, bench.dataset), strict=False
    ):
        row(name, speed)


def enlarged(model: wordgauss.Model, size: int) -> pa.Table:
    """Its words, and then compounds of them, each with its second word's numbers."""
    words, random = model.index_to_key, np.random.default_rng(0)
    rows = dict(model.key_to_index)
    while len(rows) < size:
        for first, second in random.integers(len(words), size=(size - len(rows), 2)).tolist():
            rows.setdefault(words[first][:4] + words[second], second)
    table = model.to_arrow().take(list(rows.values()))
    return with_columns(table, {"word": pa.array(list(rows))})


def first_infer(bench: Bench) -> None:
    model, file = bench.trained(finished=True), bench.fresh("infer") / "embeddings.arrow"
    header("words", "", "the first, s", "the second, s", "added MB")
    for size in (len(model), 700_000):
        write_embeddings(Location.of(file), enlarged(model, size))
        for name, figures in zip(
            ("ours", "baseline"), bench.in_each_release(_INFERRING, file), strict=False
        ):
            row(size, name, *(f"{figure:.2f}" for figure in figures))
