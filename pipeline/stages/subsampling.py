"""word2vec's subsampling of frequent words, with a threshold that suits the corpus."""

from collections.abc import Callable

import numpy as np

from wordgauss.settings.preparing import LARGE_CORPUS_SUBSAMPLE

# Thinning frequent words brings the others into each other's windows, which helps likeness.
# It throws away the evidence of grammar, and a small corpus has little else. So below this many
# words the threshold grows as the square of the shortfall. It also spares every word up to so many
# times the average one's count. Tuned on 50,000 to 17 million words of Wikipedia, on speeches, and
# on made-up baskets.
AMPLE_CORPUS, TIMES_THE_AVERAGE = 2_000_000, 2
TINY_CORPUS = 1000  # words; only a size, under which a given threshold may be dropped
_LEAST_SIGHTINGS = 0.1  # below this, even a word seen once would mostly be dropped


def threshold_for(counts: np.ndarray, given: float | None, say: Callable[[str], object]) -> float:
    total = int(counts.sum())
    if given is None:
        by_size = LARGE_CORPUS_SUBSAMPLE * (AMPLE_CORPUS / total) ** 2
        wanted = max(by_size, TIMES_THE_AVERAGE / len(counts))
        return float(f"{np.clip(wanted, LARGE_CORPUS_SUBSAMPLE, 1):.2g}")
    if total < TINY_CORPUS and 0 < given * total < _LEAST_SIGHTINGS:
        say("--subsample would leave almost nothing of so few words, so all are kept")
        return 0
    return given


def keep_chances(counts: np.ndarray, threshold: float) -> np.ndarray:
    if threshold == 0:
        return np.ones(len(counts))
    ratio = threshold * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)
