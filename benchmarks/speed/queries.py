"""Loading a model and asking it: searches beside gensim, `infer`, and the explorer's page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from gensim.models import KeyedVectors
from harness import TRAIN, Bench, command, header, ratios, row, script_medians, timed

import wordgauss
from wordgauss.formats.model_files import (
    column_array,
    embedding_table,
    with_columns,
    write_embeddings,
)
from wordgauss.storage.locations import Location

WORDS = 1_000_000  # in the random table that is searched
DIM = 50

_INFERRING = """
import psutil, sys, time, wordgauss
model = wordgauss.load(sys.argv[1])
model.most_similar("river")
memory_before = psutil.Process().memory_info().rss
started = time.perf_counter()
model.infer("unrecapitalizing")
first = time.perf_counter()
model.infer("prerivered")
print(first - started, time.perf_counter() - first)
print((psutil.Process().memory_info().rss - memory_before) / 1e6)
"""
_ASKING = """
import statistics, sys, time, threadpoolctl, wordgauss
model = wordgauss.load(sys.argv[1])
threadpoolctl.threadpool_limits(1)

def milliseconds(metric):
    started = time.process_time()
    model.most_similar("word7", metric=metric)
    return 1000 * (time.process_time() - started)

turns = [[milliseconds(metric) for metric in ("cosine", "el", "kl")] for _ in range(9)]
print(*map(statistics.median, zip(*turns)))
"""
_LOADING = """
import sys, time, wordgauss
from wordgauss.formats import vectors  # imports are not to be timed
started = time.perf_counter()
model = wordgauss.load(sys.argv[1], limit=100_000)
print(time.perf_counter() - started)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def _median_seconds(ours: Callable[[], Any], theirs: Callable[[], Any], repeats: int) -> np.ndarray:
    """The two calls take turns, so that a slow spell of the machine falls on both."""
    turns = [[timed(call)[1] for call in (ours, theirs)] for _ in range(repeats)]
    return np.median(turns, axis=0)


def _random_table(covariance: str) -> pa.Table:
    random = np.random.default_rng(0)
    words = [f"word{number}" for number in range(WORDS)]
    means = random.standard_normal((WORDS, 1, DIM), np.float32)
    vocabulary = pa.table({"word": words, "count": np.arange(WORDS, 0, -1)})
    arrays = {
        "means": means,
        "covariances": random.uniform(
            0.5, 2, means.shape if covariance == "diagonal" else (WORDS, 1, 1)
        ),
        "weights": np.ones((WORDS, 1)),
    }
    metadata = {
        "model": "word2gauss",
        "energy": "kl",
        "covariance": covariance,
        "tokenizer": "unicode",
    }
    return embedding_table(vocabulary, arrays, metadata)


def _write_random_table(our_file: Path, gensim_file: str) -> None:
    table = _random_table("diagonal")
    write_embeddings(Location.of(our_file), table)
    vectors = KeyedVectors(DIM)
    vectors.add_vectors(table["word"].to_pylist(), column_array(table, "means")[:, 0])
    vectors.save(gensim_file)


def by_energy(bench: Bench) -> None:
    """Spherical rows. The time is the CPU's, on one thread."""
    file = bench.fresh("queries") / "embeddings.arrow"
    write_embeddings(Location.of(file), _random_table("spherical"))
    header("", "cosine, ms", "el, ms", "kl, ms", "el / cosine", "kl / cosine")
    for release, (cosine, *energies) in bench.in_each_release(_ASKING, file).items():
        row(release, cosine, *energies, *ratios(energies, [cosine, cosine]))


def beside_gensim(bench: Bench) -> None:
    folder = bench.fresh("queries")
    our_file = folder / "embeddings.arrow"
    gensim_file = str(folder / "vectors.kv")
    _write_random_table(our_file, gensim_file)

    def load_ours() -> wordgauss.Model:
        return wordgauss.load(our_file)

    def load_theirs() -> KeyedVectors:
        return KeyedVectors.load(gensim_file, mmap="r")

    def compare(name: str, ours: Callable, theirs: Callable, repeats: int) -> None:
        our_ms, their_ms = 1000 * _median_seconds(ours, theirs, repeats)
        row(name, our_ms, their_ms, f"{our_ms / their_ms:.2f}")

    header("", "wordgauss, ms", "gensim, ms", "ours / gensim's")
    compare("load", load_ours, load_theirs, repeats=5)
    compare(
        "load and look up a word",
        lambda: load_ours()["word7"],
        lambda: load_theirs()["word7"],
        repeats=5,
    )
    model = load_ours()
    vectors = load_theirs()
    compare(
        "most_similar",
        lambda: model.most_similar("word7"),
        lambda: vectors.most_similar("word7"),
        repeats=41,
    )
    compare(
        "most_similar by diagonal KL",
        lambda: model.most_similar("word7", metric="kl"),
        lambda: vectors.most_similar("word7"),
        repeats=41,
    )


def many_neighbors(bench: Bench) -> None:
    model = bench.trained()
    vectors = KeyedVectors(model.vector_size)
    vectors.add_vectors(model.index_to_key, model.vectors)
    words = model.index_to_key[::7][:10_000]
    ours, theirs = _median_seconds(
        lambda: model.neighbors(words),
        lambda: [vectors.most_similar(word) for word in words],
        repeats=3,
    )
    header("words", "neighbors, s", "a loop of gensim's most_similar, s", "gensim's / ours")
    row(len(words), f"{ours:.2f}", theirs, theirs / ours)


def _enlarged(model: wordgauss.Model, size: int) -> pa.Table:
    """The model's words, and then compounds of them, each with its second word's numbers."""
    random = np.random.default_rng(0)
    words = model.index_to_key
    rows = dict(model.key_to_index)
    while len(rows) < size:
        for first, second in random.integers(len(words), size=(size - len(rows), 2)).tolist():
            rows.setdefault(words[first][:4] + words[second], second)
    table = model.to_arrow().take(list(rows.values()))
    return with_columns(table, {"word": pa.array(list(rows))})


def first_infer(bench: Bench) -> None:
    """A process's first `infer` also pays for what later ones reuse."""
    model = bench.trained(finished=True)
    file = bench.fresh("infer") / "embeddings.arrow"
    header("words", "", "the first, s", "the second, s", "added MB")
    for size in (len(model), 700_000):
        write_embeddings(Location.of(file), _enlarged(model, size))
        for release, figures in bench.in_each_release(_INFERRING, file).items():
            row(size, release, *(f"{figure:.2f}" for figure in figures))


def limited_load(bench: Bench) -> None:
    """Loading the start of a file must not cost more when the rest is long."""
    file = bench.fresh("limit") / "vectors.vec"
    numbers = " ".join(["0.12345", "-0.6789"] * (DIM // 2))
    header("the first 100,000 words of a text file of", "s", "peak MB")
    for size in (100_000, 2_000_000):
        with file.open("w") as out:
            out.write(f"{size} {DIM}\n")
            out.writelines(f"word{number} {numbers}\n" for number in range(size))
        [[seconds, peak_kb]] = script_medians(_LOADING, file)
        row(size, f"{seconds:.2f}", peak_kb / 1e3)


def explorer(bench: Bench) -> None:
    """Each release writes the page of its own word2gm model. A later run uses the same models."""
    models = {release: bench.work / f"explorer-{release}" for release in bench.releases}
    for release, program in bench.releases.items():
        if not models[release].exists():
            options = ("--out", models[release], "--model", "word2gm", *TRAIN)
            command("train", bench.dataset, *options, program=program)

    def measure(release: str) -> tuple[float, ...]:
        page = bench.fresh("page") / "explorer.html"
        cost = command("explore", models[release], "--out", page, program=bench.releases[release])
        return cost.seconds, cost.cpu_seconds, cost.peak_gb

    header("20,000 words", "s", "CPU s", "peak GB")
    bench.compare(measure)
