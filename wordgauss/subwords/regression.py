"""Gaussian process regression of the words' directions on fastText's n-grams.

A trained direction m is a noisy reading of the true one, which is the sum of its n-grams' vectors
and a part of its own. With a row of n-grams a word in A, and the noises in the diagonal S, solve
(A Aᵀ + own + S) x = m. The posterior mean is then m - S x, and that of any other string is its row
times Aᵀ x. So a model needs to store only x. Unlike fastText's, the fit comes after training.
"""

import zlib
from collections.abc import Callable, Sequence
from operator import matmul
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from wordgauss.subwords.ngrams import Ngrams

# More noise, or less of a word's own, leans more on the n-grams of frequent words. Tuned on 17
# million words of Wikipedia.
OWN_VARIANCE = 0.6
NOISE_OF_ONE_SIGHTING = 25
# A known word goes only this share of the way to the posterior mean. More helps rare words, and
# makes neighbours of rhymes. Tuned on 1.5 and 17 million words of Wikipedia, and on film reviews.
TRUSTED_SHARE = 0.4
HALF_UNKNOWN = 2.5  # a word that was seen so often goes half of the rest of the way too
TELLING_COSINE = 0.03  # spelling counts in full if words that share n-grams are this alike
IDLE_COSINE = 0.005  # and not at all below this; random ids lie near 0. Not tuned
SAMPLED_LETTERS = 2**18  # of the commonest words, which tell that: time against sampling error
HASH_SAMPLE = 1000  # words that tell whether all are hashes. Not tuned
_LONGEST_MEAN = 24  # bytes a word, which no language averages. Not tuned
ITERATIONS = 10  # of conjugate gradients: time against digits. Wikipedia's means end within 1%


def noise_of(counts: np.ndarray) -> np.ndarray:
    """[words, 1]: the diagonal of S."""
    return (NOISE_OF_ONE_SIGHTING / counts).astype(np.float32)[:, None]


def room_to_move(counts: np.ndarray, trust: float) -> np.ndarray:
    """[words, 1]: a known word's direction moves by this times -x. `trust` is from 0 to 1."""
    share = trust * TRUSTED_SHARE
    unknown = 1 / (1 + (counts[:, None] / HALF_UNKNOWN) ** 2)
    return (share + (1 - share) * unknown).astype(np.float32) * noise_of(counts)


def are_hashes(words: Sequence[str]) -> bool:
    """Whether they are long, and share no more runs of letters than chance would make them."""
    text = "".join(word[: 2 * _LONGEST_MEAN] for word in words).encode(errors="replace")
    if len(text) <= _LONGEST_MEAN * len(words):
        return False
    by_letter = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # makes no use of repeated runs
    size_by_letter = len(by_letter.compress(text) + by_letter.flush())
    return len(zlib.compress(text)) > 0.95 * size_by_letter


def strength_of(words: Sequence[str], centred: np.ndarray) -> float:
    """From 0 to 1: whether words that share n-grams are more alike than chance would make them."""
    if are_hashes(words[:HASH_SAMPLE]):
        return 0
    count = int(np.searchsorted(np.cumsum([len(word) + 2 for word in words]), SAMPLED_LETTERS))
    shared, squares, _ = Ngrams(words[:count]).shared()
    centred = centred[:count]
    dim = centred.shape[1]

    # Sum over pairs of different words, each weighted by the n-grams that they share: first 1,
    # and then their cosine. That is the sum over all pairs, less each word's with itself.
    pairs = np.square(shared.sum(0), dtype=float).sum() - squares.sum(dtype=float)
    if pairs < 1:
        return 0
    blocks = np.array_split(centred, 1 + dim // 16, axis=1)
    over_all = sum(np.square(shared.T @ block).sum(dtype=float) for block in blocks)
    cosines = over_all - np.vecdot(centred, centred) @ squares.astype(float)

    standard_error = 1 / np.sqrt(pairs * dim)
    excess = cosines / pairs - 2 * standard_error
    return min(float(excess) / TELLING_COSINE, 1) if excess > IDLE_COSINE else 0


class System(NamedTuple):
    """The matrix A Aᵀ + own + S, scaled on both sides to a diagonal of ones.

    That is Jacobi's preconditioner, applied once and not in every iteration. An n-gram that only
    one word has only adds to the diagonal.
    """

    shared: csr_array  # the columns of A that several words have
    scales: np.ndarray  # [words, 1]
    rest: np.ndarray  # [words, 1]: the part of the diagonal which `shared` does not give

    def solve(
        self, targets: np.ndarray, multiply: Callable[..., np.ndarray] = matmul
    ) -> np.ndarray:
        """Solve for all columns of `targets` as one system, by conjugate gradients."""

        def times_matrix(flat: np.ndarray) -> np.ndarray:
            block = flat.reshape(targets.shape)
            product = multiply(self.shared, multiply(self.shared.T, block))
            product += self.rest * block
            return product

        matrix = LinearOperator((targets.size, targets.size), times_matrix, dtype=np.float32)
        solution, _ = cg(matrix, (self.scales * targets).ravel(), atol=1e-6, maxiter=ITERATIONS)
        return self.scales * solution.reshape(targets.shape)


def system_for(ngrams: Ngrams, counts: np.ndarray, strength: float) -> System:
    """`strength` scales A Aᵀ, and so how much spelling says."""
    shared, shared_squares, all_squares = ngrams.shared()
    weight = np.float32(strength)
    diagonal = weight * all_squares[:, None] + np.float32(OWN_VARIANCE) + noise_of(counts)
    shared.data *= np.sqrt(weight / diagonal).repeat(np.diff(shared.indptr))
    return System(shared, diagonal**-0.5, 1 - weight * shared_squares[:, None] / diagonal)
