"""Occurrences of words as points, placed so that those of one word lie together."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array
from scipy.special import softmax

from wordgauss.formats.dataset import Dataset, flat_ids, read_shard
from wordgauss.query.cues import REACH, Cues, windows
from wordgauss.query.distributions import unit

LEAST_COUNT, MOST_WORDS = 30, 100_000  # a rarer word keeps one sense
MOST_OF_A_WORD, MOST_OCCURRENCES = 600, 6_000_000
MARKERS, ROLE_DIM = 100, 24  # the commonest words show the grammatical role of those beside them
DIM = 64
FAMILIES, FAMILY_SHARPNESS, FAMILY_DOUBT = 64, 10.0, 200
_ADJACENT = slice(REACH - 1, REACH + 1)
_FITTED_OCCURRENCES, _BLOCK = 2**18, 2**13


def sample_windows(dataset: Dataset, seed: int, pool: Executor) -> list[np.ndarray]:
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


def covariance_of(gaps: np.ndarray, ridge: float) -> np.ndarray:
    return gaps.T @ gaps / len(gaps) + ridge * np.eye(gaps.shape[1], dtype=np.float32)


def _roles(sampled: list[np.ndarray], words: int) -> np.ndarray:
    """[words + 1, ROLE_DIM]: what comes just before and after each word. NO_WORD has the last row.

    The means say little about this, since training skips most of the commonest words.
    """
    sizes, kinds = np.array(list(map(len, sampled))), MARKERS + 2
    beside = np.concatenate([own[:, _ADJACENT] for own in sampled]).clip(max=MARKERS) + 1
    owners = np.repeat(np.arange(len(sampled), dtype=np.int32), sizes)
    tallies = [
        np.bincount(owners * kinds + side, minlength=len(sampled) * kinds).reshape(-1, kinds)
        for side in beside.T
    ]
    profiles = np.sqrt(np.hstack([tally[:, :-1] for tally in tallies]) / sizes[:, None])
    profiles -= np.average(profiles, 0, sizes)
    variances, axes = eigh(covariance_of(profiles * np.sqrt(sizes / sizes.mean())[:, None], 1e-4))
    roles = np.zeros((words + 1, ROLE_DIM), np.float32)
    roles[: len(sampled)] = unit(profiles @ (axes * variances**-0.25)[:, -ROLE_DIM:])
    return roles


def _predictive_axes(blocks: Iterable[np.ndarray], targets: int) -> tuple[np.ndarray, np.ndarray]:
    """The mixes of the other columns that say most about the last `targets`, and their means.

    This is canonical correlation.
    """
    products = np.zeros(1)
    for block in blocks:
        with_ones = np.pad(block, ((0, 0), (0, 1)), constant_values=1)
        products = products + with_ones.T @ with_ones
    products /= products[-1, -1]
    means, seen, wanted = products[-1, :-1], slice(-targets), slice(-targets, None)
    covariance, ridge = products[:-1, :-1] - np.outer(means, means), np.eye(len(means))
    slopes = np.linalg.solve((covariance + 1e-3 * ridge)[seen, seen], covariance[seen, wanted])
    _, mixes = eigh(covariance[wanted, seen] @ slopes, (covariance + 1e-4 * ridge)[wanted, wanted])
    axes = slopes @ mixes[:, -DIM:]
    return axes.astype(np.float32), (means[seen] @ axes).astype(np.float32)


class Space:
    """The occurrences of a usual word have unit covariance here. The last axes part words best."""

    def __init__(self, sampled: list[np.ndarray], directions: np.ndarray, cues: Cues) -> None:
        self._cues, self._roles = cues, _roles(sampled, len(directions))
        step = 1 + sum(map(len, sampled)) // _FITTED_OCCURRENCES
        few = [own[word % step :: step] for word, own in enumerate(sampled)]
        owners = np.repeat(np.arange(len(few)), list(map(len, few)))
        around, targets = (
            np.concatenate(few),
            np.hstack([directions[: len(few)], self._roles[: len(few)]]),
        )
        blocks = (
            np.hstack([self.features(around[part]), targets[owners[part]]])
            for part in np.array_split(np.arange(len(around)), 1 + len(around) // _BLOCK)
        )
        self._axes, self._origin = _predictive_axes(blocks, targets.shape[1])

        some = slice(0, len(sampled), max(step // 3, 1))
        points = [self.points(self.features(own)) for own in sampled[some]]
        sizes, means = np.array(list(map(len, points))), np.array([own.mean(0) for own in points])
        gaps = np.concatenate([own - mean for own, mean in zip(points, means, strict=True)])
        weighted = means * np.sqrt(sizes / sizes.mean(), dtype=np.float32)[:, None]
        spreads, axes = eigh(covariance_of(weighted, 1e-6), covariance_of(gaps, 1e-4))
        self._axes, self._origin = self._axes @ axes, self._origin @ axes
        means, gaps = means @ axes, gaps @ axes
        self.spreads = spreads.clip(0)  # the variance between words, on each axis
        # What the points say about whole words' directions, they also say about their senses'.
        weighted = means.T * (sizes / sizes.sum()).astype(np.float32)
        ridge = 1e-3 * np.eye(len(axes), dtype=np.float32)
        self.to_directions = np.linalg.solve(weighted @ means + ridge, weighted @ directions[some])
        self._find_families(unit(means), sizes, gaps)

    def _find_families(self, places: np.ndarray, sizes: np.ndarray, gaps: np.ndarray) -> None:
        """Nouns vary in other ways than verbs do, and rivers than kings."""
        self._families = places[:: 1 + len(places) // (2 * FAMILIES)][:FAMILIES]
        for _ in range(10):
            nearest = (places @ self._families.T).argmax(1)
            shape = len(self._families), len(places)
            members = coo_array((sizes, (nearest, np.arange(len(places)))), shape, np.float32)
            self._families = unit(members @ places)
        nearest, usual = nearest.repeat(sizes), FAMILY_DOUBT * np.eye(gaps.shape[1])
        parts = (gaps[nearest == family] for family in range(len(self._families)))
        covariances = [(own.T @ own + usual) / (len(own) + FAMILY_DOUBT) for own in parts]
        self._precisions = np.linalg.inv(covariances).astype(np.float32)

    def features(self, around: np.ndarray) -> np.ndarray:
        """The cues, and then the roles of the two adjacent words."""
        roles = self._roles[around[:, _ADJACENT]].reshape(len(around), -1)
        return np.concatenate([self._cues.of(around), roles], axis=1)

    def points(self, features: np.ndarray) -> np.ndarray:
        return features @ self._axes - self._origin

    def precisions_near(self, means: np.ndarray) -> np.ndarray:
        """The inverse covariance that a word with one sense would have at each of `means`."""
        nearness = softmax(FAMILY_SHARPNESS * unit(means) @ self._families.T, 1)
        return np.tensordot(nearness, self._precisions, 1)
