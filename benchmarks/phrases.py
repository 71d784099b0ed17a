"""What --phrases adds to prepare, and what it finds beside gensim's Phrases."""

import resource
import time
from collections import Counter

import numpy as np
import pyarrow as pa
from harness import PREPARE, Bench, command, header, row

from wordgauss.formats.dataset import Dataset
from wordgauss.text.tokenizers import tokenize

ASKED = ("new york", "united states", "world war ii", "statue of liberty", "of the", "has been")
MOST_FREQUENT = 1000


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _prepare(bench: Bench, *flags: str) -> tuple[float, float, float]:
    options = *PREPARE, "--tokenizer", bench.tokenizer, "--engine", "local", *flags
    before = _children_seconds()
    cost = command("prepare", bench.corpus, "--out", bench.fresh("phrases"), *options)
    return cost.seconds, _children_seconds() - before, cost.peak_gb


def _gensims(bench: Bench) -> tuple[Counter[str], float]:
    """Its phrases after two rounds with its defaults, from our tokens; and its CPU seconds."""
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

    text = pa.array(bench.text.decode().split("\n"), pa.large_string())
    lines, seconds = tokenize(text, bench.tokenizer).spaced().to_pylist(), 0.0
    for _ in range(2):
        started = time.process_time()
        phrases = Phrases(map(str.split, lines), connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
        lines = [" ".join(phrases[line.split()]) for line in lines]
        seconds += time.process_time() - started
    counts = Counter(word for line in lines for word in line.split() if "_" in word)
    return Counter({word.replace("_", " "): n for word, n in counts.items() if n >= 5}), seconds


def beside_gensim(bench: Bench, runs: int = 3) -> None:
    turns = [[_prepare(bench), _prepare(bench, "--phrases")] for _ in range(runs)]
    plain, joined = np.median(turns, axis=0)
    header("prepare", "seconds", "CPU seconds", "peak GB")
    row("without phrases", *plain)
    row("--phrases", *joined)
    row("added", *(f"{share:.0%}" for share in joined / plain - 1))

    vocabulary = Dataset.open(bench.work / "phrases").vocabulary().to_pylist()
    ours = Counter({entry["word"]: entry["count"] for entry in vocabulary if " " in entry["word"]})
    theirs, seconds = _gensims(bench)
    print()
    names = "phrases", "of three words or more", f"of its top {MOST_FREQUENT:,}, the other has"
    header("", "CPU seconds", *names, *ASKED, "its own most frequent")
    for name, cost, own, other in (
        ("--phrases", joined[1] - plain[1], ours, theirs),
        ("gensim's Phrases", seconds, theirs, ours),
    ):
        ranked = [phrase for phrase, _ in own.most_common()]
        long = sum(phrase.count(" ") > 1 for phrase in own)
        shared = sum(phrase in other for phrase in ranked[:MOST_FREQUENT])
        alone = ", ".join([phrase for phrase in ranked if phrase not in other][:8])
        row(name, cost, len(own), long, shared, *(own[phrase] for phrase in ASKED), alone)
