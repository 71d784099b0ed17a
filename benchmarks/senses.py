"""Whether mixtures find senses, tested on made-up words that have two known ones.

Both words of a pair of unrelated ones are replaced by one token throughout the corpus.
"""

import random
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from harness import AS_TRAINED, PREPARE, TRAIN, Bench, command, header, row
from scipy.stats import mannwhitneyu, pearsonr

import wordgauss

PAIRS, COUNTS, MOST_RATIO, MOST_COSINE = 60, range(300, 6001), 4, 0.2
HELD_OUT, RUN_OF_LINES = 10, 50  # every tenth run of lines is kept for the test
DRAWS = (0, 100, 200)  # seeds that tuning did not use
MIXTURES = {"el": ("--energy", "el"), "l2": ("--energy", "l2"), "el, as trained": AS_TRAINED}


class Pair(NamedTuple):
    token: str
    words: tuple[str, str]
    share: float  # of the first word


def _pairs(plain: wordgauss.Model, seed: int) -> list[Pair]:
    chance, counts = (
        random.Random(seed),
        dict(zip(plain, plain.vocabulary.counts.tolist(), strict=True)),
    )
    pool = sorted(word for word in plain if counts[word] in COUNTS and len(word) > 3)
    pairs: list[Pair] = []
    while len(pairs) < PAIRS:
        one, other = chance.sample(pool, 2)
        ratio = counts[one] / counts[other]
        if max(ratio, 1 / ratio) <= MOST_RATIO and plain.similarity(one, other) < MOST_COSINE:
            token = "".join(chance.choices(string.ascii_lowercase, k=9))
            pairs.append(Pair(token, (one, other), ratio / (1 + ratio)))
            pool = [word for word in pool if word not in (one, other)]
    return pairs


def _right_sense(
    model: wordgauss.Model, pair: Pair, sentences: dict[str, list[str]]
) -> tuple[float, float]:
    """Balanced accuracy, and the first word's weight. A sense counts for its majority word."""
    weights = np.array([sense.weight for sense in model.senses(pair.token, 0)])
    picks = [
        [np.argmax(model.sense_probabilities(pair.token, one)) for one in sentences[word]]
        for word in pair.words
    ]
    counts = np.array([np.bincount(own, minlength=len(weights)) for own in picks])
    is_right = counts.argmax(0) == np.arange(2)[:, None]
    return ((counts * is_right).sum(1) / counts.sum(1)).mean(), weights[is_right[0]].sum()


def _has_both(model: wordgauss.Model, plain: wordgauss.Model, pair: Pair) -> bool:
    """Eight of one sense's ten neighbours are nearer to each of the two words."""
    leanings = []
    for sense in model.senses(pair.token, 20):
        near = [word for word, _ in sense.neighbors if word in plain][:10]
        leanings.append(sum(np.subtract(*(plain.distances(word, near) for word in pair.words)) < 0))
    return max(leanings) >= 8 and min(leanings) <= 2


def _separation(model: wordgauss.Model, pairs: list[Pair]) -> float:
    """The area under the ROC curve, against the words next to the tokens in frequency."""
    rows = np.array([model.get_index(pair.token) for pair in pairs])
    others = np.setdiff1d(rows[:, None] + np.arange(-5, 6), rows)
    merged, rest = (
        [model.ambiguity(model.index_to_key[row]) for row in some] for some in (rows, others)
    )
    return mannwhitneyu(merged, rest).statistic / len(merged) / len(rest)


def _one_draw(bench: Bench, seed: int, names: Sequence[str]) -> Iterator[tuple[float, ...]]:
    """The figures of each of the MIXTURES named, on one draw of pairs."""
    plain, folder = bench.trained(), bench.fresh("merged")
    pairs = _pairs(plain, seed)
    tokens = {word: pair.token for pair in pairs for word in pair.words}
    sentences: dict[str, list[str]] = {word: [] for word in tokens}
    with (folder / "corpus.txt").open("w") as corpus:
        for number, line in enumerate(bench.text.decode().splitlines()):
            words = line.split()
            merged = [tokens.get(word, word) for word in words]
            if number // RUN_OF_LINES % HELD_OUT:
                print(*merged, file=corpus)
                continue
            for at, word in enumerate(words):
                if word in tokens:
                    sentences[word].append(" ".join(merged[max(at - 10, 0) : at + 11]))
    command("prepare", folder / "corpus.txt", "--out", folder / "dataset", *PREPARE)
    tested = [pair for pair in pairs if all(map(sentences.get, pair.words))]
    for flags in map(MIXTURES.__getitem__, names):
        out = bench.fresh("run")
        command("train", folder / "dataset", "--out", out, *TRAIN, "--model", "word2gm", *flags)
        model = wordgauss.load(out)
        accuracies, weights = zip(
            *(_right_sense(model, pair, sentences) for pair in tested), strict=True
        )
        yield (
            100 * float(np.mean(accuracies)),
            sum(_has_both(model, plain, pair) for pair in pairs),
            pearsonr(weights, [pair.share for pair in tested]).statistic,
            _separation(model, pairs),
        )


def merged_pairs(bench: Bench, names: Sequence[str] = ("el",)) -> None:
    draws = np.array([list(_one_draw(bench, seed, names)) for seed in DRAWS])
    header("word2gm", "the right sense", f"both found, of {PAIRS}", "weights' r", "ambiguity's AUC")
    for name, figures in zip(names, draws.swapaxes(0, 1), strict=True):
        cells = [
            f"{one.mean():.{digits}f} ({one.min():.{digits}f} to {one.max():.{digits}f})"
            for one, digits in zip(figures.T, (1, 0, 2, 2), strict=True)
        ]
        row(name, *cells)
