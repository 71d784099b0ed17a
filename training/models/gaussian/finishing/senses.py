"""Check each word's components against its occurrences in the text.

The ranking loss gives every word all its components, with weights that say little. Here the
components sort a sample of the word's occurrences. Groups whose surroundings are alike are one
sense, a sense's weight is its group's share, and the groups' averages make a linear classifier.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from wordgauss.formats.dataset import Dataset, flat_ids, read_shard
from wordgauss.query.cues import Cues, windows
from wordgauss.query.distributions import unit

LEAST_COUNT, MOST_WORDS = 30, 100_000  # a rarer word keeps one sense
MOST_OF_A_WORD, MOST_OCCURRENCES = 600, 6_000_000
FIRST_SHARPNESS = 20.0  # of the first sorting, by the trained components
LEAST_GAP = 0.3  # components that are nearer than this have collapsed, and the text must part them
PARTING_ROUNDS, PARTING_SHARPNESS = 3, 20.0
DOUBT = 20  # a group's average is drawn to the word's as if by this many occurrences
LEAST_SHARE = 0.05
DISTINCT = 0.6  # the ambiguity at which two groups count as two senses
PART_OF_MOVE = 0.5  # a sense that went all the way to its group would lose the word's similarities
PARTED_MOVE = 1.6  # in place of the trained offset, as a multiple of the counted one
_BLOCK_WORDS = 32


class Senses(NamedTuple):
    offsets: np.ndarray  # [V, K, d], from the word's direction
    weights: np.ndarray  # [V, K]; 0 for a component that is no sense of its own
    ambiguity: np.ndarray
    classifiers: dict[int, np.ndarray]  # [K, 3 d + 1], for the words with several senses


def _sample(dataset: Dataset, seed: int, pool: Executor) -> list[np.ndarray]:
    """The windows of each word that is frequent enough. Those words come first."""
    counts = dataset.vocabulary()["count"].to_numpy()[:MOST_WORDS]
    counts = counts[counts >= LEAST_COUNT]
    most = MOST_OF_A_WORD
    while counts.clip(max=most).sum() > MOST_OCCURRENCES:
        most = most * 4 // 5
    chances, shards = (
        np.zeros(dataset.counts["vocabulary"] + 1, np.float32),
        dataset.shards("tokens"),
    )
    chances[: len(counts)] = most / counts

    def draw(number: int) -> tuple[np.ndarray, np.ndarray]:
        ids, offsets = flat_ids(read_shard(dataset.folder, shards[number])["ids"])
        at = np.flatnonzero(
            np.random.default_rng([seed, number]).random(len(ids), np.float32) < chances[ids]
        )
        line = np.searchsorted(offsets, at, "right")
        return ids[at], windows(ids, at, offsets[line - 1], offsets[line])

    words, around = map(np.concatenate, zip(*pool.map(draw, range(len(shards))), strict=True))
    ends = np.bincount(words, minlength=len(counts)).cumsum()
    return np.split(around[np.argsort(words, kind="stable")], ends)[:-1]


def _precision(sampled: list[np.ndarray], cues: Cues) -> np.ndarray:
    """The inverse of the cues' covariance among one word's occurrences."""
    some = sampled[:: max(sum(map(len, sampled)) // 60_000, 1)]
    gaps = cues.of(np.concatenate([own[1:] for own in some]))
    gaps -= cues.of(np.concatenate([own[:-1] for own in some]))
    covariance = gaps.T @ gaps / (2 * len(gaps))
    return np.linalg.inv(
        covariance + np.eye(len(covariance), dtype=np.float32) / (20 * len(covariance))
    )


class _Groups(NamedTuple):
    sizes: np.ndarray  # [words, K]
    sums: np.ndarray  # of the cues
    were_parted: np.ndarray


def _sorted_into(topics: np.ndarray, components: np.ndarray) -> tuple[np.ndarray, bool]:
    """[K, n]: each occurrence's share in each component; and whether those had to be parted."""
    gaps = components - components.mean(0)
    if 2 * np.linalg.norm(gaps, axis=1).max() >= LEAST_GAP:
        return softmax(FIRST_SHARPNESS * components @ topics.T, 0), False
    shares = softmax(FIRST_SHARPNESS * unit(gaps) @ (topics - topics.mean(0)).T, 0)
    for _ in range(PARTING_ROUNDS):
        shares = softmax(PARTING_SHARPNESS * unit(shares @ topics) @ topics.T, 0)
    return shares, True


def _groups(
    sampled: list[np.ndarray], components: np.ndarray, cues: Cues, pool: Executor
) -> _Groups:
    size, (_, count, dim) = len(sampled), components.shape
    found = _Groups(
        np.zeros((size, count), np.float32),
        np.zeros((size, count, 3 * dim), np.float32),
        np.zeros(size, bool),
    )

    def sort(start: int) -> None:
        block = sampled[start : start + _BLOCK_WORDS]
        seen = np.split(cues.of(np.concatenate(block)), np.cumsum(list(map(len, block)))[:-1])
        for word, own in enumerate(seen, start):
            shares, found.were_parted[word] = _sorted_into(own[:, :dim], components[word])
            found.sizes[word], found.sums[word] = shares.sum(1), shares @ own

    list(pool.map(sort, range(0, size, _BLOCK_WORDS)))
    return found


def _cosines(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    products = vectors @ others.mT
    lengths = np.sqrt(products.diagonal(0, 1, 2)) + 1e-12
    return products / lengths[:, None] / lengths[:, :, None]


def find_senses(
    dataset: Dataset,
    directions: np.ndarray,
    offsets: np.ndarray,
    cues: Cues,
    seed: int,
    pool: Executor,
) -> Senses:
    """`directions` [V, d] are centred, and the trained components lie at `offsets` from them."""
    size, count, dim = offsets.shape
    found = Senses(np.zeros_like(offsets), np.zeros((size, count)), np.zeros(size), {})
    found.weights[:, 0] = 1
    if not (sampled := _sample(dataset, seed, pool)):
        return found
    rows, precision = slice(len(sampled)), _precision(sampled, cues)
    directions, offsets = directions[rows], offsets[rows]
    sizes, sums, were_parted = _groups(sampled, unit(directions[:, None] + offsets), cues, pool)
    totals = sizes.sum(1, keepdims=True)
    usual = sums.sum((0, 1)) / totals.sum()
    overall = sums.sum(1) / totals
    # What the cues say about whole words' directions, they also say about their senses'.
    centred = overall - usual
    carrying = np.linalg.solve(
        centred.T @ centred + np.eye(3 * dim, dtype=np.float32), centred.T @ directions
    )
    members = np.tile(np.eye(count, dtype=np.float32), (len(sampled), 1, 1))  # of each sense

    # Join each word's two most alike groups, until those that remain are distinct.
    for _ in range(count):
        shares = (members * sizes[:, None]).sum(2, keepdims=True)
        averages = (members @ sums + DOUBT * overall[:, None]) / (shares + DOUBT) - usual
        counted = (averages - centred[:, None]) @ carrying
        trained = members * sizes[:, None] @ offsets / shares.clip(1e-6)
        moves = counted + np.where(were_parted[:, None, None], PARTED_MOVE * counted, trained)
        slopes, places = averages @ precision, directions[:, None] + moves
        apart = 1 - (_cosines(averages, slopes) + _cosines(places, places)) / 2
        apart *= (np.minimum(shares, shares.mT) / (LEAST_SHARE * totals[:, None])).clip(max=1)
        found.ambiguity[rows] = np.maximum(found.ambiguity[rows], apart.max((1, 2)))
        is_joined = members @ members.mT > 0
        nearest = np.where(is_joined, np.inf, apart).reshape(len(apart), -1)
        words = np.flatnonzero(nearest.min(1) < DISTINCT)
        one, other = np.divmod(nearest[words].argmin(1), count)
        both = members[words, one] + members[words, other]
        members[words] = np.where(both[:, :, None] > 0, both[:, None], members[words])

    is_first = members.argmax(2) == np.arange(count)
    several = np.flatnonzero(is_first.sum(1) > 1)
    found.weights[several] = (is_first * shares[..., 0] / totals)[several]
    found.offsets[several] = PART_OF_MOVE * moves[several]
    biases = -np.vecdot(slopes, averages / 2 + usual)[..., None]
    found.classifiers.update(
        zip(several.tolist(), np.concatenate([slopes, biases], 2)[several], strict=True)
    )
    return found
