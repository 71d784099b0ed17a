"""What --phrases adds to prepare, and what it finds beside gensim's Phrases."""

import time
from collections import Counter

import numpy as np
import pyarrow as pa
from harness import PREPARE, Bench, command, header, row

from wordgauss.formats.dataset import Dataset
from wordgauss.text.tokenizers import tokenize

ASKED = ("new york", "united states", "world war ii", "statue of liberty", "of the", "has been")
MOST_FREQUENT = 1000  # this many of each tool's phrases are looked for among the other's
MIN_COUNT = 5  # as in PREPARE


def _prepare(bench: Bench, *flags: str) -> tuple[float, float, float]:
    options = (*PREPARE, "--tokenizer", bench.tokenizer, "--engine", "local", *flags)
    cost = command("prepare", bench.corpus, "--out", bench.fresh("phrases"), *options)
    return cost.seconds, cost.peak_gb, cost.cpu_seconds


def _gensim_phrases(bench: Bench) -> tuple[Counter[str], float]:
    """Its phrases after two rounds with its defaults, from our tokens; and its CPU seconds."""
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

    text = pa.array(bench.text.decode().split("\n"), pa.large_string())
    lines = tokenize(text, bench.tokenizer).spaced().to_pylist()
    started = time.process_time()
    for _ in range(2):
        phrases = Phrases(map(str.split, lines), connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
        lines = [" ".join(phrases[line.split()]) for line in lines]
    seconds = time.process_time() - started
    counts = Counter(
        word.replace("_", " ") for line in lines for word in line.split() if "_" in word
    )
    return Counter({phrase: n for phrase, n in counts.items() if n >= MIN_COUNT}), seconds


def _phrases_row(name: str, seconds: float, own: Counter[str], other: Counter[str]) -> None:
    ranked = [phrase for phrase, _ in own.most_common()]
    long = sum(len(phrase.split()) >= 3 for phrase in own)
    shared = sum(phrase in other for phrase in ranked[:MOST_FREQUENT])
    unshared = [phrase for phrase in ranked if phrase not in other]
    asked = [own[phrase] for phrase in ASKED]
    row(name, seconds, len(own), long, shared, *asked, ", ".join(unshared[:8]))


def beside_gensim(bench: Bench) -> None:
    turns = [[_prepare(bench), _prepare(bench, "--phrases")] for _ in range(bench.rounds)]
    plain, joined = np.median(turns, axis=0)
    header("prepare", "seconds", "peak GB", "CPU seconds")
    row("without phrases", *plain)
    row("--phrases", *joined)
    row("added", *(f"{share:.0%}" for share in np.divide(joined, plain) - 1))

    vocabulary = Dataset.open(bench.work / "phrases").vocabulary().to_pylist()
    ours = Counter({entry["word"]: entry["count"] for entry in vocabulary if " " in entry["word"]})
    theirs, gensim_seconds = _gensim_phrases(bench)
    print()
    header(
        "",
        "CPU seconds",
        "phrases",
        "of three words or more",
        f"of its top {MOST_FREQUENT:,}, the other has",
        *ASKED,
        "its own most frequent",
    )
    _phrases_row("--phrases", joined.cpu_seconds - plain.cpu_seconds, ours, theirs)
    _phrases_row("gensim's Phrases", gensim_seconds, theirs, ours)
