"""What the suites share: the settings, the peer, timing and scoring."""

import gzip
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import psutil
import pyarrow as pa

import wordgauss
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import embedding_table
from wordgauss.formats.recipes import UNFINISHED
from wordgauss.storage.locations import Location
from wordgauss.training import check, train
from wordgauss.training.job import plan_for
from wordgauss.training.plan import Plan

T = TypeVar("T")

# The settings that docs/benchmarks.md states, as flags.
THREADS = 2
PREPARE = ("--window", 5, "--min-count", 5, "--subsample", 1e-4, "--negatives", 5)
ON_CPUS = ("--threads", THREADS, "--device", "cpu")
TRAIN = ("--dim", 50, "--epochs", 5, *ON_CPUS)
AS_TRAINED = ("--breadth", "learned", "--no-subwords")  # without the steps after training

WORDGAUSS = (sys.executable, "-m", "wordgauss")
ANALOGY_WORDS = 30_000  # analogies are answered among this many of the most frequent words
_SAMPLING_SECONDS = 0.2  # between two looks at a command's memory
_FINISHED_STAGE = re.compile(r"(?P<name>.+?): 100%.* in (?P<seconds>[\d.]+) s")


class Cost(NamedTuple):
    seconds: float
    peak_gb: float  # resident memory, summed over all processes
    cpu_seconds: float  # also summed over all processes
    stage_seconds: dict[str, float]  # as the command reported them, in order
    peak_disk_gb: float  # the largest fall in free room, at `disk` or for temporary files


class Peer(NamedTuple):
    """One run of gensim."""

    vocabulary_seconds: float
    train_seconds: float
    model: wordgauss.Model


def row(*cells: Any) -> None:
    """Print a row of a Markdown table. A float gets one decimal."""
    texts = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def timed(call: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The call's result, and its seconds by the clock."""
    started = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - started


def resident_bytes(process: psutil.Process) -> int:
    """The memory of a process and its descendants. Any of them may end meanwhile."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _stage_seconds(messages: IO[str]) -> dict[str, float]:
    """Pass a command's messages on, and add up the times that they give."""
    seconds: dict[str, float] = defaultdict(float)
    for line in messages:
        print(line, end="", file=sys.stderr, flush=True)
        if stage := _FINISHED_STAGE.match(line):
            seconds[stage["name"]] += float(stage["seconds"])
    return dict(seconds)


def command(*arguments: Any, program: Sequence[str] = WORDGAUSS, disk: Path = Path()) -> Cost:
    """Run a wordgauss command to its end, and measure it."""
    free_before = {place: shutil.disk_usage(place).free for place in (disk, tempfile.gettempdir())}
    memory = 0
    taken_room = 0
    cpu_before = _children_cpu_seconds()
    started = time.perf_counter()
    call = [*program, *map(str, arguments)]
    with (
        psutil.Popen(call, stderr=subprocess.PIPE, text=True, errors="replace") as process,
        ThreadPoolExecutor(1) as reader,
    ):
        stages = reader.submit(_stage_seconds, process.stderr)
        while process.poll() is None:
            memory = max(memory, resident_bytes(process))
            for place, free in free_before.items():
                taken_room = max(taken_room, free - shutil.disk_usage(place).free)
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(_SAMPLING_SECONDS)
        seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"failed: {shlex.join(call)}")
    cpu_seconds = _children_cpu_seconds() - cpu_before
    return Cost(seconds, memory / 1e9, cpu_seconds, stages.result(), taken_room / 1e9)


def ratios(ours: Sequence[float], baseline: Sequence[float]) -> list[str]:
    """The cells of a row that sets our figures against another release's."""
    return [
        f"{own / other:.2f}" if other else "" for own, other in zip(ours, baseline, strict=True)
    ]


def script_medians(
    script: str, *arguments: Any, pythons: Sequence[str] = (sys.executable,), runs: int = 3
) -> np.ndarray:
    """[pythons, figures]: the medians of the numbers that a script prints, in new processes."""
    calls = [[python, "-P", "-c", script, *map(str, arguments)] for python in pythons]
    printed = [[subprocess.check_output(call).split() for call in calls] for _ in range(runs)]
    return np.median(np.array(printed, float), axis=0)


def as_model(words: Sequence[str], counts: Any, vectors: np.ndarray) -> wordgauss.Model:
    """Another tool's vectors [words, dim], as a model that can be scored like ours."""
    vocabulary = pa.table({"word": words, "count": counts})
    table = embedding_table(vocabulary, {"means": vectors[:, None]}, {"tokenizer": "unicode"})
    return wordgauss.Model(table)


def gzipped_lines(file: Path) -> list[str]:
    return gzip.decompress(file.read_bytes()).decode().splitlines()


def _settings(finished: bool = False, **options: Any) -> wordgauss.TrainSettings:
    """Most suites study training itself, and so leave out the steps that follow it."""
    if not finished and options.get("model") not in ("lsa", "nnlm"):
        options = UNFINISHED | options
    return wordgauss.TrainSettings(**options)


@dataclass
class Bench:
    """The inputs of a run of suites, and what one suite makes that another can use again."""

    corpus: Path
    lists: Path
    work: Path
    heldout: Path | None = None
    tokenizer: str = "unicode"
    baseline: Sequence[str] = ()  # the command of another release, to time beside this one
    copies: int | None = None  # of the corpus, for the suites that need a large one
    rounds: int = 3  # of timed runs, whose medians are given
    only: str = ""  # a pattern: the whole-job suite runs only the rows whose names hold it
    peer_epochs: int = 1  # of gensim, that the whole-job suite times
    _models: dict[tuple, wordgauss.Model] = field(default_factory=dict)

    @property
    def releases(self) -> dict[str, Sequence[str]]:
        """The command of this release, and of the baseline if there is one."""
        if self.baseline:
            return {"ours": WORDGAUSS, "baseline": self.baseline}
        return {"ours": WORDGAUSS}

    def compare(self, measure: Callable[[str], Sequence[float]]) -> None:
        """Print rows of the medians of `measure(release)`. The releases take turns."""
        turns = [[measure(release) for release in self.releases] for _ in range(self.rounds)]
        medians = np.median(turns, axis=0)  # [releases, figures]
        for release, figures in zip(self.releases, medians, strict=True):
            row(release, *figures)
        if self.baseline:
            row("ours / baseline", *ratios(*medians))

    def python_of(self, release: str) -> str:
        if release == "ours":
            return sys.executable
        return str(Path(self.baseline[0]).with_name("python"))

    def in_each_release(self, script: str, *arguments: Any) -> dict[str, np.ndarray]:
        """For each of the releases, the medians of the numbers that a script prints there."""
        pythons = list(map(self.python_of, self.releases))
        medians = script_medians(script, *arguments, pythons=pythons, runs=self.rounds)
        return dict(zip(self.releases, medians, strict=True))

    def fresh(self, name: str) -> Path:
        """An empty folder of this name, in the work folder."""
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    @cached_property
    def text(self) -> bytes:
        """The whole corpus."""
        files = sorted(self.corpus.glob("*.gz"))
        return b"".join(gzip.decompress(file.read_bytes()) for file in files)

    @cached_property
    def dataset(self) -> Path:
        """The corpus, prepared with the benchmark settings."""
        folder = self.work / "dataset"
        options = (*PREPARE, "--tokenizer", self.tokenizer, "--overwrite")
        command("prepare", self.corpus, "--out", folder, *options)
        return folder

    @property
    def analogies(self) -> Path:
        return min((self.lists / "analogy").glob("*.txt"))

    def film_sentences(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the sentences of LISTS/../small/subjectivity.tsv.gz."""
        lines = gzipped_lines(self.lists.parent / "small" / "subjectivity.tsv.gz")
        cells = np.array([line.split("\t") for line in lines], object)  # [sentences, 2]
        return cells[:, 0], cells[:, 1]

    @cached_property
    def gensim(self) -> Peer:
        """gensim's skip-gram on the corpus, with the benchmark settings."""
        return self.word2vec(self.text)

    def word2vec(self, text: bytes, dim: int = 50, epochs: int = 5, skip_gram: bool = True) -> Peer:
        """Train gensim's skip-gram, or else its CBOW, on its fastest path."""
        from gensim.models import Word2Vec

        file = self.fresh("gensim") / "corpus.txt"
        file.write_bytes(text)
        peer = Word2Vec(
            sg=int(skip_gram),
            vector_size=dim,
            window=5,
            min_count=5,
            sample=1e-4,
            negative=5,
            workers=THREADS,
        )
        started = time.perf_counter()
        peer.build_vocab(corpus_file=str(file))
        counted = time.perf_counter()
        peer.train(corpus_file=str(file), total_words=peer.corpus_total_words, epochs=epochs)
        trained = time.perf_counter()
        model = as_model(peer.wv.index_to_key, peer.wv.expandos["count"], peer.wv.vectors)
        return Peer(counted - started, trained - counted, model)

    def trained(self, workers: int = 1, threads: int = THREADS, **options: Any) -> wordgauss.Model:
        """A model of the dataset: trained in this process for one worker, and on Ray for more.

        `options` are those of TrainSettings. With finished=True, the steps after training run too.
        """
        engine: Any = "local" if workers == 1 else "ray"
        runtime = wordgauss.Runtime(engine=engine, workers=workers, threads=threads, device="cpu")
        settings = _settings(**options)
        resolved = check(settings, runtime, Dataset.open(self.dataset))
        key = (workers, threads, resolved)
        if key not in self._models:
            out = self.fresh(f"model-{len(self._models)}")
            self._models[key] = train(self.dataset, out, settings, runtime)
        return self._models[key]

    def plan(self, name: str, **options: Any) -> Plan:
        """The plan of a run, for a suite that drives the training loop in its own way."""
        out = Location.of(self.fresh(name))
        runtime = wordgauss.Runtime(device="cpu")
        return plan_for(Dataset.open(self.dataset), out, _settings(**options), runtime)

    def figures(self, model: wordgauss.Model, kind: str) -> list[dict[str, Any]]:
        """The model's figures on each list in the folder LISTS/kind."""
        files = sorted((self.lists / kind).glob("*.tsv"))
        return [wordgauss.evaluate(model, file) for file in files]

    def score(self, model: wordgauss.Model) -> float:
        """The mean score: Spearman's correlation, averaged over the similarity lists."""
        correlations = [figures["spearman"] for figures in self.figures(model, "similarity")]
        return float(np.mean(correlations))
