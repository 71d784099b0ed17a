"""Place occurrences as points, so that those of one word lie together.

Canonical correlation analysis (CCA) keeps the mixes of an occurrence's features that say most about
its word. Linear discriminant analysis (LDA), with words for classes, then whitens them. Spherical
k-means sorts the words into families, each with a covariance of its own.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array
from scipy.special import softmax

from wordgauss.query.cues import Cues
from wordgauss.query.distributions import unit
from wordgauss.training.finishing.directions import centre_of
from wordgauss.training.finishing.job import Arrays, Job, blocks
from wordgauss.training.finishing.occurrences import ADJACENT, Sampling, windows_in
from wordgauss.training.finishing.steps import Steps, grouped

# These were tuned on merged pairs of Wikipedia's words. More of any keeps detail, and noise too.
ROLE_DIM, DIM, FAMILIES = 24, 64, 64
FAMILY_SHARPNESS = 10.0  # more gives a word its nearest family's covariance alone
FAMILY_SHRINKAGE = 200  # occurrences that draw a family's covariance to the usual one
_FITTED_OCCURRENCES = 2**18  # time against sampling error
_MOST_SUMS = 16  # tasks whose large matrices are then added up


class Features:
    def __init__(self, job: Job) -> None:
        [directions], [counts] = job.read("means", "directions"), job.read("directions", "counts")
        self.cues, self.common = Cues(directions, counts), centre_of(directions)
        [self.roles] = job.read("roles", "roles")

    def of(self, around: np.ndarray) -> np.ndarray:
        """The cues, and then the roles of the two adjacent words."""
        roles = self.roles[around[:, ADJACENT].clip(max=len(self.roles) - 1)]
        return np.concatenate([self.cues.of(around), roles.reshape(len(around), -1)], axis=1)


def _roles(job: Job) -> Arrays:
    """The principal components of the words' profiles. A last row of zeros serves all others.

    The means say little about grammar, since training skips most of the commonest words.
    """
    profiles, sizes = job.joined("occurrences", "profiles", "sizes")
    shares = (sizes / sizes.sum()).astype(np.float32)
    profiles -= shares @ profiles
    covariance = (profiles.T * shares) @ profiles + 1e-4 * np.eye(profiles.shape[1])
    variances, axes = eigh(covariance)
    roles = unit(profiles @ (axes * variances**-0.25)[:, -ROLE_DIM:].astype(np.float32))
    return [("roles", np.pad(roles, ((0, 1), (0, 0))))]


def _products(stride: int, job: Job, buckets: Sequence[int]) -> Arrays:
    """Of an occurrence's features, its word's direction and role, and 1."""
    features, products = job.held(Features), np.zeros(1)
    for bucket in buckets:
        few = {word: own[word % stride :: stride] for word, own in windows_in(job, bucket).items()}
        owners, around = (
            np.repeat(list(few), list(map(len, few.values()))),
            np.vstack([*few.values()]),
        )
        for some in blocks(len(around), job.settings.dim):
            targets = features.cues.vectors[owners[some]], features.roles[owners[some]]
            ones = np.ones((len(owners[some]), 1), np.float32)
            block = np.hstack([features.of(around[some]), *targets, ones])
            products = products + block.T @ block
    return [("products", products)]


def _cca(job: Job) -> Arrays:
    products = sum((own for [own] in job.each("products", "products")), np.zeros(1))
    products /= products[-1, -1]
    targets = job.settings.dim + ROLE_DIM
    means, seen, wanted = products[-1, :-1], slice(-targets), slice(-targets, None)
    covariance, ridge = products[:-1, :-1] - np.outer(means, means), np.eye(len(means))
    slopes = np.linalg.solve((covariance + 1e-3 * ridge)[seen, seen], covariance[seen, wanted])
    _, mixes = eigh(covariance[wanted, seen] @ slopes, (covariance + 1e-4 * ridge)[wanted, wanted])
    axes = slopes @ mixes[:, -DIM:]
    return {"axes": axes.astype(np.float32), "origin": np.float32(means[seen] @ axes)}.items()


def _scatter(stride: int, job: Job, buckets: Sequence[int]) -> Arrays:
    """For some of the words: their points' mean, and each point's gap from it."""
    features, (axes, origin) = job.held(Features), job.read("cca", "axes", "origin")

    def points() -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        for bucket in buckets:
            for word, own in windows_in(job, bucket).items():
                if word % stride == 0:
                    found = features.of(own) @ axes - origin
                    yield word, found.mean(0), found - found.mean(0)

    words, means, gaps = zip(*points(), strict=True)
    yield from {"means": means, "sizes": list(map(len, gaps))}.items()
    yield "directions", features.cues.vectors[list(words)]
    joined = np.concatenate(gaps)
    yield from {"gaps": joined, "within": (joined.T @ joined)[None]}.items()


def _spherical_k_means(places: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres, and each place's."""
    centres = places[:: 1 + len(places) // (2 * FAMILIES)][:FAMILIES]
    for _ in range(10):
        nearest, shape = (places @ centres.T).argmax(1), (len(centres), len(places))
        members = coo_array((sizes, (nearest, np.arange(len(places)))), shape, np.float32)
        centres = unit(members @ places)
    return centres, nearest


def _lda(job: Job) -> Arrays:
    means, sizes, directions, within = job.joined(
        "scatter", "means", "sizes", "directions", "within"
    )
    shares, ridge = (
        (sizes / sizes.sum()).astype(np.float32),
        np.eye(means.shape[1], dtype=np.float32),
    )
    between = (means.T * shares) @ means + 1e-6 * ridge
    spreads, axes = eigh(between, within.sum(0) / int(sizes.sum()) + 1e-4 * ridge)
    means = means @ axes
    # What the points say about whole words' directions, they also say about their senses'.
    weighted = means.T * shares
    yield "to_directions", np.linalg.solve(weighted @ means + 1e-3 * ridge, weighted @ directions)
    # Nouns vary in other ways than verbs do, and rivers than kings.
    centres, nearest = _spherical_k_means(unit(means), sizes)
    yield from {"axes": axes, "spreads": spreads.clip(0), "centres": centres}.items()
    ends = np.cumsum([len(own) for [own] in job.each("scatter", "sizes")])
    yield from ((f"families-{n}", own) for n, own in enumerate(np.split(nearest, ends[:-1])))


def _family_scatter(job: Job, number: int) -> Arrays:
    axes, centres, nearest = job.read("lda", "axes", "centres", f"families-{number}")
    gaps, sizes = job.read("scatter", "gaps", "sizes", number=number)
    nearest = nearest.repeat(sizes)
    parts = (gaps[nearest == family] @ axes for family in range(len(centres)))
    yield "scatter", np.array([[own.T @ own for own in parts]])
    yield "sizes", np.bincount(nearest, minlength=len(centres))[None]


def _precisions(job: Job) -> np.ndarray:
    scatter, sizes = (part.sum(0) for part in job.joined("families", "scatter", "sizes"))
    shrunk = scatter + FAMILY_SHRINKAGE * np.eye(scatter.shape[1])
    precisions = np.linalg.inv(shrunk / (sizes + FAMILY_SHRINKAGE)[:, None, None])
    return precisions.astype(np.float32)


class Discriminant:
    """The occurrences of a usual word have unit covariance here. The last axes part words best."""

    def __init__(self, job: Job) -> None:
        # `spreads` is the variance between words, on each axis.
        names = "axes", "spreads", "to_directions", "centres"
        axes, self.spreads, self.to_directions, self._centres = job.read("lda", *names)
        self._axes, self._origin = (part @ axes for part in job.read("cca", "axes", "origin"))
        self._precisions = _precisions(job)

    def points(self, features: np.ndarray) -> np.ndarray:
        return features @ self._axes - self._origin

    def precisions_near(self, means: np.ndarray) -> np.ndarray:
        """The inverse covariance that a word with one sense would have at each of `means`."""
        nearness = softmax(FAMILY_SHARPNESS * unit(means) @ self._centres.T, 1)
        return np.tensordot(nearness, self._precisions, 1)


def run(steps: Steps, sampling: Sampling) -> None:
    buckets, stride = range(len(sampling.bounds) - 1), 1 + sampling.expected // _FITTED_OCCURRENCES
    groups = grouped(buckets, min(_MOST_SUMS, max(len(buckets) // 2, 1)))  # none lacks words
    steps.alone("roles", _roles)
    steps.shared("products", partial(_products, stride), groups)
    steps.alone("cca", _cca)
    steps.shared("scatter", partial(_scatter, max(stride // 3, 1)), groups)
    steps.alone("lda", _lda)
    steps.shared("families", _family_scatter, range(len(groups)))
