"""A table of more than 2³¹ values, from a word2vec file. It needs 26 GB of disk."""

import filecmp
import resource
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import Bench, header, row

import wordgauss

WORDS, DIM, BLOCK = 7_200_000, 300, 20_000
ASKED = f"word{WORDS - 1}"


def _means(start: int) -> np.ndarray:
    return np.random.default_rng(start).random((BLOCK, DIM), np.float32) - np.float32(0.5)


def _write(file: Path) -> list[str]:
    """Returns the last word's ten neighbours, found with no help from wordgauss."""
    asked, cosines = _means(WORDS - BLOCK)[-1], []
    with file.open("wb") as out:
        out.write(b"%d %d\n" % (WORDS, DIM))
        for start in range(0, WORDS, BLOCK):
            means = _means(start)
            out.writelines(b"word%d %s\n" % (n, m.tobytes()) for n, m in enumerate(means, start))
            cosines.append(means @ asked / np.linalg.norm(means, axis=1))
    return [f"word{n}" for n in np.argsort(-np.concatenate(cosines))[1:11]]


@contextmanager
def _step(name: str) -> Iterator[None]:
    """Resident memory counts the mapped file's pages too."""
    started, unit = time.perf_counter(), 1 if sys.platform == "darwin" else 1024
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    row(name, f"{time.perf_counter() - started:.3f}", peak / 1e9)


def _steps(file: Path, expected: list[str]) -> None:
    folder, exported = file.with_name("model"), file.with_name("exported")
    with _step("load the word2vec file"):
        model = wordgauss.load(file)
    with _step("save"):
        model.save(folder)
    del model
    with _step("load the model"):
        model = wordgauss.load(folder)
    for name in ("most_similar", "most_similar again"):
        with _step(name):
            assert [word for word, _ in model.most_similar(ASKED)] == expected
    with _step("neighbors"):
        assert model.neighbors(ASKED)["neighbor"].to_pylist() == expected
    with _step("export word2vec-binary"):
        wordgauss.export(model, "word2vec-binary", exported)
    assert filecmp.cmp(exported, file, shallow=False)
    exported.unlink()
    with _step("export parquet"):
        wordgauss.export(model, "parquet", exported)
    groups = pq.ParquetFile(exported)
    last = groups.read_row_group(groups.num_row_groups - 1)["means"][-1].as_py()
    assert last == _means(WORDS - BLOCK)[-1:].tolist()
    exported.unlink()
    file.unlink()
    del model, groups
    with _step("train from it, as --init-from"):
        text = [[ASKED, "new", f"word{n % 7}"] for n in range(3000)]
        plain = {"breadth": "learned", "subwords": False, "device": "cpu"}
        model = wordgauss.fit(text, init_from=folder, out=file.with_name("next"), **plain)
    assert len(model) == WORDS + 1
    before, after = _means(WORDS - BLOCK)[-2], model[f"word{WORDS - 2}"]
    assert np.allclose(after / np.linalg.norm(after), before / np.linalg.norm(before), atol=1e-6)


def save_load_and_ask(bench: Bench) -> None:
    folder = bench.fresh("large-table")
    try:
        expected = _write(folder / "vectors.bin")
        header(f"{WORDS:,} x {DIM}", "s", "peak GB so far")
        with ProcessPoolExecutor(
            1, get_context("spawn")
        ) as alone:  # or earlier suites set the peak
            alone.submit(_steps, folder / "vectors.bin", expected).result()
    finally:
        shutil.rmtree(folder)
