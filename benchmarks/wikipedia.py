"""The Wikipedia dump in gensim's wheel: reading it beside gensim, and what is learned from it."""

import bz2
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness import ON_CPUS, THREADS, Bench, command, header, row

import wordgauss
from wordgauss.pipeline import prepare

DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
WORDS = "war", "film", "acid", "president", "king", "river"


def _repeated(dump: Path, copies: int, folder: Path) -> Path:
    """As one bzip2 stream, which is the harder kind to share."""
    head, start, pages = bz2.decompress(dump.read_bytes()).partition(b"<page>")
    pages, end, _ = (start + pages).rpartition(b"</mediawiki>")
    (folder / DUMP).write_bytes(bz2.compress(head + pages * copies + end))
    return folder / DUMP


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of CPU time in this process and its children."""
    before = os.times()
    work()
    *cpu, elapsed = np.subtract(os.times(), before)
    return elapsed, sum(cpu)


def beside_gensim(bench: Bench) -> None:
    """Both go from the compressed file to tokens. They take turns."""
    from gensim.corpora import WikiCorpus
    from gensim.test.utils import datapath

    def ours(file: Path) -> None:
        prepare(file, bench.fresh("wiki"), until="tokenize", engine="local", threads=THREADS)

    def theirs(processes: int, file: Path) -> None:
        sum(map(len, WikiCorpus(str(file), dictionary={}, processes=processes).get_texts()))

    dump = Path(datapath(DUMP))
    ways = {f"gensim, processes={n}": partial(theirs, n) for n in range(1, THREADS + 1)}
    ways["wordgauss"] = ours
    header("dump", "", "reading, s", "CPU, s", "time / ours")
    for name, file in (("once", dump), ("six times", _repeated(dump, 6, bench.fresh("dump")))):
        turns = [[_seconds(partial(way, file)) for way in ways.values()] for _ in range(3)]
        medians = np.median(turns, axis=0)
        for way, (seconds, cpu) in zip(ways, medians, strict=True):
            row(name, way, seconds, cpu, seconds / medians[-1, 0])

    command("run", dump, "--out", out := bench.fresh("wiki"), *ON_CPUS)
    model = wordgauss.load(out)
    print("\nThe 200 most frequent words:", *model.index_to_key[:200], end="\n\n")
    header("word", "nearest")
    for word in WORDS:
        row(word, ", ".join(near for near, _ in model.most_similar(word, topn=6)))
