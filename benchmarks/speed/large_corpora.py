"""The whole job on many copies of the corpus. Rare words are renamed, so the vocabulary grows."""

import gzip
import math
import os
import shutil
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import ON_CPUS, PREPARE, TRAIN, Bench, Cost, command, header, row

import wordgauss
from wordgauss.formats.dataset import Dataset

RARE_COUNT = 10  # words seen less often than this get new names in each copy of the corpus
_COPY_NUMBER = b"\0"  # stands after a rare word, where each copy puts its number


class Run(NamedTuple):
    counts: dict[str, int]  # the dataset's
    cost: Cost

    @property
    def microseconds_a_word(self) -> float:
        return 1e6 * self.cost.seconds / self.counts["tokens"]


def _with_rare_words_marked(text: bytes) -> bytes:
    lines = text.splitlines()
    counts = Counter(word for line in lines for word in line.split())
    marked = {word: word + _COPY_NUMBER for word, count in counts.items() if count < RARE_COUNT}
    return b"\n".join(
        b" ".join([marked.get(word, word) for word in line.split()]) for line in lines
    )


def _copies_of(bench: Bench, copies: int) -> Path:
    """A folder with this many copies of the corpus. They are kept for the next call."""
    store = bench.work / f"copies-{zlib.crc32(bench.text):08x}"
    store.mkdir(parents=True, exist_ok=True)
    files = [store / f"{copy}.txt.gz" for copy in range(copies)]
    missing = [copy for copy, file in enumerate(files) if not file.exists()]
    if missing:
        marked = _with_rare_words_marked(bench.text)
        partial = store / "partial"
        for copy in missing:
            partial.write_bytes(gzip.compress(marked.replace(_COPY_NUMBER, b"%d" % copy), 1))
            partial.rename(files[copy])
    folder = bench.fresh(f"corpus-x{copies}")
    for file in files:
        os.link(file, folder / file.name)
    return folder


def tenfold_corpus(bench: Bench) -> None:
    """In this process."""
    header("corpus", "vocabulary", "whole job, s", "training, s", "peak GB")
    for name, corpus in (("once", bench.corpus), ("ten times", _copies_of(bench, 10))):
        out = bench.fresh("run")
        cost = command("run", corpus, "--out", out, *PREPARE, *TRAIN, "--engine", "local")
        model = wordgauss.load(out)
        row(name, len(model), cost.seconds, model.record["train_seconds"], cost.peak_gb)
        shutil.rmtree(out)


def spark_prepare(bench: Bench) -> None:
    """`prepare` on Spark, on ten copies of the corpus."""
    corpus = _copies_of(bench, bench.copies or 10)
    Dataset.open(bench.dataset)  # making it compiles the loops, which no timed run should

    def measure(release: str) -> tuple[float, ...]:
        out = bench.fresh("run")
        options = ("--out", out, *PREPARE, "--engine", "spark")
        cost = command("prepare", corpus, *options, program=bench.releases[release], disk=out)
        shutil.rmtree(out)
        return cost.seconds, cost.peak_gb, cost.peak_disk_gb

    header("", "s", "peak memory, GB", "peak disk, GB")
    bench.compare(measure)


def _one_epoch(bench: Bench, copies: int) -> Run:
    """The model stays. The dataset goes, unless the run fails: the printed command resumes it."""
    corpus = _copies_of(bench, copies)
    out = bench.fresh(f"run-x{copies}")
    options = (*PREPARE, *ON_CPUS, "--dim", 50, "--epochs", 1, "--engine", "ray")
    cost = command("run", corpus, "--out", out, *options, disk=out)
    counts = Dataset.open(out).counts
    shutil.rmtree(out / "dataset")
    return Run(counts, cost)


def billion_words(bench: Bench) -> None:
    """One epoch through Spark and Ray, on a tenth of the words and then on all."""
    words = sum(len(line.split()) for line in bench.text.splitlines())
    copies = bench.copies or math.ceil(10**9 / words)
    _copies_of(bench, copies)  # before the free room is measured
    tenth_copies = max(round(copies / 10), 1)
    tenth = _one_epoch(bench, tenth_copies)
    free_gb = shutil.disk_usage(bench.work).free / 1e9
    fitting = int(tenth_copies * free_gb / max(tenth.cost.peak_disk_gb, 1e-9))
    if fitting < copies:
        print(f"the disk holds only {fitting} of the {copies} copies\n", flush=True)
    whole = _one_epoch(bench, min(copies, fitting))

    runs = (tenth, whole)
    header("", "a tenth", "all")
    row("words", *(f"{run.counts['tokens']:,}" for run in runs))
    row("vocabulary", *(f"{run.counts['vocabulary']:,}" for run in runs))
    for stage in tenth.cost.stage_seconds | whole.cost.stage_seconds:
        row(f"{stage}, s", *(run.cost.stage_seconds.get(stage, "") for run in runs))
    row("whole job, s", *(run.cost.seconds for run in runs))
    row("microseconds a word", *(f"{run.microseconds_a_word:.2f}" for run in runs))
    row("peak memory, GB", *(run.cost.peak_gb for run in runs))
    row("peak disk, GB", *(run.cost.peak_disk_gb for run in runs))
