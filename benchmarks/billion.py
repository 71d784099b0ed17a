"""One epoch on a billion words and on a tenth of them, through Spark and Ray."""

import gzip
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil
from harness import ON_CPUS, PREPARE, WORDGAUSS, Bench, header, row

from wordgauss.formats.dataset import Dataset

WORDS = 10**9
RARE_COUNT = 10  # words seen less often than this get new names in each copy of the corpus
_FINISHED = re.compile(r"(.+?): 100%.* in ([\d.]+) s")


class Run(NamedTuple):
    counts: dict[str, int]
    stages: dict[str, float]
    seconds: float
    memory: int  # the peak of resident bytes, summed over all processes
    disk: int  # the largest fall in free bytes, of the work folder or of temporary files


def copies_of(bench: Bench, copies: int) -> Path:
    """A folder of copies, each with its rare words renamed. They are kept for the next call."""
    store = bench.work / f"copies-{zlib.crc32(bench.text):08x}"
    store.mkdir(parents=True, exist_ok=True)
    files = [store / f"{copy}.txt.gz" for copy in range(copies)]
    if missing := [copy for copy, file in enumerate(files) if not file.exists()]:
        lines = bench.text.splitlines()
        counts = Counter(word for line in lines for word in line.split())
        marked = b"\n".join(
            b" ".join([w + b"\0" if counts[w] < RARE_COUNT else w for w in line.split()])
            for line in lines
        )
        for copy in missing:
            (store / "partial").write_bytes(gzip.compress(marked.replace(b"\0", b"%d" % copy), 1))
            (store / "partial").rename(files[copy])
    folder = bench.fresh(f"corpus-x{copies}")
    for file in files:
        os.link(file, folder / file.name)
    return folder


def _stage_seconds(messages: IO[str]) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for line in messages:
        print(line, end="", file=sys.stderr, flush=True)
        if finished := _FINISHED.match(line):
            seconds[finished[1]] = seconds.get(finished[1], 0) + float(finished[2])
    return seconds


def _resident(process: psutil.Process) -> int:
    held = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                held += member.memory_info().rss
    return held


def _run(bench: Bench, copies: int) -> Run:
    """The model stays. The dataset goes, unless the run fails: the printed command resumes it."""
    corpus, out = copies_of(bench, copies), bench.fresh(f"run-x{copies}")
    options = *PREPARE, *ON_CPUS, "--dim", 50, "--epochs", 1, "--engine", "ray"
    command = [*WORDGAUSS, *map(str, ("run", corpus, "--out", out, *options))]
    print(*command, file=sys.stderr, flush=True)
    free = {place: shutil.disk_usage(place).free for place in (out, tempfile.gettempdir())}
    started, memory, disk = time.perf_counter(), 0, 0
    with (
        psutil.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process,
        ThreadPoolExecutor(1) as reader,
    ):
        stages = reader.submit(_stage_seconds, process.stderr)
        while process.poll() is None:
            memory = max(memory, _resident(process))
            disk = max(disk, *(free[place] - shutil.disk_usage(place).free for place in free))
            time.sleep(0.3)
        seconds = time.perf_counter() - started
    print(f"{seconds:.0f} s, {memory / 1e9:.1f} GB, {disk / 1e9:.1f} GB of disk", file=sys.stderr)
    if process.returncode:
        raise SystemExit("wordgauss run failed")
    counts = Dataset.open(out).counts
    shutil.rmtree(out / "dataset")
    return Run(counts, stages.result(), seconds, memory, disk)


def beside_a_tenth(bench: Bench, copies: int | None = None) -> None:
    copies = copies or math.ceil(WORDS / sum(len(line.split()) for line in bench.text.splitlines()))
    copies_of(bench, copies)  # before the room is measured
    tenth = max(round(copies / 10), 1)
    small = _run(bench, tenth)
    fitting = tenth * shutil.disk_usage(bench.work).free // max(small.disk, 1)
    if fitting < copies:
        print(f"the disk holds only {fitting} of the {copies} copies\n", flush=True)
    runs = small, _run(bench, min(copies, fitting))
    per_word = [run.seconds / run.counts["tokens"] for run in runs]
    header("", "a tenth", "all")
    for name, count in (("words", "tokens"), ("vocabulary", "vocabulary")):
        row(name, *(f"{run.counts[count]:,}" for run in runs))
    for name in small.stages | runs[1].stages:
        row(f"{name}, s", *(run.stages.get(name, "") for run in runs))
    row("whole job, s", *(run.seconds for run in runs))
    row("microseconds a word", *(f"{seconds * 1e6:.2f}" for seconds in per_word))
    row("against the tenth's", *(f"{seconds / per_word[0]:.2f}" for seconds in per_word))
    row("peak memory, GB", *(run.memory / 1e9 for run in runs))
    row("peak disk, GB", *(run.disk / 1e9 for run in runs))
