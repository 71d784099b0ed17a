"""Which groups of a word's occurrences last as senses.

Two groups stay apart only if the two halves of the text agree that they are far apart, each has a
weight that matters, and the directions that they would get have different neighbours.

Arrays are [words, ...]. A word with fewer groups than another has empty ones.
"""

from typing import NamedTuple

import numpy as np

from wordgauss.numerics import unit
from wordgauss.senses.von_mises_fisher import Mixture, refine

# Tuned on Wikipedia: its merged words, its homonyms, and WordNet's words of one sense.
CONCENTRATION = 8.0  # of the von Mises-Fisher mixture: surer senses against overfit
EM_ROUNDS = 1  # the same; one more follows, across the halves
SHRINKAGE = 6.0  # occurrences, which draw a group to its word: false senses against rare ones
# Added to a centroid's squared length, where a usual word's is 1. More keeps words whole whose
# groups have little topic, and misses abstract senses. Less parts more merged words, but also
# "respectively" and "efforts".
VAGUENESS = 0.3
LEAST_WEIGHT = 0.05  # of a sense: groups from one article against rare senses
# Of the threshold, for the further senses of a word that has two. Less parts one meaning's uses.
FURTHER_PART = 0.78

# Not tuned.
NEIGHBORS = 10  # that a reader sees of a sense
TWIN_NEIGHBORS = 3  # two senses that share so many read as one; the finished model adds some more
_FEWEST_WORDS = 50  # in a smaller vocabulary, any two senses share neighbours
_AMONG_WORDS = 10_000  # the commonest, among which they are sought: time against missed twins

# A sense lies MOVE times its predicted offset from its word, to a POWER that makes up for the
# regression's caution about small offsets. Further away it has purer neighbours, and loses the
# word's similarities. Tuned on Wikipedia's mean score and merged words.
MOVE = 0.9
POWER = 0.75
# How much of what all words share it gives up on the way. With more, senses would seldom be
# anyone's neighbours. Tuned on Wikipedia's mean score.
COMMON_PART_REMOVED = 1.0
_BALANCING_ROUNDS = 3  # each brings the senses' average nearer to their word; not tuned


class Sample(NamedTuple):
    """Some words' occurrences."""

    points: np.ndarray  # [words, n, axes]
    weights: np.ndarray  # [words, n]: what each counts for as evidence; 0 for padding
    halves: np.ndarray  # [words, n]: the half of the text that each is in, 0 or 1

    def centroids(self) -> np.ndarray:
        """[words, axes]: the plain average of each word's points."""
        is_real = (self.weights > 0).astype(np.float32)
        return (is_real[:, None] @ self.points)[:, 0] / is_real.sum(1, keepdims=True)


class Placing(NamedTuple):
    """What turns a group's centroid into a direction."""

    directions: np.ndarray  # [vocabulary, dim]
    centre: np.ndarray  # [dim]: the average of all words' directions
    to_directions: np.ndarray  # [axes, dim]: from a difference of points to one of directions


class Limits(NamedTuple):
    threshold: float  # the least distance at which a word has several senses
    most_senses: int


class Groups(NamedTuple):
    sums: np.ndarray  # [words, groups, axes], of their points
    sizes: np.ndarray  # [words, groups]

    @classmethod
    def of(cls, points: np.ndarray, members: np.ndarray) -> "Groups":
        return cls(members @ points, members.sum(2))

    def at(self, words: np.ndarray) -> "Groups":
        return Groups(self.sums[words], self.sizes[words])

    def centroids(self, shrinkage: float) -> np.ndarray:
        """[words, groups, axes]: each group's centroid, drawn a little towards its word's."""
        prior = shrinkage * self.word_centroids()
        return (self.sums + prior) / (self.sizes[..., None] + shrinkage)

    def word_centroids(self) -> np.ndarray:
        """[words, 1, axes]."""
        return self.sums.sum(1, keepdims=True) / self.sizes.sum(1).clip(1e-9)[:, None, None]

    def join(self, words: np.ndarray, kept: np.ndarray, gone: np.ndarray) -> None:
        """In each of `words`, empty the group `gone` into the group `kept`."""
        for totals in self:
            totals[words, kept] += totals[words, gone]
            totals[words, gone] = 0


def sense_directions(
    rows: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    directions: np.ndarray,
    centre: np.ndarray,
) -> np.ndarray:
    """[senses, dim]: where senses lie. Their weighted average points where their word does.

    Each also gives up some of what all words share, since several senses have several tries at
    every cosine.

    Args:
        rows: [senses], each one's word. A word's senses stand together.
        weights: [senses], in proportion to their uses.
        offsets: [senses, dim], predicted from their words' directions.
        directions: [vocabulary, dim].
        centre: [dim], the average of all words' directions.
    """
    is_first = np.diff(rows, prepend=-1) != 0
    owners = is_first.cumsum() - 1
    lengths = MOVE * np.linalg.norm(offsets, axis=1, keepdims=True).clip(max=1) ** POWER
    places = directions[rows] + lengths * unit(offsets)
    for _ in range(_BALANCING_ROUNDS):
        averages = np.add.reduceat(weights[:, None] * unit(places), np.flatnonzero(is_first))
        places += directions[rows] - unit(averages)[owners]
    return unit(places - COMMON_PART_REMOVED * lengths * centre)


def _sorted_by_the_other_half(sample: Sample, members: np.ndarray) -> np.ndarray:
    """A round of EM in which each half of the text is sorted by the groups of the other half."""
    is_first = (sample.halves == 0)[:, None]  # [words, 1, n]
    weighted = members * sample.weights[:, None]
    by_first = Mixture.fitted(sample.points, weighted * is_first, CONCENTRATION)
    by_second = Mixture.fitted(sample.points, weighted * ~is_first, CONCENTRATION)
    chances = np.where(is_first, by_second.chances(sample.points), by_first.chances(sample.points))
    return chances * (sample.weights > 0)[:, None]


def replicated_distances(first: Groups, second: Groups) -> np.ndarray:
    """[words, groups, groups]: about 1 less the cosine of two groups' centroids.

    Every product has one factor from each half of the text, so that noise, which the halves do not
    share, adds nothing to it on average.
    """
    products = first.centroids(SHRINKAGE / 2) @ second.centroids(SHRINKAGE / 2).mT
    scales = (np.linalg.diagonal(products).clip(0) + VAGUENESS) ** -0.5  # [words, groups]
    cosines = (products + products.mT) / 2 * scales[:, None] * scales[..., None]
    halves = np.linalg.diagonal(cosines) / 2
    return halves[:, None] + halves[..., None] - cosines


def _are_twins(groups: Groups, placing: Placing, rows: np.ndarray) -> np.ndarray:
    """[words, groups, groups]: whether two groups of the words `rows` would share neighbours."""
    offsets = (groups.centroids(1e-9) - groups.word_centroids()) @ placing.to_directions
    owners, numbers = groups.sizes.nonzero()
    rows = rows[owners]
    sizes = groups.sizes[owners, numbers]
    offsets = offsets[owners, numbers]
    senses = sense_directions(rows, sizes, offsets, placing.directions, placing.centre)

    cosines = senses @ placing.directions[:_AMONG_WORDS].T  # [senses, other words]
    [among] = np.nonzero(rows < _AMONG_WORDS)
    cosines[among, rows[among]] = -np.inf  # a word is not its own neighbour
    nearest = np.zeros((*groups.sizes.shape, NEIGHBORS), int)
    nearest[owners, numbers] = np.argpartition(cosines, -NEIGHBORS, axis=1)[:, -NEIGHBORS:]
    shared = (nearest[:, :, None, :, None] == nearest[:, None, :, None, :]).sum((3, 4))
    return shared >= TWIN_NEIGHBORS


class _Joining:
    """Some words' groups, in the whole text and in each half, while they are being joined."""

    def __init__(self, whole: Groups, halves: list[Groups]) -> None:
        self.whole = whole
        self.halves = halves
        self.is_left = whole.sizes > 0

    def of(self, words: np.ndarray) -> "_Joining":
        """A copy with only those words."""
        return _Joining(self.whole.at(words), [half.at(words) for half in self.halves])

    def pairs(self) -> np.ndarray:
        """[words, groups, groups]: true once for each two groups that are left."""
        is_above_diagonal = ~np.tri(self.is_left.shape[1], dtype=bool)
        return is_above_diagonal & self.is_left[:, None] & self.is_left[..., None]

    def join_closest(self, distances: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
        """Join the closest of each word's wanted pairs. Returns their distance, or else 0."""
        distances = np.where(is_wanted, distances, np.inf).reshape(len(distances), -1)
        words = np.flatnonzero(is_wanted.any((1, 2)))
        kept, gone = np.divmod(distances[words].argmin(1), is_wanted.shape[1])
        self.is_left[words, gone] = False
        for groups in (self.whole, *self.halves):
            groups.join(words, kept, gone)
        return np.nan_to_num(distances.min(1), posinf=0)

    def join_near_and_light(self, least_distance: float, most: int) -> None:
        least_sizes = LEAST_WEIGHT * self.whole.sizes.sum(1, keepdims=True)
        while True:
            distances = replicated_distances(*self.halves)
            is_light = self.whole.sizes < least_sizes
            is_wanted = (distances < least_distance) | is_light[:, None] | is_light[..., None]
            is_wanted[self.is_left.sum(1) > most] = True
            is_wanted &= self.pairs()
            if not is_wanted.any():
                return
            self.join_closest(distances, is_wanted)

    def join_all(self) -> np.ndarray:
        """[words]: the largest distance that had to be bridged."""
        widest = np.zeros(len(self.is_left))
        for _ in range(self.is_left.sum(1).max() - 1):
            bridged = self.join_closest(replicated_distances(*self.halves), self.pairs())
            widest = np.maximum(widest, bridged)
        return widest

    def join_twins(self, placing: Placing, rows: np.ndarray) -> None:
        is_open = np.ones(len(rows), bool)  # whether a word may still have twins
        while is_open.any():
            is_wanted = self.pairs()
            is_wanted[~is_open] = False
            is_wanted[is_open] &= _are_twins(self.whole.at(is_open), placing, rows[is_open])
            self.join_closest(replicated_distances(*self.halves), is_wanted)
            is_open = is_wanted.any((1, 2)) & (self.is_left.sum(1) > 1)


def _refined(sample: Sample, members: np.ndarray) -> _Joining:
    members = members * (sample.weights > 0)[:, None]
    count = members.any(2).sum(1).max()  # the others are empty in every word
    used = np.argsort(-members.sum(2), axis=1, kind="stable")[:, :count]
    members = np.take_along_axis(members, used[..., None], 1)
    members = refine(sample.points, members, CONCENTRATION, EM_ROUNDS)
    members = _sorted_by_the_other_half(sample, members)
    weights_by_half = (sample.weights * (sample.halves == half) for half in (0, 1))
    halves = [Groups.of(sample.points, members * own[:, None]) for own in weights_by_half]
    return _Joining(Groups.of(sample.points, members), halves)


def lasting_groups(
    rows: np.ndarray, sample: Sample, members: np.ndarray, placing: Placing, limits: Limits
) -> tuple[np.ndarray, Groups]:
    """Refine the groups `members` [words, groups, n] by EM, and join those that are no senses.

    Returns:
        Those of the words `rows` whose groups were far enough apart, and their groups.
    """
    joining = _refined(sample, members)
    joining.join_near_and_light(FURTHER_PART * limits.threshold, limits.most_senses)
    is_ambiguous = joining.of(np.arange(len(rows))).join_all() >= limits.threshold
    joining = joining.of(is_ambiguous)
    if len(placing.directions) >= _FEWEST_WORDS:
        joining.join_twins(placing, rows[is_ambiguous])
    return rows[is_ambiguous], joining.whole
