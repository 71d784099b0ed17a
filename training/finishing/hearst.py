"""Count Hearst patterns (1992): phrases in which English text gives hyponyms of a hypernym."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import VERB_FROM
from wordgauss.numerics import paired_cosines
from wordgauss.subwords.plurals import singulars
from wordgauss.training.finishing import verbs
from wordgauss.training.finishing.job import Arrays, Job, concatenated
from wordgauss.training.finishing.noun_phrases import LONGEST_PHRASE, Roles
from wordgauss.training.finishing.repeats import Part, distinct_counts, distinct_lines, parts_of
from wordgauss.training.finishing.steps import MOST_TASKS, Steps
from wordgauss.training.finishing.trained import Words


class Pattern(NamedTuple):
    """The hypernym is the word before the text, or else the head of the phrase after it."""

    text: str
    examples: tuple[float, ...]  # what a word counts as one, at each distance on the other side
    is_hypernym_first: bool
    is_plural: bool  # whether it names its hypernym in the plural
    unless_before: tuple[str, ...] = ()  # words that, coming next, make it no pattern


# The weights follow how often WordNet bears out each place's pairs, for half of its nouns in
# Wikipedia. They and the two constants below trade missed pairs against accidents of a sentence.
PATTERNS = (
    Pattern("such as", (1, 0.8, 0.7, 0.6, 0.4), True, True),
    Pattern("including", (0.8, 0.7, 0.6, 0.5), True, True),
    Pattern("include", (0.5, 0.5, 0.4, 0.3), True, True),
    Pattern("like", (1, 0.7, 0.5), True, True, ("a", "an")),
    Pattern("especially", (1, 0.6), True, True),
    Pattern("particularly", (1, 0.6), True, True),
    Pattern("notably", (1, 0.6), True, True),
    Pattern("e g", (0.8, 0.6), True, True),
    Pattern("called", (0.45, 0.35), True, False),
    Pattern("known as", (0.4, 0.35), True, False),
    Pattern("and other", (1, 0.6, 0.45), False, True),
    Pattern("and many other", (1, 0.7), False, True),
    Pattern("and similar", (1, 0.6), False, True),
    Pattern("or other", (1, 0.6, 0.4), False, False),
    Pattern("other", (0, 0, 0.3), False, True),
    Pattern("is one of the", (1, 0.3), False, True),
    Pattern("is one of the most", (1, 0.3), False, True),
    Pattern("is a", (0.6, 0.2, 0.3), False, False),
    Pattern("is an", (0.6, 0.2, 0.3), False, False),
    Pattern("is the", (0.6, 0.2, 0.3), False, False),
    Pattern("is the most", (1, 0.3, 0.3), False, False),
    Pattern("is a type of", (1, 0.3), False, False),
)
SURE_COSINE = 0.55  # a less related pair counts for less
NO_PLURAL = 0.3  # and so does a hypernym that should be a plural, and is none
# A model keeps the heaviest pairs: so many a word, or this many if that is more. So it does not
# grow with the corpus. Wikipedia's 17 million words have four a word.
PAIRS_PER_WORD = 4
LEAST_ROOM = 2**22
_BUCKET_TOKENS = 2**26  # whose pairs one task sums: its memory against the number of pieces

Pairs = tuple[np.ndarray, np.ndarray]  # hypernym * words + hyponym, and the weight


class SpelledPattern(NamedTuple):
    """A pattern in one vocabulary's rows."""

    pattern: Pattern
    text: list[int]
    exceptions: list[int]


def spelled_in(words: pa.ChunkedArray) -> list[SpelledPattern]:
    """The patterns that a vocabulary can spell, as several words or as one phrase."""

    def rows_of(some: Sequence[str]) -> list[int]:
        return [pc.index(words, word).as_py() for word in some]

    spelled = []
    for pattern in PATTERNS:
        exceptions = sorted(set(rows_of(pattern.unless_before)) - {NO_WORD})
        spellings = [pattern.text.split()]
        if " " in pattern.text:
            spellings.append([pattern.text])
        for text in map(rows_of, spellings):
            if NO_WORD not in text:
                spelled.append(SpelledPattern(pattern, text, exceptions))
    return spelled


def matches(
    ids: np.ndarray, offsets: np.ndarray, spelled: list[SpelledPattern], roles: Roles, size: int
) -> Iterator[Pairs]:
    """The pairs that each pattern finds in some lines, in a vocabulary of `size` words."""
    starts_a_pattern = np.zeros(size + 1, bool)  # the last serves NO_WORD
    starts_a_pattern[[one.text[0] for one in spelled]] = True
    candidates = np.flatnonzero(starts_a_pattern[ids])
    first_words = ids[candidates]
    for pattern, text, exceptions in spelled:
        hits = candidates[first_words == text[0]]
        for shift, word in enumerate(text):
            hits = hits[ids.take(hits + shift, mode="clip") == word]
        hits = hits[~np.isin(ids.take(hits + len(text), mode="clip"), exceptions)]

        # The words on each side, the nearest first: [hits, reach].
        next_line = np.searchsorted(offsets, hits, "right")
        line_start = offsets[next_line - 1, None]
        line_end = offsets[next_line, None]
        reach = np.arange(max(len(pattern.examples), LONGEST_PHRASE))
        left = hits[:, None] - 1 - reach
        right = hits[:, None] + len(text) + reach
        before = np.where(left >= line_start, ids.take(left, mode="clip"), NO_WORD)
        after = np.where(right < line_end, ids.take(right, mode="clip"), NO_WORD)

        hypernyms = before[:, 0] if pattern.is_hypernym_first else roles.heads(after)
        hyponyms = (after if pattern.is_hypernym_first else before)[:, : len(pattern.examples)]
        trust = roles.may_be_nouns(hypernyms).astype(float)
        if pattern.is_plural:
            trust[~roles.look_plural(hypernyms)] *= NO_PLURAL
        weights = np.outer(trust, pattern.examples) * roles.may_be_nouns(hyponyms)
        keys = hypernyms[:, None].astype(np.int64) * size + hyponyms
        yield keys[weights > 0], weights[weights > 0]


def _summed(keys: np.ndarray, weights: np.ndarray) -> Pairs:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, weights, len(distinct))


def _count(
    spelled: list[SpelledPattern],
    roles: Roles,
    leading: np.ndarray,
    buckets: int,
    job: Job,
    part: Part,
) -> Arrays:
    """The pairs in some shards, dealt into buckets, and the words' uses as verbs and heads."""
    found = [(np.arange(0), np.empty(0))]
    uses = np.zeros((2, min(job.words, verbs.MOST_WORDS)))
    ends = np.zeros_like(uses[0])
    if spelled:  # or the text is not English, and need not be read
        for ids, offsets in distinct_lines(job, part):
            found += matches(ids, offsets, spelled, roles, job.words)
            uses += verbs.tallies(ids, offsets, leading, job.words)
            ends += roles.ends(ids, offsets)
    yield "uses", uses.astype(np.float32)
    yield "ends", ends.astype(np.float32)

    keys, weights = _summed(*concatenated(found))
    hypernyms, hyponyms = np.divmod(keys, job.words)
    bucket_of_pair = (hypernyms + hyponyms) % buckets
    for bucket in range(buckets):
        is_in = bucket_of_pair == bucket
        yield f"keys-{bucket}", keys[is_in]
        yield f"weights-{bucket}", weights[is_in].astype(np.float32)


def _word_classes(roles: Roles, job: Job) -> Arrays:
    words = Words(job).spellings
    [counts] = job.read("directions", "counts")
    yield "rows", singulars(words, counts, *job.read("means", "directions"))
    uses = sum((own for [own] in job.each("patterns", "uses", is_piece=True)), np.zeros(1))
    yield "verbs", verbs.verb_shares(uses, len(words))
    ends = sum((own for [own] in job.each("patterns", "ends", is_piece=True)), np.zeros(1))
    head_rates = roles.head_rates(ends, distinct_counts(job))
    yield "heads", np.pad(head_rates, (0, len(words) - job.words), constant_values=1)


def _facts_of_words(job: Job) -> list[np.ndarray]:
    return [*job.read("means", "directions"), *job.read("singulars", "rows", "verbs")]


def _discount(room: int, job: Job, bucket: int) -> Arrays:
    """A bucket's heaviest pairs, less the accidents, with each plural's given to its singular."""
    directions, singular, verb_shares = job.held(_facts_of_words)
    pieces = job.joined("patterns", f"keys-{bucket}", f"weights-{bucket}", is_piece=True)
    keys, weights = _summed(*pieces)
    hypernyms, hyponyms = np.divmod(keys, job.words)

    cosines = paired_cosines(directions, hypernyms, hyponyms)
    weights = weights * (cosines / SURE_COSINE).clip(0, 1) ** 2
    weights[verb_shares[hypernyms] >= VERB_FROM] = 0

    pairs = singular[np.stack([hypernyms, hyponyms], 1)].astype(np.int32)  # [pairs, 2]
    kept = np.flatnonzero((pairs[:, 0] != pairs[:, 1]) & (weights > 0))
    kept = kept[np.argsort(-weights[kept], kind="stable")[:room]]
    return [("pairs", pairs[kept]), ("weights", weights[kept].astype(np.float32))]


def hyponyms_found(job: Job, size: int) -> csr_array:
    """[hypernyms, hyponyms]: the weight of each pair."""
    pairs, weights = job.joined("hyponyms", "pairs", "weights")
    return csr_array((weights, tuple(pairs.T)), (size, size))


def run(steps: Steps) -> None:
    dataset = steps.dataset
    buckets = min(1 + dataset.counts["tokens"] // _BUCKET_TOKENS, MOST_TASKS)
    room = max(PAIRS_PER_WORD * steps.job.words, LEAST_ROOM) // buckets
    words = dataset.vocabulary()["word"]
    spelled = [] if dataset.settings.get("unordered") else spelled_in(words)
    roles = Roles(words)
    count = partial(_count, spelled, roles, verbs.leading_words(words), buckets)
    steps.shared("patterns", count, parts_of(dataset))
    steps.alone("singulars", partial(_word_classes, roles))
    steps.shared("hyponyms", partial(_discount, room), range(buckets))
